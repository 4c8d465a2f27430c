// What can be learned of an op in one walk, which is many times quicker than printing it. Runs in a
// child.

#ifndef MLIRD_WORKER_PROBES_TRACE_OP_SUMMARY_H_
#define MLIRD_WORKER_PROBES_TRACE_OP_SUMMARY_H_

#include <cstdint>

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringRef.h"

namespace mlir {
class Operation;
}  // namespace mlir

namespace mlird {

struct OpSummary {
  // Within one MLIRContext, equal for IR of the same structure. MLIR's own fingerprint hashes
  // addresses, so whether it takes a rebuilt op for a change is up to the allocator.
  uint64_t fingerprint = 0;
  // The op and all the ops in it, and the same by name. The names belong to the context.
  uint64_t op_count = 0;
  llvm::DenseMap<llvm::StringRef, int64_t> counts;
};

OpSummary Summarize(mlir::Operation* op, bool with_locations);

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_TRACE_OP_SUMMARY_H_
