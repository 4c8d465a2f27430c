#ifndef MLIRD_CLIENT_TRACE_PRINT_TREE_H_
#define MLIRD_CLIENT_TRACE_PRINT_TREE_H_

#include "client/render/output.h"
#include "client/trace/ir_store.h"

namespace mlird {

// What stands under each step's line.
enum class StepDetail { kNone, kDiff, kIr, kLineage };

// Prints the tree for a person, and where the time went.
absl::Status PrintTree(const v1::TraceTree& tree, const IrStore& store, StepDetail detail,
                       const Painter& paint, const Console& console);

}  // namespace mlird

#endif  // MLIRD_CLIENT_TRACE_PRINT_TREE_H_
