// The seams behind start.h. A linked worker that forks has proved one of them.

#include <dlfcn.h>

#include "llvm/Support/CommandLine.h"
#include "mlir/IR/MLIRContext.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/mlir_abi/seam.h"
#include "worker/mlir_abi/start.h"
#include "worker/runtime/imports.h"
#include "worker/runtime/libraries.h"

namespace mlird::abi {
namespace {

using Registry = mlir::DialectRegistry;

Registry* seen_registry = nullptr;

bool IsStarting() { return start_hooks.await_command != nullptr; }

void NoteRegistry(Registry& registry) {
  if (IsStarting()) start_hooks.registered(seen_registry = &registry);
}

template <typename Words>
void TakeJobsCommand(int& argc, Words& argv) {
  if (!IsStarting()) return;
  std::vector<char*>& words = start_hooks.await_command(seen_registry, {argv, argv + argc});
  argc = static_cast<int>(words.size() - 1);
  argv = words.data();
}

}  // namespace

// The usual main ends in this call.
MLIRD_MLIR_SEAM(llvm::LogicalResult, OptMain,
                (int argc, char** argv, llvm::StringRef title, Registry& registry),
                "_ZN4mlir11MlirOptMainEiPPcN4llvm9StringRefERNS_15DialectRegistryE") {
  const bool is_last = start_hooks.ends_with_driver;
  NoteRegistry(registry);
  const llvm::LogicalResult result = RealOptMain(argc, argv, title, registry);
  Child* const child = CurrentWatch().child;
  if (is_last && child != nullptr) EndJob(*child, result.failed() ? 1 : 0);
  return result;
}
MLIRD_CHECK_SEAM(OptMain, &mlir::MlirOptMain);

// Any other main gives its dialects to one of the next three. Each comes to the last, where the
// child takes the job's command line.
using FileNames = std::pair<std::string, std::string>;
MLIRD_MLIR_SEAM(
    FileNames, RegisterAndParse, (int argc, char** argv, llvm::StringRef title, Registry& registry),
    "_ZN4mlir26registerAndParseCLIOptionsB5cxx11EiPPcN4llvm9StringRefERNS_15DialectRegistryE") {
  NoteRegistry(registry);
  return RealRegisterAndParse(argc, argv, title, registry);
}
MLIRD_CHECK_SEAM(RegisterAndParse, &mlir::registerAndParseCLIOptions);

#if LLVM_VERSION_MAJOR >= 22
MLIRD_MLIR_SEAM(
std::string, Register,(llvm::StringRef title, Registry& registry),
    "_ZN4mlir18registerCLIOptionsB5cxx11EN4llvm9StringRefERNS_15DialectRegistryE") {
  NoteRegistry(registry);
  return RealRegister(title, registry);
}
MLIRD_CHECK_SEAM(Register, &mlir::registerCLIOptions);
#endif

MLIRD_MLIR_SEAM(void, RegisterConfig, (Registry& registry),
                "_ZN4mlir17MlirOptMainConfig17registerCLOptionsERNS_15DialectRegistryE") {
  NoteRegistry(registry);
  RealRegisterConfig(registry);
}
MLIRD_CHECK_SEAM(RegisterConfig, &mlir::MlirOptMainConfig::registerCLOptions);

#if LLVM_VERSION_MAJOR >= 22
MLIRD_MLIR_SEAM(
bool, ParseOptions,(int argc, const char* const* argv, llvm::StringRef overview, llvm::raw_ostream* errors, llvm::vfs::FileSystem* files, const char* variable, bool double_dash),
    "_ZN4llvm2cl23ParseCommandLineOptionsEiPKPKcNS_9StringRefEPNS_11raw_ostreamEPNS_"
    "3vfs10FileSystemES2_b") {
  TakeJobsCommand(argc, argv);
  return RealParseOptions(argc, argv, overview, errors, files, variable, double_dash);
}
#else
MLIRD_MLIR_SEAM(bool, ParseOptions,
                (int argc, const char* const* argv, llvm::StringRef overview,
                 llvm::raw_ostream* errors, const char* variable, bool double_dash),
                "_ZN4llvm2cl23ParseCommandLineOptionsEiPKPKcNS_9StringRefEPNS_11raw_ostreamES2_b") {
  TakeJobsCommand(argc, argv);
  return RealParseOptions(argc, argv, overview, errors, variable, double_dash);
}
#endif
MLIRD_CHECK_SEAM(ParseOptions, &llvm::cl::ParseCommandLineOptions);

bool CallsStartSeams() {
  const auto is_called = [](auto* seam) {
    return llvm::any_of(ImportersOf(reinterpret_cast<void*>(seam)), std::not_fn(IsSharedMlir));
  };
#if LLVM_VERSION_MAJOR >= 22
  if (is_called(WrapRegister)) return true;
#endif
  return is_called(WrapOptMain) || is_called(WrapRegisterAndParse) || is_called(WrapRegisterConfig);
}

bool RunsOnSharedMlir() {
  Dl_info found = {};
  return dladdr(reinterpret_cast<void*>(&mlir::registerMLIRContextCLOptions), &found) != 0 &&
         IsSharedMlir(found.dli_fname);
}

}  // namespace mlird::abi
