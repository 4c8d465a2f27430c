// What is said during one step of a trace, and of which ops. Not thread-safe. Runs in a child.

#ifndef MLIRD_WORKER_PROBES_TRACE_STEP_DIAGNOSTICS_H_
#define MLIRD_WORKER_PROBES_TRACE_STEP_DIAGNOSTICS_H_

#include <set>
#include <string>
#include <vector>

#include "mlir/IR/Diagnostics.h"
#include "mlird/v1/trace_service.pb.h"

namespace mlird {

// For each location in the input, the name of the first op that has it.
using NamesByLocation = llvm::DenseMap<mlir::Location, llvm::StringRef>;

class StepDiagnostics {
 public:
  // `suspect` is the last op for which no pattern was found, and may be gone by now.
  void Add(const mlir::Diagnostic& diagnostic, const mlir::Operation* suspect, v1::TraceStep& step);

  // Has Add() pass over those of a pass that this one started, which MLIR emits once more when
  // their threads are joined.
  void Expect(const v1::TraceStep& inner);

  // For each that was added, the op in `root` that it is about, or null if that cannot be told.
  std::vector<mlir::Operation*> FindOps(mlir::Operation* root, const v1::TraceStep& step,
                                        const NamesByLocation& input) const;

 private:
  struct Clue {
    mlir::Location location;
    const mlir::Operation* suspect;
  };

  std::vector<Clue> clues_;
  std::multiset<std::string> expected_;
};

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_TRACE_STEP_DIAGNOSTICS_H_
