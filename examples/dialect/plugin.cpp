// The calc dialect and its pass, for --load-dialect-plugin and --load-pass-plugin.

#include "calc.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "calc", "1",
          [](mlir::DialectRegistry* registry) { calc::RegisterDialect(*registry); }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "calc", "1", calc::RegisterPasses};
}
