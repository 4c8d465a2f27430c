// Which files a trace's folder has.

#ifndef MLIRD_CLIENT_TRACE_FILE_NAMES_H_
#define MLIRD_CLIENT_TRACE_FILE_NAMES_H_

#include <string>
#include <vector>

#include "mlird/v1/trace_service.pb.h"

namespace mlird {

struct TraceFile {
  const v1::TraceStep* step = nullptr;
  // Whether it has the step's `ir_before` or its `ir_after`.
  bool is_before = false;
  // Relative, with a '/' only between its parts, of which none is "." or "..". No two are equal.
  std::string path;
};

// In the order of the steps. A dump that --mlir-print-ir-tree-dir would leave on disk gets the path
// that it has there. Without `with_before`, only a step that did not finish has a file for its
// input.
std::vector<TraceFile> NameTraceFiles(const v1::TraceTree& tree, bool with_before);

}  // namespace mlird

#endif  // MLIRD_CLIENT_TRACE_FILE_NAMES_H_
