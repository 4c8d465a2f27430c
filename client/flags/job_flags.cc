#include "client/flags/job_flags.h"

#include "absl/strings/str_cat.h"
#include "client/api/job_files.h"
#include "client/render/exit_codes.h"
#include "client/render/output.h"
#include "lib/base/encoding.h"
#include "lib/base/files.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/job/named_paths.h"
#include "lib/wire/frames.h"

namespace mlird {
namespace {

absl::StatusOr<v1::Job> OrUsageError(absl::StatusOr<v1::Job> job) {
  if (job.ok()) return job;
  return AsUsageError(job.status());
}

// `arguments` with the words of each response file after its name.
std::vector<std::string> WithResponseFiles(std::vector<std::string> arguments,
                                           const std::filesystem::path& folder) {
  constexpr size_t kMaxWords = 100'000;  // A response file can name itself.
  for (size_t i = 0; i < std::min(arguments.size(), kMaxWords); ++i) {
    if (!arguments[i].starts_with('@')) continue;
    if (arguments[i].starts_with("@/dev/")) return {arguments[i].substr(1)};  // It reads only once.
    const std::vector<std::string> words =
        SplitResponseFile(ReadFile(folder / arguments[i].substr(1)).value_or(""));
    arguments.insert(arguments.end(), words.begin(), words.end());
  }
  return arguments;
}

// Such as a shell makes of <(...). In the server, that name would mean something else.
bool NamesOwnDescriptor(const std::vector<std::string>& arguments) {
  return std::ranges::any_of(FindNamedPaths(arguments), [](const NamedPath& named) {
    return named.path.starts_with("/dev/fd/") || named.path.starts_with("/proc/self/") ||
           named.path == "/dev/stdin";
  });
}

}  // namespace

void JobFlags::AddTo(Flags& flags) {
  AddFileAndPipelineTo(flags);
  settings_.AddTo(flags);
}

void JobFlags::AddWithoutToolchainTo(Flags& flags) {
  AddFileAndPipelineTo(flags);
  settings_.AddWithoutToolchainTo(flags);
}

void JobFlags::AddFileAndPipelineTo(Flags& flags) {
  flags.Text("FILE", "", &file_, "MLIR text or bytecode; - is standard input");
  flags.Text("-p,--pipeline,--pass-pipeline", "PIPELINE", &pipeline_,
             "The passes to run, or @FILE. The --mlir-* and --verify-* flags of mlir-opt, "
             "--allow-unregistered-dialect and --split-input-file can go with it");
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
  const std::vector<std::string> arguments =
      WithResponseFiles({command.begin() + 1, command.end()}, invocation.folder);
  bool open = !always_sealed && !NamesOwnDescriptor(arguments);
  if (open) {
    MLIRD_ASSIGN_OR_RETURN(open, invocation.client.AllowsOpenJobs());
  }
  MLIRD_ASSIGN_OR_RETURN(v1::Job job,
                         OrUsageError(open ? MakeOpenCommandJob(command, invocation.folder)
                                           : MakeSealedCommandJob(command, invocation.folder)));
  if (ReadsStandardInput(arguments)) {
    MLIRD_ASSIGN_OR_RETURN(*job.mutable_input(),
                           ReadAll(invocation.console.input, kMaxMessageBytes));
  }
  return job;
}

absl::StatusOr<v1::Job> JobFlags::MakeJob(const Invocation& invocation, bool always_sealed) const {
  MLIRD_ASSIGN_OR_RETURN(v1::Job job, invocation.stock_command
                                          ? FromCommand(invocation, always_sealed)
                                          : FromPipeline(invocation));
  MLIRD_RETURN_IF_ERROR(settings_.ApplyTo(job, invocation.folder));
  return job;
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
  if (!unnamed.ok()) return AsUsageError(unnamed.status());
  if (!unnamed->empty()) {
    invocation.console.PrintToError(
        absl::StrCat("mlird: warning: the job wrote '", OneLine(unnamed->front()), "'",
                     unnamed->size() > 1 ? " and more" : "",
                     ", which you did not name as an output; only --json shows it\n"));
  }
  return absl::OkStatus();
}

}  // namespace mlird
