// A trace as a folder, in the layout of --mlir-print-ir-tree-dir, with an index beside it.

#ifndef MLIRD_CLIENT_TRACE_FOLDER_H_
#define MLIRD_CLIENT_TRACE_FOLDER_H_

#include <string>
#include <vector>

#include "client/trace/ir_store.h"

namespace mlird {

struct TraceFolder {
  std::string path;
  // Whether every step gets a file for the IR before it too.
  bool with_before = false;
  // The command's other output files, which may be in the folder.
  std::vector<std::string> other_outputs;
};

// An error unless the folder is missing, or holds only what its index lists.
absl::Status CheckTraceFolder(const TraceFolder& folder);

// Checks the folder, and replaces the trace in it.
absl::Status WriteTraceFolder(const TraceFolder& folder, const v1::TraceTree& tree,
                              const IrStore& store);

}  // namespace mlird

#endif  // MLIRD_CLIENT_TRACE_FOLDER_H_
