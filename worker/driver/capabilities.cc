#include "worker/driver/capabilities.h"

#include <algorithm>

#include "worker/runtime/imports.h"

namespace mlird {
namespace {

bool AreReached(std::initializer_list<std::string_view> seams) {
  return std::ranges::all_of(seams, IsSeamReached);
}

}  // namespace

internal::WorkerHello FindCapabilities(const Driver& driver) {
  internal::WorkerHello hello;
  const auto lack = [&](std::initializer_list<v1::Capability> capabilities, const char* reason) {
    hello.mutable_lacks()->Add(capabilities.begin(), capabilities.end());
    if (hello.lack_reason().empty()) hello.set_lack_reason(reason);
  };
  constexpr char kBound[] =
      "its MLIR is a shared library whose calls of its own functions are bound when it is linked, "
      "as by -Bsymbolic; link MLIR statically";
  if (!AreReached({"_ZN4mlir11PassManager3run", "_ZN4mlir13openInputFileEN4llvm9StringRefEP",
                   "_ZN4mlir15parseSourceFile", "_ZN4mlir26SourceMgrDiagnosticHandlerC1"})) {
    lack({v1::CAPABILITY_PASS_REPRODUCERS}, kBound);
  }
  const bool sees_patterns = AreReached({"_ZN4mlir17PatternApplicator15matchAndRewrite"});
  if (!sees_patterns || !AreReached({"_ZN4mlir6detail29ConversionPatternRewriterImpl18notify"})) {
    lack({v1::CAPABILITY_WHY}, kBound);
  }
  if (!sees_patterns || !AreReached({"_ZN4mlir9OperationC1", "_ZN4mlir9OperationD1"})) {
    lack({v1::CAPABILITY_BLAME}, kBound);
  }
  if (driver.registry == nullptr && !driver.translates) {
    lack({v1::CAPABILITY_CHECK, v1::CAPABILITY_REDUCE},
         "its main does not give its dialects to MlirOptMainConfig::registerCLOptions");
  }
  return hello;
}

}  // namespace mlird
