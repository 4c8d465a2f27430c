#include "client/flags/job_settings.h"

#include "absl/strings/match.h"
#include "client/api/attacher.h"
#include "client/api/caller_process.h"
#include "client/api/job_files.h"
#include "client/render/exit_codes.h"
#include "lib/base/process.h"
#include "lib/base/status_macros.h"
#include "lib/job/command.h"
#include "lib/wire/fields.h"

namespace mlird {

void JobSettings::AddTo(Flags& flags) {
  AddWithoutToolchainTo(flags);
  flags.Text("--toolchain", "NAME", &toolchain_,
             "The compiler to use, by its name or its path (default: MLIRD_TOOLCHAIN)");
}

void JobSettings::AddWithoutToolchainTo(Flags& flags) {
  flags.List("--send", "PATH", &sent_, "Also send this file or folder with a job");
  flags.List("--send-env", "NAME", &variables_,
             "Also send this environment variable, and what the job reads of a path in it");
  flags.Duration("--timeout", &timeout_, "Stop a job after this long, such as 2s");
  flags.Size("--memory", &memory_, "Stop a job at this much memory, such as 512M");
  flags.Switch("--no-cache", &no_cache_, "Never answer with a stored result");
}

absl::Status JobSettings::ApplyTo(v1::Job& job, const std::string& folder) const {
  for (const std::string& path : sent_) {
    if (!job.has_open()) MLIRD_RETURN_IF_ERROR(AsUsageError(Attacher(job, folder).Attach(path)));
  }
  MLIRD_RETURN_IF_ERROR(AsUsageError(SendVariables(variables_, job, folder)));
  if (timeout_ != absl::ZeroDuration()) *job.mutable_timeout() = ToProto(timeout_);
  job.set_memory_limit_bytes(memory_);
  job.set_no_cache(no_cache_);
  job.set_toolchain(ToolchainField(toolchain_.value_or(GetEnvironment("MLIRD_TOOLCHAIN"))));
  // A command that names a toolchain means that one, whatever the variable says.
  if (!toolchain_ && !job.toolchain().empty() && !job.command().empty() &&
      (!ToolOfProgram(job.command(0)) ||
       (ToolOfJob(job) == Tool::kOpt && absl::StrContains(job.command(0), '/')))) {
    job.set_called_as(job.command(0));
  }
  return absl::OkStatus();
}

}  // namespace mlird
