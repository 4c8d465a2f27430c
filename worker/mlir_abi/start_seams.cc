// The seams behind start.h. A worker that greets the server has proved one of them.

#include "llvm/Support/CommandLine.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/mlir_abi/seam.h"
#include "worker/mlir_abi/start.h"

namespace mlird::abi {
namespace {

using Registry = mlir::DialectRegistry;

Registry* seen_registry = nullptr;

bool IsParent() { return start_hooks.await_command != nullptr; }

void NoteRegistry(Registry& registry) {
  if (IsParent()) start_hooks.registered(seen_registry = &registry);
}

template <typename Words>
void TakeJobsCommand(int& argc, Words& argv) {
  if (!IsParent()) return;
  std::vector<char*>& words = start_hooks.await_command(seen_registry);
  argc = static_cast<int>(words.size() - 1);
  argv = words.data();
}

}  // namespace

// The usual main ends in this call.
MLIRD_MLIR_SEAM(llvm::LogicalResult, OptMain,
                (int argc, char** argv, llvm::StringRef title, Registry& registry),
                "_ZN4mlir11MlirOptMainEiPPcN4llvm9StringRefERNS_15DialectRegistryE") {
  if (!IsParent()) return RealOptMain(argc, argv, title, registry);
  NoteRegistry(registry);
  const std::string help_header = mlir::registerCLIOptions(title, registry);
  TakeJobsCommand(argc, argv);
  const auto [input, output] = mlir::parseCLIOptions(argc, argv, help_header);
  const llvm::LogicalResult result = mlir::MlirOptMain(argc, argv, input, output, registry);
  EndJob(*CurrentWatch().child, result.failed() ? 1 : 0);
}
MLIRD_CHECK_SEAM(OptMain, &mlir::MlirOptMain);

// Any other main gives its dialects to one of the next three, and comes to the last. There the
// child takes the job's command line, and goes on with that main.
using FileNames = std::pair<std::string, std::string>;
MLIRD_MLIR_SEAM(
    FileNames, RegisterAndParse, (int argc, char** argv, llvm::StringRef title, Registry& registry),
    "_ZN4mlir26registerAndParseCLIOptionsB5cxx11EiPPcN4llvm9StringRefERNS_15DialectRegistryE") {
  NoteRegistry(registry);
  return RealRegisterAndParse(argc, argv, title, registry);
}
MLIRD_CHECK_SEAM(RegisterAndParse, &mlir::registerAndParseCLIOptions);

MLIRD_MLIR_SEAM(std::string, Register, (llvm::StringRef title, Registry& registry),
                "_ZN4mlir18registerCLIOptionsB5cxx11EN4llvm9StringRefERNS_15DialectRegistryE") {
  NoteRegistry(registry);
  return RealRegister(title, registry);
}
MLIRD_CHECK_SEAM(Register, &mlir::registerCLIOptions);

MLIRD_MLIR_SEAM(void, RegisterConfig, (Registry& registry),
                "_ZN4mlir17MlirOptMainConfig17registerCLOptionsERNS_15DialectRegistryE") {
  NoteRegistry(registry);
  RealRegisterConfig(registry);
}
MLIRD_CHECK_SEAM(RegisterConfig, &mlir::MlirOptMainConfig::registerCLOptions);

MLIRD_MLIR_SEAM(
    bool, ParseOptions,
    (int argc, const char* const* argv, llvm::StringRef overview, llvm::raw_ostream* errors,
     llvm::vfs::FileSystem* files, const char* variable, bool double_dash),
    "_ZN4llvm2cl23ParseCommandLineOptionsEiPKPKcNS_9StringRefEPNS_11raw_ostreamEPNS_"
    "3vfs10FileSystemES2_b") {
  TakeJobsCommand(argc, argv);
  return RealParseOptions(argc, argv, overview, errors, files, variable, double_dash);
}
MLIRD_CHECK_SEAM(ParseOptions, &llvm::cl::ParseCommandLineOptions);

}  // namespace mlird::abi
