#ifndef MLIRD_CLIENT_RENDER_RESULT_H_
#define MLIRD_CLIENT_RENDER_RESULT_H_

#include <string>

#include "client/render/output.h"
#include "mlird/v1/result.pb.h"

namespace mlird {

// All that the job said, in the order that it said it, and then its crash.
std::string RenderJobMessages(const v1::JobResult& result, const Painter& paint);
// Prints that to standard error.
void PrintJobMessages(const v1::JobResult& result, const Console& console);

int ExitCodeOf(const v1::JobResult& result);

}  // namespace mlird

#endif  // MLIRD_CLIENT_RENDER_RESULT_H_
