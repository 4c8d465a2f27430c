#ifndef MLIRD_CLIENT_RENDER_RESULT_H_
#define MLIRD_CLIENT_RENDER_RESULT_H_

#include "mlird/v1/result.pb.h"

namespace mlird {

// Prints to standard error all that the job said, in the order that it said it, and then its crash.
void PrintJobMessages(const v1::JobResult& result);

int ExitCodeOf(const v1::JobResult& result);

}  // namespace mlird

#endif  // MLIRD_CLIENT_RENDER_RESULT_H_
