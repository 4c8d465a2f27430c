#ifndef MLIRD_WORKER_PROBES_INPUT_TEXT_H_
#define MLIRD_WORKER_PROBES_INPUT_TEXT_H_

#include <memory>
#include <string>

#include "llvm/Support/MemoryBuffer.h"

namespace mlird {

// Makes a file that an editor saved with a byte-order mark, in UTF-8 or UTF-16, into plain UTF-8.
// Any other file is returned as it is. Returns null, and sets `error` if that is given, for UTF-16
// that is broken.
std::unique_ptr<llvm::MemoryBuffer> TidyInputText(std::unique_ptr<llvm::MemoryBuffer> file,
                                                  std::string* error);

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_INPUT_TEXT_H_
