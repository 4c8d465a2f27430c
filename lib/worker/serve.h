#ifndef MLIRD_LIB_WORKER_SERVE_H_
#define MLIRD_LIB_WORKER_SERVE_H_

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/LogicalResult.h"

namespace mlir {
class DialectRegistry;
}  // namespace mlir

namespace mlird {

class Child;

// A stock tool, with everything registered and no option parsed.
struct Driver {
  const char* name;
  // Null for mlir-translate.
  mlir::DialectRegistry* registry = nullptr;
  // Parses a command line and does what it says. It can run once in a process.
  llvm::function_ref<llvm::LogicalResult(int argc, char** argv)> run;
};

// Makes this process a worker's parent, whose children each run one job with `driver`.
[[noreturn]] void ServeJobs(const Driver& driver);

// In a child: tells the probes that the job is over, and ends the process.
[[noreturn]] void EndJob(Child& child, int exit_code);

}  // namespace mlird

#endif  // MLIRD_LIB_WORKER_SERVE_H_
