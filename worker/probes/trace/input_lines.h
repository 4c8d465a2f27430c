// The line of the input on which each op starts. That is its location, unless the input gives its
// ops locations of their own. Not thread-safe. Runs in a child.

#ifndef MLIRD_WORKER_PROBES_TRACE_INPUT_LINES_H_
#define MLIRD_WORKER_PROBES_TRACE_INPUT_LINES_H_

#include <string>
#include <vector>

#include "llvm/Support/MemoryBuffer.h"
#include "mlir/IR/Operation.h"

namespace mlird {

class InputLines {
 public:
  struct Found {
    std::string file;
    // Zero for an op from elsewhere.
    std::vector<uint32_t> lines;
  };

  // Call it for each file that is parsed outside a pipeline.
  void Note(const llvm::MemoryBuffer& file, llvm::StringRef part);

  // `ops` is the module as parsed, each op before those in it. Of a module that is not from text,
  // these are the lines in the first file that its locations name.
  Found Find(const std::vector<mlir::Operation*>& ops);

 private:
  std::string name_;
  // Only if it has locations.
  std::string text_;
};

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_TRACE_INPUT_LINES_H_
