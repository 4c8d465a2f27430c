// A trace laid out as lines, for the terminal and the page alike.

#ifndef MLIRD_CLIENT_TRACE_TREE_ROWS_H_
#define MLIRD_CLIENT_TRACE_TREE_ROWS_H_

#include <string>
#include <vector>

#include "mlird/v1/trace_service.pb.h"

namespace mlird {

// A step, or the op that the deeper rows below it are on.
struct TreeRow {
  int depth = 0;
  // Null for an op.
  const v1::TraceStep* step = nullptr;
  // The op's or the pass's name, on one line and safe for a terminal.
  std::string label;
};

// The rows point into `tree`.
std::vector<TreeRow> TreeRows(const v1::TraceTree& tree);

// The pass's name, or "input". For an op of a script, such as "transform.print (line 5)".
std::string StepLabel(const v1::TraceStep& step);

// Such as "tile.mlir:5: transform.print".
std::string ScriptLine(const v1::ScriptOp& op);

// Without the namespaces that most patterns are in.
std::string ShortPatternName(const std::string& name);

// Such as "func.func @main".
std::string OpLabel(const v1::TraceOp& op);

// What went wrong in the step, such as "failed" or "timed out". Empty if nothing did.
std::string Trouble(const v1::TraceTree& tree, const v1::TraceStep& step);

// Such as "+3 arith.addi, -1 scf.for, and 2 more", with up to `max_names` names.
std::string OpChanges(const v1::TraceStep& step, int max_names);

}  // namespace mlird

#endif  // MLIRD_CLIENT_TRACE_TREE_ROWS_H_
