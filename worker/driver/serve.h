#ifndef MLIRD_WORKER_DRIVER_SERVE_H_
#define MLIRD_WORKER_DRIVER_SERVE_H_

#include <vector>

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/LogicalResult.h"

namespace mlir {
class DialectRegistry;
}  // namespace mlir

namespace mlird {

class Child;

// A stock tool, with everything registered and no option parsed.
struct Driver {
  // Null for mlir-translate, and for a main that keeps it to itself.
  mlir::DialectRegistry* registry = nullptr;
  bool translates = false;
};

// In a worker's parent: loads its toolchain's plugins, unless that has been done.
void LoadToolchain(mlir::DialectRegistry* registry);

// Makes this process a worker's parent. It returns only in a child, with the null-terminated
// command line that the tool is to run. Call EndJob() after that.
std::vector<char*>& AwaitCommand(const Driver& driver);

// The same for a tool that is one function, which parses a command line and does what it says.
using RunTool = llvm::function_ref<llvm::LogicalResult(int argc, char** argv)>;
[[noreturn]] void ServeJobs(const Driver& driver, RunTool run);

// In a child: tells the probes that the job is over, and ends the process.
[[noreturn]] void EndJob(Child& child, int exit_code);

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_SERVE_H_
