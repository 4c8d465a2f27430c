#include "server/cache/shared_runs.h"

namespace mlird {

std::shared_ptr<const SharedRun> SharedRuns::Find(const std::string& name) const {
  const absl::MutexLock lock(&mutex_);
  const auto found = shared_runs_.find(name);
  return found == shared_runs_.end() ? nullptr : found->second;
}

std::shared_ptr<const SharedRun> SharedRuns::FindOrBegin(const std::string& name) {
  const absl::MutexLock lock(&mutex_);
  std::shared_ptr<SharedRun>& shared = shared_runs_[name];
  if (shared != nullptr) return shared;
  shared = std::make_shared<SharedRun>();
  return nullptr;
}

void SharedRuns::End(const std::string& name, const v1::JobResult* result, bool abandoned) {
  std::shared_ptr<SharedRun> shared;
  {
    const absl::MutexLock lock(&mutex_);
    shared = std::move(shared_runs_.extract(name).mapped());
  }
  // Nobody can find it any more, so the count cannot rise.
  if (result != nullptr && shared.use_count() > 1) shared->result = *result;
  shared->abandoned = abandoned;
  shared->ended.Notify();
}

}  // namespace mlird
