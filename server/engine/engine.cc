#include "server/engine/engine.h"

#include "absl/strings/str_cat.h"
#include "lib/base/log.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/wire/fields.h"
#include "server/engine/cached_runner.h"

namespace mlird {
namespace {

struct Policy {
  Priority priority;
  // Why the cache is not asked, or null if it may be.
  const char* bypass;
  bool is_explained;
};

Policy PolicyOf(Purpose purpose) {
  switch (purpose) {
    case Purpose::kCompile:
      return {Priority::kNormal, nullptr, true};
    case Purpose::kInspect:
      return {Priority::kNormal, "probed", true};
    case Purpose::kQuery:
      return {Priority::kPrompt, "probed", true};
    case Purpose::kReplay:
      return {Priority::kNormal, "no_cache", false};
    case Purpose::kIdleWork:
      return {Priority::kBackground, "no_cache", false};
  }
}

ResultCache::Options CacheOptions(const Settings& settings) {
  ResultCache::Options options = {.folder = settings.state_folder + "/cache",
                                  .max_bytes = settings.cache_bytes,
                                  .limits = settings.limits};
  if (!settings.redis_address.empty())
    options.redis = {settings.redis_address, settings.redis_password, settings.redis_user};
  return options;
}

std::string DescriptionOf(const v1::Job& job) {
  constexpr size_t kMaxBytes = 300;
  std::vector<std::string> words = StockArguments(job);
  words.resize(std::min(words.size(), kMaxBytes));
  for (std::string& word : words) word.resize(std::min(word.size(), kMaxBytes));
  return ValidUtf8(OneLine(ShellJoin(words), kMaxBytes));
}

std::string EndingOf(const absl::StatusOr<JobRun>& run, const JobRunner& runner) {
  if (run.ok())
    return run->result.needs_input() ? "needs_input" : OutcomeLabel(run->result.outcome());
  if (absl::IsCancelled(run.status())) return "cancelled";
  // That a run's arguments do not fit shows only once its program is compiled.
  const bool is_callers_fault = absl::IsInvalidArgument(run.status());
  return runner.has_started_a_child() && !is_callers_fault ? "lost" : "refused";
}

}  // namespace

Engine::Engine(const Settings& settings, Lifetime& lifetime, Lowerer lowerer,
               std::vector<Explainer> explainers)
    : settings_(settings),
      lifetime_(lifetime),
      lowerer_(std::move(lowerer)),
      explainers_(std::move(explainers)),
      scheduler_{.limits = settings.limits,
                 .queue{settings.jobs, settings.limits},
                 .toolchains{settings.toolchains},
                 .blobs{settings.state_folder + "/blobs", settings.limits}} {
  if (!settings.no_cache) cached_runner_ = std::make_unique<CachedRunner>(CacheOptions(settings));
}

Engine::~Engine() = default;

absl::StatusOr<JobRun> Engine::Run(const v1::Job& job, const Call& call, const Order& order) {
  JobSummary summary;
  std::unique_ptr<JobQueue::Ticket> ticket;
  absl::StatusOr<JobRun> run = Admit(job, call, order, ticket, summary);
  const bool is_idle_work = order.purpose == Purpose::kIdleWork;
  if (!is_idle_work) metrics_.Count(summary);
  Log(absl::StrCat("job=", summary.id, " outcome=", summary.ending, " queue=",
                   FormatElapsed(summary.queue_time), " run=", FormatElapsed(summary.run_time),
                   run.ok() && run->result.cached() ? " cached=yes" : "",
                   is_idle_work ? " idle=yes" : "", " caller=", call.caller.name));
  return run;
}

absl::StatusOr<JobRun> Engine::Admit(const v1::Job& job, const Call& call, const Order& order,
                                     std::unique_ptr<JobQueue::Ticket>& ticket,
                                     JobSummary& summary) {
  const Policy policy = PolicyOf(order.purpose);
  const bool is_background = policy.priority == Priority::kBackground;
  MLIRD_RETURN_IF_ERROR(CheckJob(job, call.caller, limits()));
  if (!job.reuse_before().empty() && cached_runner_ == nullptr) {
    return absl::FailedPreconditionError("this server has no cache, and so no IR to reuse");
  }
  MLIRD_ASSIGN_OR_RETURN(std::shared_ptr<Supervisor> opt, toolchains().Choose(job, call));
  // Its worker leaves with it, so an idle server does not keep one that no caller needs.
  if (is_background)
    opt = std::make_shared<Supervisor>(opt->toolchain(), opt->tool(), opt->program());
  MLIRD_ASSIGN_OR_RETURN(
      ticket, queue().Receive(call, DescriptionOf(job), job.ByteSizeLong(), policy.priority));

  Compiler compiler(opt, toolchains(), [&] { return ticket->IsCancelled(); });
  JobRunner runner(scheduler_, *ticket, compiler);
  const auto run_in_turn = [&]() -> absl::StatusOr<JobRun> {
    // Before the job takes a slot, so that a toolchain that is slow to start holds up no other.
    absl::StatusOr<Supervisor::Process> worker = compiler.WorkerFor(job);
    if (absl::IsUnavailable(worker.status()) && !opt->is_default()) {
      return absl::FailedPreconditionError(worker.status().message());  // Or a client would retry.
    }
    MLIRD_RETURN_IF_ERROR(worker.status());
    const std::shared_ptr<const LoadedCode> code = std::exchange(*worker, nullptr)->code();
    const auto work = [&](const RunChild& run_child) {
      return Work(job, order, runner, run_child);
    };
    const auto identify_blobs = [&] { return blobs().IdentityOfBlobs(call.caller, job); };
    if (cached_runner_ != nullptr && !is_background) {
      return cached_runner_->Run({job, compiler.toolchain(), code, identify_blobs, *ticket, work},
                                 policy.bypass);
    }
    MLIRD_RETURN_IF_ERROR(ticket->AwaitTurn());
    return work(&JobRunner::Run);
  };
  absl::StatusOr<JobRun> run = run_in_turn();
  summary = {.ending = EndingOf(run, runner),
             .queue_time = ticket->queue_time(),
             .run_time = ticket->run_time()};
  if (summary.ending != "refused") summary.id = ticket->id();
  return run;
}

absl::StatusOr<JobRun> Engine::Work(const v1::Job& job, const Order& order, JobRunner& runner,
                                    const RunChild& run_child) const {
  const auto run_as_it_is = [&](const v1::Job& given) -> absl::StatusOr<JobRun> {
    MLIRD_ASSIGN_OR_RETURN(JobRun run, run_child(runner, given, order.options));
    if (run.result.needs_input() || !PolicyOf(order.purpose).is_explained) return run;
    for (const Explainer& explain : explainers_) explain(runner, given, run);
    return run;
  };
  const auto run_in_full = [&](const v1::Job& given) {
    return given.lower() ? lowerer_(runner, given, run_as_it_is) : run_as_it_is(given);
  };
  return order.work ? order.work(runner, run_in_full) : run_in_full(job);
}

v1::CacheStatus Engine::cache_status() const {
  v1::CacheStatus status = cached_runner_ == nullptr ? v1::CacheStatus() : cached_runner_->status();
  status.set_received_blob_bytes(scheduler_.blobs.received_bytes());
  status.set_stored_blob_bytes(scheduler_.blobs.stored_bytes());
  return status;
}

}  // namespace mlird
