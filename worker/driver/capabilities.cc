// What a worker can do, from the seams that it has proved.

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/base/process.h"
#include "lib/wire/zygote_protocol.h"
#include "llvm/ADT/ArrayRef.h"
#include "worker/driver/lists.h"
#include "worker/driver/serve.h"
#include "worker/mlir_abi/self_test.h"

namespace mlird {

internal::WorkerHello FindCapabilities(bool knows_dialects) {
  abi::ProveSeams(GetEnvironment(kProofsVariable));
  internal::WorkerHello hello;
  const auto lack = [&](v1::Capability capability, const std::string& reason) {
    if (std::ranges::count(hello.lacks(), capability) > 0) return;
    hello.add_lacks(capability);
    std::string& reasons = *hello.mutable_lack_reason();
    if (!absl::StrContains(reasons, reason))
      absl::StrAppend(&reasons, reasons.empty() ? "" : "; and ", reason);
  };
  if (!HasPartFor(v1::CAPABILITY_EMIT)) {
    lack(v1::CAPABILITY_EMIT,
         "its MLIR has no translation to LLVM IR that mlird::worker can use; build the target "
         "MLIRToLLVMIRTranslationRegistration and LLVM's back ends");
  }
  for (int number = v1::CAPABILITY_DIAGNOSTICS; number <= v1::Capability_MAX; ++number) {
    const auto capability = static_cast<v1::Capability>(number);
    if (HasPartFor(capability)) continue;
    lack(capability,
         "a part of mlird::worker does not compile against its MLIR, as the build's warnings say; "
         "look for a newer mlird");
  }
  const auto need = [&](v1::Capability capability, llvm::ArrayRef<const char*> seams) {
    const auto* missing = std::ranges::find_if_not(seams, abi::IsProven);
    if (missing == seams.end()) return;
    lack(capability, absl::StrCat("its self-test did not reach the seam ", *missing,
                                  ": this MLIR has changed that function, or is a shared library "
                                  "that binds its own calls, as by -Bsymbolic; link MLIR's "
                                  "archives, or look for a newer mlird"));
  };
  need(v1::CAPABILITY_PASS_REPRODUCERS, {"Run", "OpenInput", "OpenAligned", "Parse", "Verify"});
  need(v1::CAPABILITY_DIAGNOSTICS, {"MakeHandler"});
  need(v1::CAPABILITY_TRACE, {"DestroyOp"});
  need(v1::CAPABILITY_BLAME, abi::kRewriteSeams);
  need(v1::CAPABILITY_WHY, {"Match", "Decline", "Partial", "PartialOfOne", "Full", "FullOfOne",
                            "Analysis", "AnalysisOfOne", "Walk"});
  if (!knows_dialects) {
    for (const v1::Capability capability : {v1::CAPABILITY_CHECK, v1::CAPABILITY_REDUCE}) {
      lack(capability,
           "its main does not give its dialects to MlirOptMainConfig::registerCLOptions; use the "
           "project's *-opt");
    }
  }
  return hello;
}

}  // namespace mlird
