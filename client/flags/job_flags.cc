#include "client/flags/job_flags.h"

#include <sys/stat.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "client/api/job_files.h"
#include "client/render/exit_codes.h"
#include "client/render/output.h"
#include "lib/base/descriptor.h"
#include "lib/base/encoding.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/job/command.h"
#include "lib/job/named_paths.h"
#include "lib/wire/frames.h"

namespace mlird {
namespace {

absl::StatusOr<v1::Job> OrUsageError(absl::StatusOr<v1::Job> job) {
  if (job.ok()) return job;
  return AsUsageError(job.status());
}

// Such as a shell makes of <(...). In the server, that name would mean something else.
bool IsOwnDescriptor(const std::string& path) {
  return path.starts_with("/dev/fd/") || path.starts_with("/proc/self/") || path == "/dev/stdin";
}

bool IsNullDevice(int fd) {
  struct stat own = {};
  struct stat null = {};
  return fstat(fd, &own) != 0 ||
         (S_ISCHR(own.st_mode) && stat("/dev/null", &null) == 0 && own.st_rdev == null.st_rdev);
}

// Lets the compiler read the job's command line. It is sent no file, so it ends as soon as it turns
// to its input.
absl::StatusOr<bool> AskIfItReadsInput(const v1::Job& job, Client& client) {
  const CommandLine line = CommandLineOf(job, job.working_directory());
  v1::Job question;
  question.add_command(job.command(0));
  question.mutable_command()->Add(line.words.begin(), line.words.end());
  question.set_toolchain(job.toolchain());
  question.set_called_as(job.called_as());
  question.set_working_directory(job.working_directory());
  question.add_unsent_folders("/");
  question.mutable_streams()->set_input_withheld(true);
  MLIRD_ASSIGN_OR_RETURN(const v1::JobResult result, client.Compile(question));
  return result.needs_input() && result.missing_files().empty();
}

// Flang's front ends look for their intrinsic modules beside themselves, which a seal would hide.
bool ReadsItsInstallation(const std::string& program) {
  const std::string name = std::filesystem::path(program).filename();
  return name.starts_with("flang") || name.starts_with("bbc");
}

}  // namespace

void JobFlags::AddTo(Flags& flags) {
  AddFileTo(flags);
  flags.Text("-p,--pipeline,--pass-pipeline", "PIPELINE", &pipeline_,
             "The passes to run, or @FILE. The --mlir-* and --verify-* flags of mlir-opt, "
             "--allow-unregistered-dialect and --split-input-file can go with it");
  settings_.AddTo(flags);
}

void JobFlags::AddFileAndLimitsTo(Flags& flags) {
  AddFileTo(flags);
  settings_.AddWithoutToolchainTo(flags);
}

void JobFlags::AddFileTo(Flags& flags) {
  flags.Text("FILE", "", &file_, "MLIR text or bytecode; - is standard input");
}

absl::StatusOr<v1::Job> JobFlags::FromPipeline(const Invocation& invocation) const {
  if (file_.empty()) {
    return absl::InvalidArgumentError(
        "no job is given; write 'FILE -p PIPELINE', or a stock command such as '-- mlir-opt FILE "
        "--cse'");
  }
  MLIRD_ASSIGN_OR_RETURN(const std::string pipeline,
                         ReadPipelineArgument(pipeline_.value_or("any()"), invocation));
  return OrUsageError(ReadPipelineJob(file_, pipeline, invocation.stock_flags, invocation.folder,
                                      invocation.console.input));
}

absl::StatusOr<v1::Job> JobFlags::FromCommand(const Invocation& invocation,
                                              bool always_sealed) const {
  const std::vector<std::string>& command = *invocation.stock_command;
  if (command.empty() || !file_.empty() || pipeline_ || !invocation.stock_flags.empty()) {
    return absl::InvalidArgumentError(
        "a job is either 'FILE -p PIPELINE' or a whole stock command after '--', such as '-- "
        "mlir-opt FILE --cse'");
  }
  MLIRD_ASSIGN_OR_RETURN(v1::Job job, OrUsageError(MakeOpenCommandJob(command, invocation.folder)));
  const CommandLine line = CommandLineOf(job, job.working_directory());
  bool open = (!always_sealed || ReadsItsInstallation(command[0])) &&
              std::ranges::none_of(line.response_files, IsOwnDescriptor) &&
              std::ranges::none_of(FindNamedPaths(line), IsOwnDescriptor, &NamedPath::path);
  if (open) {
    MLIRD_ASSIGN_OR_RETURN(open, invocation.client.AllowsOpenJobs());
  }
  if (!open) {
    MLIRD_ASSIGN_OR_RETURN(job, OrUsageError(ReadCommandJob(command, invocation.folder)));
  }
  const std::optional<bool> reads_input = ReadsStandardInput(open ? line : CommandLineOf(job));
  if (!reads_input && !IsNullDevice(invocation.console.input)) {
    job.mutable_streams()->set_input_withheld(true);
  } else if (reads_input.value_or(false)) {
    MLIRD_ASSIGN_OR_RETURN(*job.mutable_input(),
                           ReadAll(invocation.console.input, kMaxMessageBytes));
  }
  return job;
}

absl::StatusOr<v1::Job> JobFlags::MakeJob(const Invocation& invocation, bool always_sealed) const {
  MLIRD_ASSIGN_OR_RETURN(v1::Job job, ReadJob(invocation, always_sealed));
  MLIRD_RETURN_IF_ERROR(CompleteJob(job, invocation));
  return job;
}

absl::StatusOr<v1::Job> JobFlags::ReadJob(const Invocation& invocation, bool always_sealed) const {
  MLIRD_ASSIGN_OR_RETURN(v1::Job job, invocation.stock_command
                                          ? FromCommand(invocation, always_sealed)
                                          : FromPipeline(invocation));
  MLIRD_RETURN_IF_ERROR(settings_.ApplyTo(job, invocation.folder));
  return job;
}

absl::Status CompleteJob(v1::Job& job, const Invocation& invocation) {
  const int input = invocation.console.input;
  if (!job.unsent_folders().empty()) {
    const auto send = [&](const v1::Job& sent) { return invocation.client.Compile(sent); };
    return SendUntilComplete(job, invocation.folder, input, send).status();
  }
  if (!job.streams().input_withheld()) return absl::OkStatus();
  MLIRD_ASSIGN_OR_RETURN(const bool reads_input, AskIfItReadsInput(job, invocation.client));
  // Otherwise it stays withheld, so that a job which wants it after all does not take it for empty.
  if (reads_input) {
    job.clear_streams();
    MLIRD_ASSIGN_OR_RETURN(*job.mutable_input(), ReadAll(input, kMaxMessageBytes));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadPipelineArgument(const std::string& argument,
                                                 const Invocation& invocation) {
  if (!argument.starts_with('@')) return argument;
  absl::StatusOr<std::string> text =
      ReadTextFile(invocation.folder / argument.substr(1), 16 * kMiB);
  if (!text.ok()) return AsUsageError(text.status());
  return text;
}

absl::Status KeepReturnedFiles(const v1::Job& job, const v1::JobResult& result,
                               const Invocation& invocation) {
  const absl::StatusOr<std::vector<std::string>> unnamed =
      WriteReturnedFiles(job, result, invocation.folder);
  if (!unnamed.ok()) return AsWriteError(unnamed.status());
  if (!unnamed->empty()) {
    invocation.console.PrintToError(
        absl::StrCat("mlird: warning: the job wrote '", OneLine(unnamed->front()), "'",
                     unnamed->size() > 1 ? " and more" : "",
                     ", which you did not name as an output; only --json shows it\n"));
  }
  return absl::OkStatus();
}

}  // namespace mlird
