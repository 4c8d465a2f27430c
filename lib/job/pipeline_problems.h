#ifndef MLIRD_LIB_JOB_PIPELINE_PROBLEMS_H_
#define MLIRD_LIB_JOB_PIPELINE_PROBLEMS_H_

#include <string>
#include <string_view>
#include <vector>

#include "lib/pipeline/syntax.h"
#include "mlird/v1/diagnostic.pb.h"

namespace mlird {

// For `problems` with the pipeline `text`. The last has the `corrected` pipeline, if there is one,
// for a note.
std::vector<v1::Diagnostic> ToDiagnostics(const std::vector<PipelineProblem>& problems,
                                          std::string_view text, const std::string& corrected);

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_PIPELINE_PROBLEMS_H_
