#include "server/engine/cached_runner.h"

#include <fcntl.h>

#include "absl/strings/str_cat.h"
#include "lib/base/log.h"
#include "lib/base/status_macros.h"
#include "lib/job/command.h"
#include "lib/job/notes.h"
#include "lib/job/plugins.h"
#include "lib/wire/fields.h"
#include "server/cache/code_identity.h"
#include "server/cache/key.h"

namespace mlird {
namespace {

// Null if the cache may be asked.
const char* ReasonToBypass(const v1::Job& job) {
  if (job.has_open()) return "open";
  if (ToolOfJob(job) == Tool::kRunner) return "program";
  if (job.no_cache() && job.reuse_before().empty()) return "no_cache";
  if (PrintsMeasurements(job)) return "measurements";
  if (!NamedPlugins(CommandLineOf(job)).empty()) return "plugins";
  return nullptr;
}

// A crash report and a blob belong to their caller, and a limit says little about the next run.
bool MayShare(const v1::JobResult& result) {
  return result.outcome() <= v1::OUTCOME_FAILED && !result.needs_input() && !result.has_crash() &&
         !result.has_output_blob();
}

absl::Status Await(const SharedRun& shared, const JobQueue::Ticket& ticket) {
  while (!shared.ended.WaitForNotificationWithTimeout(absl::Milliseconds(100))) {
    if (ticket.IsCancelled()) return ticket.CancelledError();
  }
  return absl::OkStatus();
}

}  // namespace

struct CachedRunner::Lookup : Request {
  RunChild run_child;
  std::string blobs;
  Checkout checkout;
  // For a result that holds in any checkout, and for one that holds only in this one.
  std::string shared_key;
  std::string key = KeyInCheckout(shared_key, checkout);

