#include "worker/driver/resume/pass_order.h"

#include "worker/mlir_abi/pass_internals.h"

namespace mlird {

std::optional<PassOrder> PassOrder::Of(const check::Step& plan, mlir::PassManager& manager) {
  PassOrder order;
  if (!order.Pair(plan, manager)) return std::nullopt;
  order.starts_.push_back(order.numbers_.size());
  return order;
}

bool PassOrder::Pair(const check::Step& nest, mlir::OpPassManager& manager) {
  auto pass = manager.begin();
  for (const check::Step& step : nest.children) {
    const size_t count = step.is_nest ? 1 : step.passes->size();
    if (std::cmp_greater(count, manager.end() - pass)) return false;
    if (step.is_nest) {
      const llvm::MutableArrayRef<mlir::OpPassManager> inner = NestedManagers(*pass++);
      if (inner.size() != 1 || !Pair(step, inner[0])) return false;
      continue;
    }
    starts_.push_back(numbers_.size());
    for (size_t i = 0; i < count; ++i) Number(*pass++);
  }
  return pass == manager.end();
}

void PassOrder::Number(mlir::Pass& pass) {
  if (!IsAdaptor(pass)) numbers_.try_emplace(&pass, numbers_.size());
  for (mlir::OpPassManager& manager : NestedManagers(pass)) {
    for (mlir::Pass& inner : manager.getPasses()) Number(inner);
  }
}

std::optional<PassOrder::Range> PassOrder::RangeOf(mlir::Pass& pass) const {
  // A thread runs a copy.
  if (const auto found = numbers_.find(pass.getThreadingSiblingOrThis()); found != numbers_.end()) {
    return Range{found->second, found->second + 1};
  }
  std::optional<Range> all;
  for (mlir::OpPassManager& manager : NestedManagers(pass)) {
    for (mlir::Pass& inner : manager.getPasses()) {
      const std::optional<Range> one = RangeOf(inner);
      if (!one) continue;
      all = all ? Range{std::min(all->first, one->first), std::max(all->end, one->end)} : *one;
    }
  }
  return all;
}

std::optional<uint32_t> PassOrder::WrittenBefore(uint32_t number) const {
  const auto found = std::ranges::lower_bound(starts_, number);
  if (found == starts_.end() || *found != number) return std::nullopt;
  return found - starts_.begin();
}

}  // namespace mlird
