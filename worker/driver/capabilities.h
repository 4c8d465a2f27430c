#ifndef MLIRD_WORKER_DRIVER_CAPABILITIES_H_
#define MLIRD_WORKER_DRIVER_CAPABILITIES_H_

#include "mlird/internal/child.pb.h"
#include "worker/driver/serve.h"

namespace mlird {

// A greeting that says what this worker cannot do, from the seams that it does not reach.
internal::WorkerHello FindCapabilities(const Driver& driver);

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_CAPABILITIES_H_