  std::string name() const {
    return absl::StrCat(key, " ", absl::FormatDuration(FromProto(job.timeout())), " ",
                        job.memory_limit_bytes());
  }
};

absl::StatusOr<JobRun> CachedRunner::Run(const Request& request, const char* bypass) {
  const v1::Job& job = request.job;
  if (bypass == nullptr) bypass = ReasonToBypass(job);
  const std::string compiler = bypass == nullptr ? IdentityOf(request.code) : "";
  if (compiler.empty()) {
    cache_.CountNotCached(bypass == nullptr ? "unknown_compiler" : bypass);
    MLIRD_RETURN_IF_ERROR(request.ticket.AwaitTurn());
    absl::StatusOr<JobRun> run = request.run(&JobRunner::Run);
    if (run.ok() && !job.reuse_before().empty()) {
      AddDiagnostic(v1::SEVERITY_WARNING,
                    "all passes ran, since IR is kept only for a job that could be cached",
                    run->result);
    }
    return run;
  }

  MLIRD_ASSIGN_OR_RETURN(const std::string blobs, request.identify_blobs());
  const RunChild resume = [&](JobRunner& runner, const v1::Job& given, const RunOptions& options) {
    // The job may have waited for its turn while its compiler was rebuilt, or its input rewritten.
    const Supervisor::Process worker = runner.compiler().Pin(given, false).value_or(nullptr);
    const bool is_current = worker != nullptr && worker->code() == request.code &&
                            request.identify_blobs().value_or("?") == blobs;
    return is_current ? resumer_.Run(runner, given, options, compiler, blobs)
                      : runner.Run(given, options);
  };
  if (!job.reuse_before().empty()) {
    cache_.CountNotCached("no_cache");
    MLIRD_RETURN_IF_ERROR(request.ticket.AwaitTurn());
    return request.run(resume);
  }

  // The toolchain's paths are in the result's stock command.
  const Checkout checkout(job);
  const Lookup lookup = {
      request, resume, blobs, checkout,
      CacheKey(compiler + blobs + request.toolchain.SerializeAsString(), job, checkout)};
  std::optional<v1::JobResult> found = Find(lookup, ResultCache::Reach::kDiskAndRedis);
  return found ? Answer(request.ticket, *std::move(found)) : RunOnce(lookup);
}

absl::StatusOr<JobRun> CachedRunner::RunOnce(const Lookup& lookup) {
  const std::string name = lookup.name();
  for (;;) {
    std::shared_ptr<const SharedRun> shared = shared_runs_.Find(name);
    if (shared == nullptr) {
      MLIRD_RETURN_IF_ERROR(lookup.ticket.AwaitTurn());
      shared = shared_runs_.FindOrBegin(name);
      if (shared == nullptr) return Lead(lookup);
    }
    if (!lookup.ticket.Park()) break;
    MLIRD_RETURN_IF_ERROR(Await(*shared, lookup.ticket));
    if (shared->result) return Answer(lookup.ticket, *shared->result);
    if (!shared->abandoned) break;
  }
  MLIRD_RETURN_IF_ERROR(lookup.ticket.AwaitTurn());
  return RunAndStore(lookup);
}

absl::StatusOr<JobRun> CachedRunner::Lead(const Lookup& lookup) {
  absl::StatusOr<JobRun> run = RunAndStore(lookup);
  shared_runs_.End(lookup.name(), run.ok() && MayShare(run->result) ? &run->result : nullptr,
                   absl::IsCancelled(run.status()));
  return run;
}

absl::StatusOr<JobRun> CachedRunner::RunAndStore(const Lookup& lookup) {
  // An equal job may have ended while this one waited for its turn.
  std::optional<v1::JobResult> found = Find(lookup, ResultCache::Reach::kDisk);
  if (found) return Answer(lookup.ticket, *std::move(found));

  MLIRD_ASSIGN_OR_RETURN(JobRun run, lookup.run(lookup.run_child));
  lookup.ticket.GiveUpSlot();  // The next job need not wait for the disk.
  const bool is_outdated = run.code != lookup.code || lookup.code->IsOutdated();
  if (run.result.needs_input()) {
    // It comes again, and is counted then. Which file it needs may have taken long to find out.
    if (!run.result.missing_files().empty() && !is_outdated) Store(lookup, run);
    return run;
  }
  cache_.CountMiss();
  // A large file may have changed under the job.
  if (run.result.outcome() != v1::OUTCOME_OK ||
      lookup.identify_blobs().value_or("?") != lookup.blobs) {
    cache_.CountNotCached("unsuccessful");
  } else if (run.result.has_output_blob()) {
    cache_.CountNotCached("too_large");
  } else if (is_outdated) {
    cache_.CountNotCached("unknown_compiler");  // Another build has taken over.
  } else {
    Store(lookup, run);
  }
  return run;
}

std::optional<v1::JobResult> CachedRunner::Find(const Lookup& lookup, ResultCache::Reach reach) {
  if (lookup.checkout.empty()) return cache_.Find(lookup.key, lookup.job, reach);
  // Both on disk before either in Redis.
  for (const ResultCache::Reach step : {ResultCache::Reach::kDisk, reach}) {
    if (std::optional<v1::JobResult> found = cache_.Find(lookup.shared_key, lookup.job, step)) {
      found->set_stock_command(lookup.checkout.ShowCommand(found->stock_command()));
      return found;
    }
    std::optional<v1::JobResult> found = cache_.Find(lookup.key, lookup.job, step);
    if (found || step == reach) return found;
  }
  return std::nullopt;
}

void CachedRunner::Store(const Lookup& lookup, JobRun& run) {
  const Checkout& checkout = lookup.checkout;
  // The toolchain's paths are in the stock command, and are the same for every checkout.
  const bool is_shared = !checkout.empty() && run.ignored_folder &&
                         (run.ignored_file_names || !checkout.is_in_names()) &&
                         !checkout.IsShownIn(run.result) &&
                         !checkout.IsIn(lookup.toolchain.SerializeAsString());
  const std::string command = run.result.stock_command();
  if (is_shared) run.result.set_stock_command(checkout.HideCommand(run.arguments, command));
  // A job with a time limit gets the result only if all its passes would have kept within that.
  const google::protobuf::Duration run_time = run.result.run_time();
  *run.result.mutable_run_time() = ToProto(FromProto(run_time) + run.spared_time);
  cache_.Insert(is_shared ? lookup.shared_key : lookup.key, run.result,
                run.exit.limits.memory_bytes);
  *run.result.mutable_run_time() = run_time;
  run.result.set_stock_command(command);
}

JobRun CachedRunner::Answer(const JobQueue::Ticket& ticket, v1::JobResult result) {
  const absl::Duration original = FromProto(result.run_time());
  result.set_cached(result.outcome() == v1::OUTCOME_OK);
  result.clear_resumed_passes();
  result.set_job_id(ticket.id());
  *result.mutable_queue_time() = ToProto(ticket.queue_time());
  *result.mutable_run_time() = ToProto(ticket.run_time());
  if (result.cached()) {
    cache_.CountHit(original - FromProto(result.run_time()));
  } else if (!result.needs_input()) {
    cache_.CountMiss();
    cache_.CountNotCached("unsuccessful");
  }
  return {.result = std::move(result)};
}

std::string CachedRunner::IdentityOf(const std::shared_ptr<const LoadedCode>& code) {
  {
    const absl::MutexLock lock(&mutex_);
    if (const auto known = identities_.find(code); known != identities_.end()) return known->second;
  }
  // The server puts a result together, so its own build counts too.
  std::vector<int> files = code->Files();
  const Descriptor server(open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
  files.push_back(server.get());
  const absl::StatusOr<std::string> identity = CodeIdentity(files);
  if (!identity.ok()) {
    Log(absl::StrCat("not caching a worker's results: ", identity.status().message()));
  }
  // A file that was written over is no longer what the worker has loaded.
  if (code->IsOutdated()) return "";
  const absl::MutexLock lock(&mutex_);
  std::erase_if(identities_, [](const auto& known) { return known.first.expired(); });
  return identities_[code] = identity.value_or("");
}

}  // namespace mlird
