// mlird-translate-worker. It is a program of its own because mlir-translate and mlir-opt register
// options of the same names.

#include "mlir/InitAllTranslations.h"
#include "mlir/Tools/mlir-translate/MlirTranslateMain.h"
#include "worker/driver/serve.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/runtime/zygote.h"

// No header has these. The last two are of MLIR's test libraries.
namespace mlir {
void registerTestRoundtripSPIRV();
void registerTestRoundtripDebugSPIRV();
void registerTestToLLVMIR();
void registerTestFromLLVMIR();
}  // namespace mlir

int main(int argc, char** argv) {
  mlir::registerAllTranslations();
  mlir::registerTestRoundtripSPIRV();
  mlir::registerTestRoundtripDebugSPIRV();
#ifdef MLIRD_HAS_TEST_LIBRARIES
  mlir::registerTestToLLVMIR();
  mlir::registerTestFromLLVMIR();
#endif

  const auto run = [](int count, char** words) {
    return mlir::mlirTranslateMain(count, words, "MLIR Translation Testing Tool").failed() ? 1 : 0;
  };
  if (!mlird::IsStartedAsWorker()) return run(argc, argv);
  std::vector<char*>& words = mlird::AwaitCommand({.translates = true});
  const int exit_code = run(static_cast<int>(words.size() - 1), words.data());
  mlird::EndJob(*mlird::CurrentWatch().child, exit_code);
}
