#include "worker/driver/unchanged.h"

#include "mlir/IR/Operation.h"
#include "mlir/IR/SymbolTable.h"
#include "worker/mlir_abi/hooks.h"

namespace mlird {
namespace {

// Of all that a verifier can see. Attributes and types are unique, so their addresses will do.
class Fingerprint {
 public:
  explicit Fingerprint(mlir::Operation& root) {
    Add(root.getContext()->getLoadedDialects().size());
    Add(root, /*is_root=*/true);
  }

  uint64_t value() const { return value_; }
  // Whether one op of the root holds nearly all others.
  bool is_lopsided() const { return largest_ > ops_ - ops_ / 8; }

 private:
  void Add(uint64_t word) {
    const __uint128_t product = static_cast<__uint128_t>(value_ ^ word) * 0x9E3779B97F4A7C15U;
    value_ = static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  }
  void Add(const void* address) { Add(reinterpret_cast<uintptr_t>(address)); }

  void Add(mlir::Operation& op, bool is_root) {
    ++ops_;
    Add(&op);
    Add(op.getName().getAsOpaquePointer());
    Add(op.getLoc().getAsOpaquePointer());
    Add(op.getRawDictionaryAttrs().getAsOpaquePointer());
    if (op.getPropertiesStorageSize() > 0) Add(static_cast<size_t>(op.hashProperties()));
    Add(uint64_t{op.getNumOperands()} << 32 | op.getNumResults());
    for (mlir::OpOperand& operand : op.getOpOperands()) Add(operand.get().getAsOpaquePointer());
    for (const mlir::OpResult result : op.getResults()) Add(result.getType().getAsOpaquePointer());
    for (mlir::BlockOperand& successor : op.getBlockOperands()) Add(successor.get());
    for (mlir::Region& region : op.getRegions()) {
      for (mlir::Block& block : region) {
        Add(&block);
        for (const mlir::BlockArgument argument : block.getArguments()) {
          Add(argument.getAsOpaquePointer());
          Add(argument.getType().getAsOpaquePointer());
        }
        for (mlir::Operation& inner : block) {
          const uint64_t before = ops_;
          Add(inner, /*is_root=*/false);
          // The ops of a module in a module are verified side by side too.
          if (is_root && !inner.hasTrait<mlir::OpTrait::SymbolTable>()) {
            largest_ = std::max(largest_, ops_ - before);
          }
        }
      }
      Add(&region);
    }
  }

  uint64_t value_ = 1;
  uint64_t ops_ = 0;
  uint64_t largest_ = 0;
};

}  // namespace

bool VerifiedModule::IsUnchanged(mlir::Operation* root) {
  const Fingerprint now(*root);
  if (std::exchange(fingerprint_, now.value()) == now.value() && has_passed_in_silence_)
    return true;
  has_passed_in_silence_ = true;
  // Another thread would only have to fetch all of the IR into its own core's cache.
  was_without_threads_ = CurrentWatch().is_without_threads;
  if (now.is_lopsided()) CurrentWatch().is_without_threads = true;
  listener_.emplace(root->getContext(), [this](mlir::Diagnostic& /*said*/) {
    has_passed_in_silence_ = false;
    return llvm::failure();
  });
  return false;
}

void VerifiedModule::Verified(bool succeeded) {
  if (!listener_) return;
  listener_.reset();
  CurrentWatch().is_without_threads = was_without_threads_;
  has_passed_in_silence_ &= succeeded;
}

}  // namespace mlird
