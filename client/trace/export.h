#ifndef MLIRD_CLIENT_TRACE_EXPORT_H_
#define MLIRD_CLIENT_TRACE_EXPORT_H_

#include <string>

#include "client/render/output.h"
#include "mlird/trace.h"

namespace mlird {

// Finds step `number` of a sealed job, and runs the job again up to there. The response's `module`
// opens with a RUN line, which has the rest of the pipeline. It is empty if the job fails before.
absl::StatusOr<v1::ExportStepResponse> ExportNumberedStep(Client& client, const v1::Job& job,
                                                          uint32_t number, bool locations,
                                                          const Console& console);

}  // namespace mlird

#endif  // MLIRD_CLIENT_TRACE_EXPORT_H_
