#include "server/scheduler/compiler.h"

#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"
#include "lib/job/capabilities.h"

namespace mlird {
namespace {

absl::string_view MajorVersion(const WorkerProcess& process) {
  const absl::string_view version = process.hello().mlir_version();
  return version.substr(0, version.find('.'));
}

}  // namespace

absl::StatusOr<Supervisor::Process> Compiler::WorkerOf(Supervisor& supervisor) {
  if (&supervisor == main_.get() && pinned_ != nullptr && !pinned_->IsDead()) return pinned_;
  return supervisor.Current(is_cancelled_);
}

absl::StatusOr<Supervisor*> Compiler::Companion(Tool tool) {
  MLIRD_ASSIGN_OR_RETURN(Supervisor* const own, toolchains_.Own(tool));
  if (main_->is_default()) return own;
  if (tool == Tool::kRunner && IsRunner(main_->program())) return main_.get();
  std::shared_ptr<Supervisor>& beside = beside_[tool];
  if (beside != nullptr) return beside.get();
  MLIRD_ASSIGN_OR_RETURN(const Supervisor::Process process, WorkerOf(*own));
  MLIRD_ASSIGN_OR_RETURN(const Supervisor::Process opt, WorkerOf(*main_));
  // Of one release, mlird's own is the faster.
  const bool is_same = opt->hello().mlir_version() == process->hello().mlir_version();
  if (const std::string path = is_same ? "" : ToolBeside(tool, main_->program()); !path.empty()) {
    beside = toolchains_.Beside(toolchain(), path);
    return beside.get();
  }
  if (MajorVersion(*opt) == MajorVersion(*process)) return own;
  return absl::FailedPreconditionError(absl::StrCat(
      "toolchain '", toolchain().name(), "' has no ", ToolName(tool),
      ", and mlird's own is of MLIR ", MajorVersion(*process), "; put an ", ToolName(tool),
      ", or a link to one, beside ", main_->program(), ", or use the toolchain 'default'"));
}

absl::StatusOr<Supervisor*> Compiler::SupervisorOf(const v1::Job& job) {
  if (ToolOfJob(job) != Tool::kOpt) return Companion(ToolOfJob(job));
  if (main_->is_default() || job.streams().stock() || !job.called_as().empty()) return main_.get();
  MLIRD_ASSIGN_OR_RETURN(const Supervisor::Process process, WorkerOf(*main_));
  const std::string opt = process->is_opt_tool() ? "" : OptBeside(main_->program());
  const bool is_for_opt =
      job.command().empty() || job.command(0) == opt || ToolOfProgram(job.command(0));
  if (opt.empty() || !is_for_opt) return main_.get();
  std::shared_ptr<Supervisor>& beside = beside_[Tool::kOpt];
  if (beside == nullptr) beside = toolchains_.Beside(toolchain(), opt);
  return beside.get();
}

absl::StatusOr<Supervisor::Process> Compiler::WorkerFor(const v1::Job& job) {
  MLIRD_ASSIGN_OR_RETURN(Supervisor* const supervisor, SupervisorOf(job));
  return WorkerOf(*supervisor);
}

absl::Status Compiler::Require(v1::Capability capability) {
  if (capability == v1::CAPABILITY_UNSPECIFIED) return absl::OkStatus();
  MLIRD_ASSIGN_OR_RETURN(const Supervisor::Process process, WorkerOf(*main_));
  if (main_->SupportFor(*process, capability) != Supervisor::Support::kNone)
    return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("toolchain '", toolchain().name(), "' cannot ",
                                                    CapabilityText(capability), ", because ",
                                                    process->hello().lack_reason()));
}

absl::StatusOr<Supervisor::Process> Compiler::Pin(const v1::Job& job, bool fresh) {
  MLIRD_ASSIGN_OR_RETURN(Supervisor* const supervisor, SupervisorOf(job));
  MLIRD_ASSIGN_OR_RETURN(Supervisor::Process process, WorkerOf(*supervisor));
  if (supervisor == main_.get()) pinned_ = process;
  // After a rebuild, a new process would be another compiler.
  if (!fresh || process->code()->IsOutdated()) return process;
  return supervisor->StartAnother(is_cancelled_);
}

}  // namespace mlird
