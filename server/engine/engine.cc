#include "server/engine/engine.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "lib/base/log.h"
#include "lib/base/status_macros.h"
#include "server/engine/cached_runner.h"

namespace mlird {
namespace {

std::multimap<int, FeatureRegistration::Factory>& Factories() {
  static auto& factories = *new std::multimap<int, FeatureRegistration::Factory>;
  return factories;
}

ResultCache::Options CacheOptions(const Settings& settings) {
  ResultCache::Options options = {.folder = settings.state_folder + "/cache",
                                  .max_bytes = settings.cache_bytes,
                                  .limits = settings.limits};
  if (!settings.redis_address.empty())
    options.redis = {settings.redis_address, settings.redis_password};
  return options;
}

}  // namespace

FeatureRegistration::FeatureRegistration(int order, Factory create) {
  Factories().emplace(order, create);
}

Engine::Engine(const Settings& settings, Lifetime& lifetime)
    : settings_(settings),
      lifetime_(lifetime),
      runner_({.slots = settings.jobs,
               .limits = settings.limits,
               .cores = settings.cores,
               .toolchains = settings.toolchains,
               .on_job_ended = [this](const JobSummary& job) { Record(job); }}) {
  if (!settings.no_cache)
    cached_runner_ = std::make_unique<CachedRunner>(runner_, CacheOptions(settings));
  for (const auto& [order, create] : Factories()) features_.push_back(create(*this));
}

Engine::~Engine() {
  while (!features_.empty()) features_.pop_back();
}

absl::StatusOr<JobRun> Engine::Run(const v1::Job& job, const Call& call,
                                   const RunOptions& options) {
  if (cached_runner_ != nullptr) {
    return cached_runner_->Run(job, call, options,
                               [&](JobSlot& slot) { return Run(slot, job, options); });
  }
  MLIRD_ASSIGN_OR_RETURN(const std::unique_ptr<JobSlot> slot, runner_.Admit(job, call));
  return Run(*slot, job, options);
}

absl::StatusOr<JobRun> Engine::Run(JobSlot& slot, const v1::Job& job, const RunOptions& options) {
  MLIRD_ASSIGN_OR_RETURN(JobRun run, slot.Run(job, options));
  if (!run.result.needs_input()) {
    for (const std::unique_ptr<Feature>& feature : features_) feature->AfterJob(slot, job, run);
  }
  return run;
}

v1::CacheStatus Engine::cache_status() const {
  return cached_runner_ == nullptr ? v1::CacheStatus() : cached_runner_->status();
}

void Engine::Record(const JobSummary& job) {
  metrics_.Count(job);
  Log(absl::StrCat("job=", job.id, " outcome=", job.ending,
                   " queue=", FormatElapsed(job.queue_time), " run=", FormatElapsed(job.run_time),
                   job.cached ? " cached=yes" : "", " caller=", job.caller));
}

}  // namespace mlird
