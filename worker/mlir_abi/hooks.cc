#include "worker/mlir_abi/hooks.h"

#include <map>

namespace mlird {
namespace {

std::multimap<int, ProbeRegistration::Factory>& Factories() {
  static auto& factories = *new std::multimap<int, ProbeRegistration::Factory>;
  return factories;
}

// Threads may still be in a seam when a job calls exit().
[[clang::no_destroy]] constinit Watch watch;

}  // namespace

ProbeRegistration::ProbeRegistration(int order, Factory create) {
  Factories().emplace(order, create);
}

void StartWatch(Child& child) {
  watch.child = &child;
  for (const auto& [order, create] : Factories()) {
    std::unique_ptr<Probe> probe = create(child);
    if (probe == nullptr) continue;
    if (probe->WatchesPatterns()) watch.pattern_watchers.push_back(probe.get());
    watch.probes.push_back(std::move(probe));
  }
}

const Watch& CurrentWatch() { return watch; }

}  // namespace mlird
