#include "worker/driver/plugins.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "worker/runtime/libraries.h"

namespace mlird {

llvm::Error LoadPlugins(const std::vector<std::string>& flags, mlir::DialectRegistry* registry) {
  const bool had_shared_mlir = HasSharedMlir();
  for (const llvm::StringRef word : flags) {
    const auto [flag, path] = word.ltrim('-').split('=');
    if (flag == "load-pass-plugin") {
      llvm::Expected<mlir::PassPlugin> plugin = mlir::PassPlugin::load(path.str());
      if (!plugin) return plugin.takeError();
      plugin->registerPassRegistryCallbacks();
    } else if (flag == "load-dialect-plugin") {
      if (registry == nullptr) {
        return llvm::createStringError("its main has no use for dialect plugins such as " + path);
      }
      llvm::Expected<mlir::DialectPlugin> plugin = mlir::DialectPlugin::load(path.str());
      if (!plugin) return plugin.takeError();
      plugin->registerDialectRegistryCallbacks(*registry);
    }
  }
  if (HasSharedMlir() != had_shared_mlir) return llvm::createStringError(kSecondMlir);
  return llvm::Error::success();
}

}  // namespace mlird
