#ifndef MLIRD_LIB_WORKER_CAPABILITIES_H_
#define MLIRD_LIB_WORKER_CAPABILITIES_H_

#include "lib/worker/serve.h"
#include "mlird/internal/child.pb.h"

namespace mlird {

// A greeting that says what this worker cannot do, from the seams that it does not reach.
internal::WorkerHello FindCapabilities(const Driver& driver);

}  // namespace mlird

#endif  // MLIRD_LIB_WORKER_CAPABILITIES_H_
