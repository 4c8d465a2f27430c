// What to tell the user of the files and variables that a sealed job looked for in vain.

#ifndef MLIRD_LIB_JOB_MISSED_H_
#define MLIRD_LIB_JOB_MISSED_H_

#include <string>
#include <vector>

#include "mlird/v1/result.pb.h"

namespace mlird {

// For a server, which cannot know what the caller has: a note for each file that may be why the job
// failed.
std::vector<v1::Diagnostic> NotesOnMissingFiles(const v1::Job& job, const v1::JobResult& result);

// For a client: a warning for each that this process has, with relative names in `folder`. Those
// that the result's diagnostics already tell of are left out.
std::vector<v1::Diagnostic> WarningsOfMissed(const v1::JobResult& result,
                                             const std::string& folder = "");

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_MISSED_H_
