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

absl::StatusOr<Supervisor::Process> Compiler::WorkerFor(Tool tool) {
  if (tool == Tool::kOpt && pinned_ != nullptr && !pinned_->IsDead()) return pinned_;
  return SupervisorOf(tool).Current(is_cancelled_);
}

absl::StatusOr<Supervisor::Process> Compiler::WorkerFor(const v1::Job& job) {
  MLIRD_ASSIGN_OR_RETURN(Supervisor::Process process, WorkerFor(ToolOfJob(job)));
  if (ToolOfJob(job) == Tool::kOpt || opt_->is_default()) return process;
  MLIRD_ASSIGN_OR_RETURN(const Supervisor::Process opt, WorkerFor(Tool::kOpt));
  if (MajorVersion(*opt) == MajorVersion(*process)) return process;
  return absl::FailedPreconditionError(absl::StrCat(
      "toolchain '", toolchain().name(), "' has no mlir-translate, and mlird's own is of MLIR ",
      MajorVersion(*process), "; for that one, use the toolchain 'default'"));
}

absl::Status Compiler::Require(v1::Capability capability) {
  if (capability == v1::CAPABILITY_UNSPECIFIED) return absl::OkStatus();
  MLIRD_ASSIGN_OR_RETURN(const Supervisor::Process process, WorkerFor(Tool::kOpt));
  if (process->Has(capability)) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("toolchain '", toolchain().name(), "' cannot ",
                                                    CapabilityText(capability), ", because ",
                                                    process->hello().lack_reason()));
}

absl::StatusOr<Supervisor::Process> Compiler::Pin(const v1::Job& job, bool fresh) {
  MLIRD_ASSIGN_OR_RETURN(Supervisor::Process process, WorkerFor(job));
  if (ToolOfJob(job) == Tool::kOpt) pinned_ = process;
  // After a rebuild, a new process would be another compiler.
  if (!fresh || process->code()->IsOutdated()) return process;
  return SupervisorOf(ToolOfJob(job)).StartAnother(is_cancelled_);
}

}  // namespace mlird
