// A plugin that registers another dialect called "arith".

#include "mlir/Tools/Plugins/DialectPlugin.h"

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "twin", "1", [](mlir::DialectRegistry* registry) {
            static const mlir::SelfOwningTypeID kId;
            registry->insert(kId, "arith", nullptr);
          }};
}
