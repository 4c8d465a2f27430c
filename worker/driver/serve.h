// A worker's parent, and the start of each child.

#ifndef MLIRD_WORKER_DRIVER_SERVE_H_
#define MLIRD_WORKER_DRIVER_SERVE_H_

#include <vector>

#include "mlird/internal/child.pb.h"

namespace mlir {
class DialectRegistry;
}  // namespace mlir

namespace mlird {

// A stock tool, with everything registered and no option parsed.
struct Driver {
  // Null for mlir-translate, and for a main that keeps it to itself.
  mlir::DialectRegistry* registry = nullptr;
  bool translates = false;
};

// A greeting that says what this worker cannot do.
internal::WorkerHello FindCapabilities(const Driver& driver);

// Makes this process a worker's parent. It returns only in a child, with the null-terminated
// command line that the tool is to run. Call EndJob() after that.
std::vector<char*>& AwaitCommand(const Driver& driver);

// Call it before the main of an mlir-opt, which then comes to AwaitCommand() where it has
// registered its dialects and passes. The parent keeps no MLIRContext: with dialects loaded ahead,
// some passes give other results, and a pass's missing dependent dialect would be hidden.
void ForkWhenMainIsReady();

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_SERVE_H_
