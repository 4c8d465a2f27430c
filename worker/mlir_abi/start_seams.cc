// Turns an mlir-opt into a worker. It forks where its main has registered its dialects and passes,
// and is about to read its command line. The parent keeps no MLIRContext: with dialects loaded
// ahead, some passes give other results, and a pass's missing dependent dialect would be hidden.

#include <dlfcn.h>

#include "lib/base/seam.h"
#include "llvm/Support/CommandLine.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "worker/driver/serve.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/runtime/imports.h"
#include "worker/runtime/zygote.h"

namespace mlird {
namespace {

using Registry = mlir::DialectRegistry;

bool is_worker = false;
// Of a main that reads its command line itself.
Registry* seen_registry = nullptr;

bool IsParent() { return is_worker && CurrentWatch().child == nullptr; }

// Before the options are registered, so that a plugin's passes get flags too.
void NoteRegistry(Registry& registry) {
  if (!IsParent()) return;
  seen_registry = &registry;
  LoadToolchain(&registry);
}

}  // namespace

int RealMain(int argc, char** argv, char** environment) MLIRD_REAL("main");
int WrapMain(int argc, char** argv, char** environment) MLIRD_WRAP("main");
int WrapMain(int argc, char** argv, char** environment) {
  is_worker = IsStartedAsWorker();
  if (is_worker) RedirectImports();
  const int exit_code = RealMain(argc, argv, environment);
  if (Child* child = CurrentWatch().child) EndJob(*child, exit_code);
  return exit_code;
}

void* RealLoad(const char* path, int flags) MLIRD_REAL("dlopen");
void* WrapLoad(const char* path, int flags) MLIRD_WRAP("dlopen");
void* WrapLoad(const char* path, int flags) {
  void* library = RealLoad(path, flags);
  if (is_worker && library != nullptr) RedirectImports();
  return library;
}

// The usual main ends in this call.
llvm::LogicalResult RealOptMain(int argc, char** argv, llvm::StringRef title, Registry& registry)
    MLIRD_REAL("_ZN4mlir11MlirOptMainEiPPcN4llvm9StringRefERNS_15DialectRegistryE");
llvm::LogicalResult WrapOptMain(int argc, char** argv, llvm::StringRef title, Registry& registry)
    MLIRD_WRAP("_ZN4mlir11MlirOptMainEiPPcN4llvm9StringRefERNS_15DialectRegistryE");
llvm::LogicalResult WrapOptMain(int argc, char** argv, llvm::StringRef title, Registry& registry) {
  if (!IsParent()) return RealOptMain(argc, argv, title, registry);
  NoteRegistry(registry);
  const std::string help_header = mlir::registerCLIOptions(title, registry);
  ServeJobs({.registry = &registry}, [&](int count, char** words) {
    const auto [input, output] = mlir::parseCLIOptions(count, words, help_header);
    return mlir::MlirOptMain(count, words, input, output, registry);
  });
}

// Any other main gives its dialects to one of the next three, and comes to the last. There the
// child takes the job's command line, and goes on with that main.
using FileNames = std::pair<std::string, std::string>;
FileNames RealRegisterAndParse(int argc, char** argv, llvm::StringRef title, Registry& registry)
    MLIRD_REAL(
        "_ZN4mlir26registerAndParseCLIOptionsB5cxx11EiPPcN4llvm9StringRefERNS_15DialectRegistryE");
FileNames WrapRegisterAndParse(int argc, char** argv, llvm::StringRef title, Registry& registry)
    MLIRD_WRAP(
        "_ZN4mlir26registerAndParseCLIOptionsB5cxx11EiPPcN4llvm9StringRefERNS_15DialectRegistryE");
FileNames WrapRegisterAndParse(int argc, char** argv, llvm::StringRef title, Registry& registry) {
  NoteRegistry(registry);
  return RealRegisterAndParse(argc, argv, title, registry);
}

std::string RealRegister(llvm::StringRef title, Registry& registry)
    MLIRD_REAL("_ZN4mlir18registerCLIOptionsB5cxx11EN4llvm9StringRefERNS_15DialectRegistryE");
std::string WrapRegister(llvm::StringRef title, Registry& registry)
    MLIRD_WRAP("_ZN4mlir18registerCLIOptionsB5cxx11EN4llvm9StringRefERNS_15DialectRegistryE");
std::string WrapRegister(llvm::StringRef title, Registry& registry) {
  NoteRegistry(registry);
  return RealRegister(title, registry);
}

void RealRegisterConfig(Registry& registry)
    MLIRD_REAL("_ZN4mlir17MlirOptMainConfig17registerCLOptionsERNS_15DialectRegistryE");
void WrapRegisterConfig(Registry& registry)
    MLIRD_WRAP("_ZN4mlir17MlirOptMainConfig17registerCLOptionsERNS_15DialectRegistryE");
void WrapRegisterConfig(Registry& registry) {
  NoteRegistry(registry);
  RealRegisterConfig(registry);
}

bool RealParseOptions(int argc, const char* const* argv, llvm::StringRef overview,
                      llvm::raw_ostream* errors, llvm::vfs::FileSystem* files, const char* variable,
                      bool double_dash)
    MLIRD_REAL(
        "_ZN4llvm2cl23ParseCommandLineOptionsEiPKPKcNS_9StringRefEPNS_11raw_ostreamEPNS_"
        "3vfs10FileSystemES2_b");
bool WrapParseOptions(int argc, const char* const* argv, llvm::StringRef overview,
                      llvm::raw_ostream* errors, llvm::vfs::FileSystem* files, const char* variable,
                      bool double_dash)
    MLIRD_WRAP(
        "_ZN4llvm2cl23ParseCommandLineOptionsEiPKPKcNS_9StringRefEPNS_11raw_ostreamEPNS_"
        "3vfs10FileSystemES2_b");
bool WrapParseOptions(int argc, const char* const* argv, llvm::StringRef overview,
                      llvm::raw_ostream* errors, llvm::vfs::FileSystem* files, const char* variable,
                      bool double_dash) {
  if (IsParent()) {
    const std::vector<char*>& words = AwaitCommand({.registry = seen_registry});
    argc = static_cast<int>(words.size() - 1);
    argv = words.data();
  }
  return RealParseOptions(argc, argv, overview, errors, files, variable, double_dash);
}

}  // namespace mlird
