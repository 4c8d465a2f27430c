#include "worker/driver/unchanged.h"

#include "mlir/IR/Operation.h"

namespace mlird {
namespace {

// Of all that a verifier can see. Attributes and types are unique, so their addresses will do.
class Fingerprint {
 public:
  explicit Fingerprint(mlir::Operation& root) {
    Add(root.getContext()->getLoadedDialects().size());
    Add(root);
  }

  uint64_t value() const { return value_; }

 private:
  void Add(uint64_t word) {
    const __uint128_t product = static_cast<__uint128_t>(value_ ^ word) * 0x9E3779B97F4A7C15U;
    value_ = static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  }
  void Add(const void* address) { Add(reinterpret_cast<uintptr_t>(address)); }

  void Add(mlir::Operation& op) {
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
        for (mlir::Operation& inner : block) Add(inner);
      }
      Add(&region);
    }
  }

  uint64_t value_ = 1;
};

}  // namespace

bool VerifiedModule::IsUnchanged(mlir::Operation* root) {
  const uint64_t fingerprint = Fingerprint(*root).value();
  if (std::exchange(fingerprint_, fingerprint) == fingerprint && has_passed_in_silence_)
    return true;
  has_passed_in_silence_ = true;
  listener_.emplace(root->getContext(), [this](mlir::Diagnostic& /*said*/) {
    has_passed_in_silence_ = false;
    return llvm::failure();
  });
  return false;
}

void VerifiedModule::Verified(bool succeeded) {
  if (!listener_) return;
  listener_.reset();
  has_passed_in_silence_ &= succeeded;
}

}  // namespace mlird
