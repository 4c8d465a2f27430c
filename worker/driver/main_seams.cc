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
  return exit_code;
}

MLIRD_SEAM(void*, Load, (const char* path, int flags), "dlopen") {
  void* library = RealLoad(path, flags);
  if (is_worker && library != nullptr) RedirectImports();
  return library;
}

}  // namespace mlird
