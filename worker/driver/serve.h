// A worker's parent, and the start of each child.

#ifndef MLIRD_WORKER_DRIVER_SERVE_H_
#define MLIRD_WORKER_DRIVER_SERVE_H_

#include <vector>

#include "mlird/internal/child.pb.h"

namespace mlir {
class DialectRegistry;
}  // namespace mlir

namespace mlird {

class Child;

// A stock tool, with everything registered and no option parsed.
struct Driver {
  // Null for mlir-translate, and for a main that keeps it to itself.
  mlir::DialectRegistry* registry = nullptr;
  // Also for mlir-runner.
  bool translates = false;
};

// A greeting that says what this worker cannot do.
internal::WorkerHello FindCapabilities(bool knows_dialects);

// Makes this process a worker's parent. It returns only in a child, whose hooks are then in place.
Child& AwaitJob(internal::WorkerHello hello);

// The command line that the tool is to run. It ends the job where there is nothing to run.
std::vector<std::string> PrepareCommand(Child& child, mlir::DialectRegistry* registry);

// Tells the server that this worker can do nothing, so that the program is served as it is.
void GiveWayToAsIs(const std::string& why);

// AwaitJob() and PrepareCommand(), for a linked worker. The command line is null-terminated. Call
// EndJob() after it has run.
std::vector<char*>& AwaitCommand(const Driver& driver);

// Call it before the main of an mlir-opt, which then comes to AwaitCommand() where it has
// registered its dialects and passes. The parent keeps no MLIRContext: with dialects loaded ahead,
// some passes give other results, and a pass's missing dependent dialect would be hidden.
void ForkWhenMainIsReady();

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_SERVE_H_
