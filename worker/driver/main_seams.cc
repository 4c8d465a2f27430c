// Turns an mlir-opt that links mlird::worker into a worker.

#include "lib/base/seam.h"
#include "worker/driver/serve.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/runtime/imports.h"
#include "worker/runtime/zygote.h"

namespace mlird {
namespace {

bool is_worker = false;

}  // namespace

MLIRD_SEAM(int, Main, (int argc, char** argv, char** environment), "main") {
  is_worker = IsStartedAsWorker();
  if (is_worker) ForkWhenMainIsReady();
  const int exit_code = RealMain(argc, argv, environment);
  if (Child* child = CurrentWatch().child) EndJob(*child, exit_code);
  if (is_worker) {
    GiveWayToAsIs(
        "its main never came to llvm::cl::ParseCommandLineOptions, where mlird::worker forks; have "
        "it end in MlirOptMain, or look for a newer mlird");
  }
  return exit_code;
}

MLIRD_SEAM(void*, Load, (const char* path, int flags), "dlopen") {
  const auto find_equal = CurrentWatch().find_equal_library;
  const char* equal = find_equal == nullptr || path == nullptr ? nullptr : find_equal(path);
  void* library = RealLoad(equal != nullptr ? equal : path, flags);
  if (library != nullptr && (is_worker || CurrentWatch().child != nullptr)) RedirectImports();
  return library;
}

}  // namespace mlird
