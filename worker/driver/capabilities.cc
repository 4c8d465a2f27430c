// What a worker can do, from the seams that it has proved.

#include "absl/strings/str_cat.h"
#include "lib/base/process.h"
#include "lib/wire/zygote_protocol.h"
#include "worker/driver/serve.h"
#include "worker/mlir_abi/self_test.h"

namespace mlird {

internal::WorkerHello FindCapabilities(const Driver& driver) {
  abi::ProveSeams(GetEnvironment(kProofsVariable));
  internal::WorkerHello hello;
  const auto lack = [&](v1::Capability capability, const std::string& reason) {
    hello.add_lacks(capability);
    if (hello.lack_reason().empty()) hello.set_lack_reason(reason);
  };
  const auto need = [&](v1::Capability capability, std::initializer_list<const char*> seams) {
    const auto* missing = std::ranges::find_if_not(seams, abi::IsProven);
    if (missing == seams.end()) return;
    lack(capability, absl::StrCat("its self-test did not reach the seam ", *missing,
                                  ": this MLIR has changed that function, or is a shared library "
                                  "that binds its own calls, as by -Bsymbolic"));
  };
  need(v1::CAPABILITY_PASS_REPRODUCERS, {"Run", "OpenInput", "OpenAligned", "Parse", "Verify"});
  need(v1::CAPABILITY_DIAGNOSTICS, {"MakeHandler"});
  need(v1::CAPABILITY_TRACE, {"DestroyOp"});
  need(v1::CAPABILITY_BLAME, {"Match", "ConstructOp", "DestroyOp", "EraseOp", "ReplaceByOp",
                              "ReplaceByValues", "ReplaceByLists"});
  need(v1::CAPABILITY_WHY, {"Match", "Decline", "Partial", "PartialOfOne", "Full", "FullOfOne",
                            "Analysis", "AnalysisOfOne", "Walk"});
  if (driver.registry == nullptr && !driver.translates) {
    for (const v1::Capability capability : {v1::CAPABILITY_CHECK, v1::CAPABILITY_REDUCE}) {
      lack(capability,
           "its main does not give its dialects to MlirOptMainConfig::registerCLOptions");
    }
  }
  return hello;
}

}  // namespace mlird
