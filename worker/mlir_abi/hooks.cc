#include "worker/mlir_abi/hooks.h"

#include "lib/base/mlir_text.h"
#include "llvm/ADT/Twine.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/raw_ostream.h"
#include "worker/mlir_abi/locations.h"
#include "worker/runtime/child.h"

namespace mlird {

void EndJob(Child& child, int exit_code) {
  for (const auto& probe : CurrentWatch().probes) probe->DriverReturned(exit_code);
  llvm::outs().flush();
  if (llvm::outs().has_error()) {  // As its destructor, which a child does not reach, would do.
    llvm::report_fatal_error(kOutputFailure + (": " + llvm::Twine(llvm::outs().error().message())),
                             /*gen_crash_diag=*/false);
  }
  child.Finish(exit_code, abi::HasIgnoredFileNames());
}

}  // namespace mlird
