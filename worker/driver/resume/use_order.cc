#include "worker/driver/resume/use_order.h"

#include <vector>

#include "llvm/ADT/PointerUnion.h"

namespace mlird {
namespace {

using Use = llvm::PointerUnion<mlir::OpOperand*, mlir::BlockOperand*>;

template <typename Visit>
void ForEachSharedUse(mlir::Operation* root, Visit visit) {
  root->walk([&](mlir::Operation* op) {
    for (mlir::OpOperand& use : op->getOpOperands()) {
      if (!use.get().hasOneUse()) visit(use, use.get());
    }
    for (mlir::BlockOperand& use : op->getBlockOperands()) {
      if (!use.get()->hasOneUse()) visit(use, *use.get());
    }
  });
}

}  // namespace

UseOrder UseOrderOf(mlir::Operation* root) {
  UseOrder order;
  llvm::DenseMap<const void*, uint32_t> places;
  ForEachSharedUse(root, [&](auto& use, auto&& used) {
    if (!places.contains(&use)) {
      uint32_t place = 0;
      for (const auto& other : used.getUses()) places[&other] = place++;
    }
    order.Add(places[&use]);
  });
  return order;
}

bool RestoreUseOrder(const UseOrder& order, mlir::Operation* root) {
  std::vector<std::vector<Use>> by_place;
  int count = 0;
  ForEachSharedUse(root, [&](auto& use, auto&& /*used*/) {
    if (count++ >= order.size()) return;
    const size_t place = std::min<size_t>(order[count - 1], order.size());
    if (place >= by_place.size()) by_place.resize(place + 1);
    by_place[place].push_back(&use);
  });
  // A use that is set goes to the front of its list.
  for (const std::vector<Use>& uses : llvm::reverse(by_place)) {
    for (const Use use : uses) {
      if (auto* operand = llvm::dyn_cast<mlir::OpOperand*>(use)) {
        operand->set(operand->get());
      } else {
        auto* branch = llvm::cast<mlir::BlockOperand*>(use);
        branch->set(branch->get());
      }
    }
  }
  return count == order.size();
}

}  // namespace mlird
