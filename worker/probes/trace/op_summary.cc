#include "worker/probes/trace/op_summary.h"

#include <vector>

#include "mlir/IR/Operation.h"
#include "xxhash.h"

namespace mlird {
namespace {

class Summarizer {
 public:
  explicit Summarizer(bool with_locations) : with_locations_(with_locations) {}

  OpSummary Run(mlir::Operation* root) {
    // All are numbered first, since a use can come before its definition.
    Number(*root);
    llvm::DenseMap<mlir::OperationName, int64_t> counts;
    OpSummary summary;
    summary.op_count = ops_.size();
    for (mlir::Operation* op : ops_) {
      ++counts[op->getName()];
      words_.clear();
      Describe(*op);
      summary.fingerprint = XXH3_64bits_withSeed(words_.data(), words_.size() * sizeof(uint64_t),
                                                 summary.fingerprint);
    }
    for (const auto& [name, count] : counts) summary.counts[name.getStringRef()] = count;
    return summary;
  }

 private:
  void Number(mlir::Operation& op) {
    ops_.push_back(&op);
    if (!op.use_empty()) numbers_.try_emplace(&op, numbers_.size() + 1);
    for (mlir::Region& region : op.getRegions()) {
      for (mlir::Block& block : region) {
        numbers_.try_emplace(&block, numbers_.size() + 1);
        for (mlir::Operation& nested : block) Number(nested);
      }
    }
  }

  // Names, types and attributes are uniqued, so their addresses stand for them.
  void Add(const void* uniqued) { words_.push_back(reinterpret_cast<uintptr_t>(uniqued)); }

  // The type is for a value from outside, which has no number.
  void AddUse(mlir::Value value) {
    if (!value) return Add(nullptr);
    Add(value.getType().getAsOpaquePointer());
    if (const auto result = llvm::dyn_cast<mlir::OpResult>(value)) {
      words_.push_back((numbers_.lookup(result.getOwner()) << 32) | result.getResultNumber());
    } else {
      const auto argument = llvm::cast<mlir::BlockArgument>(value);
      words_.push_back((numbers_.lookup(argument.getOwner()) << 32) | argument.getArgNumber());
    }
  }

  void Describe(mlir::Operation& op) {
    Add(op.getName().getAsOpaquePointer());
    Add(op.getRawDictionaryAttrs().getAsOpaquePointer());
    if (with_locations_) Add(op.getLoc().getAsOpaquePointer());
    words_.insert(words_.end(), {op.hashProperties(), op.getNumResults(), op.getNumOperands(),
                                 op.getNumSuccessors(), op.getNumRegions()});
    for (const mlir::Type type : op.getResultTypes()) Add(type.getAsOpaquePointer());
    for (const mlir::Value operand : op.getOperands()) AddUse(operand);
    for (mlir::Block* successor : op.getSuccessors()) words_.push_back(numbers_.lookup(successor));
    for (mlir::Region& region : op.getRegions()) {
      words_.push_back(region.getBlocks().size());
      for (mlir::Block& block : region) {
        words_.insert(words_.end(), {block.getNumArguments(), block.getOperations().size()});
        for (const mlir::BlockArgument argument : block.getArguments()) {
          Add(argument.getType().getAsOpaquePointer());
          if (with_locations_) Add(argument.getLoc().getAsOpaquePointer());
        }
      }
    }
  }

  const bool with_locations_;
  std::vector<mlir::Operation*> ops_;
  llvm::DenseMap<const void*, uint64_t> numbers_;
  std::vector<uint64_t> words_;
};

}  // namespace

OpSummary Summarize(mlir::Operation* op, bool with_locations) {
  return Summarizer(with_locations).Run(op);
}

}  // namespace mlird
