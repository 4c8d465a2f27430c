#ifndef MLIRD_WORKER_DRIVER_PLUGINS_H_
#define MLIRD_WORKER_DRIVER_PLUGINS_H_

#include <string>
#include <vector>

#include "llvm/Support/Error.h"

namespace mlir {
class DialectRegistry;
}  // namespace mlir

namespace mlird {

// Does what the --load-pass-plugin=FILE and --load-dialect-plugin=FILE among `flags` say.
llvm::Error LoadPlugins(const std::vector<std::string>& flags, mlir::DialectRegistry* registry);

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_PLUGINS_H_
