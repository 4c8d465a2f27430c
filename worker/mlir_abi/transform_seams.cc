// The seam around each op of a transform script.

#include "llvm/Support/SaveAndRestore.h"
#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/Interfaces/MatchInterfaces.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/mlir_abi/seam.h"

namespace mlird::abi {
namespace {

using Outcome = mlir::DiagnosedSilenceableFailure;
using mlir::transform::TransformOpInterface;
using mlir::transform::TransformState;

// Whether an op that tries matchers on every op of the payload is being applied.
thread_local bool is_matching = false;

bool IsToldOf(mlir::Operation* transform) {
  // Whether the entry point comes through the seam is up to the compiler that built MLIR.
  const bool is_entry = !llvm::isa_and_nonnull<TransformOpInterface>(transform->getParentOp());
  return !is_entry && !(is_matching && llvm::isa<mlir::transform::MatchOpInterface>(transform));
}

}  // namespace

MLIRD_MLIR_SEAM(Outcome, ApplyTransform, (TransformState& state, TransformOpInterface transform),
                "_ZN4mlir9transform14TransformState14applyTransformENS0_20TransformOpInterfaceE") {
  const auto& probes = CurrentWatch().probes;
  if (probes.empty() || !IsToldOf(transform)) return RealApplyTransform(state, transform);

  const llvm::StringRef name = transform->getName().getStringRef();
  const llvm::SaveAndRestore matching(is_matching, is_matching ||
                                                       name == "transform.foreach_match" ||
                                                       name == "transform.collect_matching");
  for (const auto& probe : probes) probe->TransformStarting(transform);
  Outcome outcome = RealApplyTransform(state, transform);
  // They can be read only by taking them out.
  llvm::SmallVector<mlir::Diagnostic> reasons;
  const bool succeeded = outcome.succeeded();
  if (outcome.isSilenceableFailure()) outcome.takeDiagnostics(reasons);
  const auto pointers =
      llvm::to_vector_of<const mlir::Diagnostic*>(llvm::make_pointer_range(reasons));
  for (const auto& probe : probes) probe->TransformFinished(succeeded, pointers);
  if (!reasons.empty()) return Outcome::silenceableFailure(std::move(reasons));
  return outcome;
}
MLIRD_CHECK_SEAM(ApplyTransform, &TransformState::applyTransform);

// For the self-test. False if the script is applied and does not work.
bool ApplyTinyScript() {  // NOLINT(misc-use-internal-linkage)
  constexpr char kScript[] = R"(
    transform.sequence failures(propagate) {
    ^outer(%root: !transform.any_op):
      transform.sequence %root : !transform.any_op failures(propagate) {
      ^inner(%same: !transform.any_op):
      }
    })";
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<mlir::transform::TransformDialect>();
  const auto module = mlir::parseSourceString<mlir::ModuleOp>(kScript, &context);
  if (!module) return true;
  const auto entry = llvm::cast<TransformOpInterface>(module.get().getBody()->front());
  return mlir::transform::applyTransforms(*module, entry).succeeded();
}

}  // namespace mlird::abi
