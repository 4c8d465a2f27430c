#include "server/scheduler/supervisor.h"

#include "absl/strings/str_cat.h"
#include "lib/base/log.h"
#include "server/scheduler/programs.h"
#include "server/scheduler/stand_in/stand_in.h"

namespace mlird {
namespace {

constexpr absl::Duration kSpareLifetime = absl::Milliseconds(200);
constexpr absl::Duration kLookTime = absl::Milliseconds(50);

}  // namespace

Supervisor::Supervisor(v1::Toolchain toolchain, Tool tool, std::string program)
    : toolchain_(std::move(toolchain)), tool_(tool), program_(std::move(program)) {}

Supervisor::~Supervisor() {
  stopping_.Notify();
  supervisor_.Join();
}

absl::StatusOr<Supervisor::Process> Supervisor::StartAnother(
    const IsCancelled& is_cancelled) const {
  auto process = WorkerProcess::Start(program_, toolchain_, is_cancelled);
  if (process.ok()) return Process(*std::move(process));
  if (absl::IsCancelled(process.status())) return process.status();
  return absl::Status(process.status().code(),
                      absl::StrCat("toolchain '", toolchain_.name(), "' did not start: ", program_,
                                   ": ", process.status().message()));
}

absl::StatusOr<Supervisor::Process> Supervisor::Current(const IsCancelled& is_cancelled) {
  // Outside the lock, since it looks at files, and an old process takes a moment to leave.
  Process seen = Running();
  const bool died = seen != nullptr && seen->IsDead();
  if (seen != nullptr && !died && !seen->code()->IsOutdated()) return seen;

  Process replaced;
  {
    const absl::MutexLock lock(&mutex_);
    if (seen != nullptr && process_ == seen) {
      Log(absl::StrCat("worker ", seen->pid(), died ? " died" : " is of an older build",
                       "; starting another"));
      restarts_ += died ? 1 : 0;
      process_ = nullptr;
    }
    // A start that began before this call may have read older files, and so counts only if it
    // succeeds, which makes it watch them.
    while (is_starting_) {
      if (is_cancelled()) return absl::CancelledError("the job was cancelled");
      started_.WaitWithTimeout(&mutex_, kLookTime);
    }
    if (process_ != nullptr && !process_->code()->IsOutdated()) return process_;
    is_starting_ = true;
    replaced = std::exchange(process_, nullptr);
  }
  absl::StatusOr<Process> started = StartAnother(is_cancelled);
  const absl::MutexLock lock(&mutex_);
  is_starting_ = false;
  process_ = started.value_or(nullptr);
  started_.SignalAll();
  return started;
}

Supervisor::Process Supervisor::Running() const {
  const absl::MutexLock lock(&mutex_);
  return process_;
}

int Supervisor::restarts() const {
  const absl::MutexLock lock(&mutex_);
  return restarts_;
}

v1::ToolchainStatus Supervisor::Describe(const IsCancelled& is_cancelled) const {
  absl::StatusOr<Process> process = Running();
  if (*process == nullptr || (*process)->code()->IsOutdated()) process = StartAnother(is_cancelled);
  v1::ToolchainStatus status;
  *status.mutable_toolchain() = toolchain_;
  if (!process.ok()) {
    status.set_error(std::string(process.status().message()));
    return status;
  }
  const internal::WorkerHello& hello = (*process)->hello();
  status.set_kind((*process)->is_linked() ? v1::TOOLCHAIN_KIND_LINKED : v1::TOOLCHAIN_KIND_AS_IS);
  status.set_mlir_version(hello.mlir_version());
  for (const int lack : hello.lacks()) {
    const auto capability = static_cast<v1::Capability>(lack);
    const Support support = SupportFor(**process, capability);
    if (support == Support::kThroughFlags) status.add_through_flags(capability);
    if (support == Support::kNone) status.add_lacks(capability);
  }
  if (!status.lacks().empty() || !status.through_flags().empty()) {
    status.set_lack_reason(hello.lack_reason());
  }
  return status;
}

Supervisor::Support Supervisor::SupportFor(const WorkerProcess& process,
                                           v1::Capability capability) const {
  if (process.Has(capability)) return Support::kOwn;
  if (process.is_opt_tool() || capability == v1::CAPABILITY_DIAGNOSTICS) {
    return StandsInFor(capability) ? Support::kThroughFlags : Support::kNone;
  }
  const bool is_for_opt = capability == v1::CAPABILITY_CHECK || capability == v1::CAPABILITY_REDUCE;
  return is_for_opt && !OptBeside(program_).empty() ? Support::kThroughOpt : Support::kNone;
}

void Supervisor::Supervise() {
  while (!stopping_.WaitForNotificationWithTimeout(kSpareLifetime)) {
    const Process process = Running();
    if (process == nullptr) continue;
    process->DropSpares(absl::Now() - kSpareLifetime);
    if (!process->IsDead()) continue;
    const absl::Status status = Current([this] { return stopping_.HasBeenNotified(); }).status();
    if (!status.ok()) Log(status.message());
  }
}

}  // namespace mlird
