#ifndef MLIRD_WORKER_PRELOAD_INPUT_SEAMS_H_
#define MLIRD_WORKER_PRELOAD_INPUT_SEAMS_H_

#include "worker/runtime/child.h"

namespace mlird {

// Sends the server what the program reads from its standard input, once that has ended. After a
// crash, there would be no other way to it.
void CopyStandardInput(Child& open_job);

}  // namespace mlird

#endif  // MLIRD_WORKER_PRELOAD_INPUT_SEAMS_H_
