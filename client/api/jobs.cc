#include "mlird/jobs.h"

#include <unistd.h>

#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/api/attacher.h"
#include "client/api/blobs.h"
#include "client/api/caller_process.h"
#include "client/api/job_files.h"
#include "lib/base/files.h"
#include "lib/base/process.h"
#include "lib/base/status_macros.h"
#include "lib/job/limits.h"
#include "lib/job/missed.h"
#include "lib/job/plugins.h"
#include "lib/wire/fields.h"
#include "lib/wire/frames.h"

namespace mlird {
namespace {

namespace fs = std::filesystem;

// Each time, the job runs from its start. One that goes on asking gets its folders whole.
constexpr int kRoundsFileByFile = 12;
constexpr int kMaxRounds = 200;

// A program that makes a job may keep it, or look into it, after its files have changed.
absl::Status ReadBlobsThatFit(v1::Job& job) {
  uint64_t bytes = job.ByteSizeLong();
  for (const v1::Blob* blob : BlobsOf(job)) bytes += blob->size();
  return bytes <= Limits().request_bytes ? ReadBlobs(job) : absl::OkStatus();
}

// A folder that is too large stays out, and the result says that the job missed it.
absl::StatusOr<v1::Job> WithWholeFolders(absl::StatusOr<v1::Job> job, const std::string& folder) {
  if (!job.ok()) return job;
  Attacher(*job, folder).AttachUnsentFolders();
  job->clear_unsent_folders();
  MLIRD_RETURN_IF_ERROR(ReadBlobsThatFit(*job));
  return job;
}

absl::StatusOr<v1::Job> MakeCommandJob(const std::vector<std::string>& command,
                                       const std::string& folder) {
  if (command.empty()) return absl::InvalidArgumentError("the command is empty");
  v1::Job job;
  job.mutable_command()->Add(command.begin(), command.end());
  std::error_code error;
  job.set_working_directory(folder.empty() ? fs::current_path(error)
                                           : fs::canonical(folder, error));
  return job;
}

}  // namespace

absl::StatusOr<v1::Job> MakePipelineJob(const std::string& path, const std::string& pipeline,
                                        const std::vector<std::string>& flags,
                                        const std::string& folder) {
  return WithWholeFolders(ReadPipelineJob(path, pipeline, flags, folder, STDIN_FILENO), folder);
}

absl::StatusOr<v1::Job> ReadPipelineJob(const std::string& path, const std::string& pipeline,
                                        const std::vector<std::string>& flags,
                                        const std::string& folder, int input) {
  v1::Job job;
  job.set_input_name(ValidUtf8(path));
  job.set_pipeline(ValidUtf8(pipeline));
  for (std::string flag : flags) {
    // The server loads a plugin itself, and is in another folder.
    if (const size_t equals = flag.find('='); IsPluginFlag(flag) && equals != std::string::npos) {
      std::error_code error;
      flag.replace(equals + 1, std::string::npos,
                   fs::absolute(fs::path(folder) / flag.substr(equals + 1), error));
    }
    job.add_flags(ValidUtf8(flag));
  }
  if (const auto blob = path == "-" ? std::nullopt : BlobAt(fs::path(folder) / path)) {
    *job.mutable_input_blob() = *blob;
  } else {
    MLIRD_ASSIGN_OR_RETURN(*job.mutable_input(),
                           path == "-" ? ReadAll(input, kMaxMessageBytes)
                                       : ReadFile(fs::path(folder) / path, kMaxMessageBytes));
  }
  std::vector<std::string> arguments = flags;
  arguments.push_back("--pass-pipeline=" + pipeline);
  MLIRD_RETURN_IF_ERROR(Attacher(job, folder).AttachNamed(arguments));
  return job;
}

absl::StatusOr<v1::Job> MakeSealedCommandJob(const std::vector<std::string>& command,
                                             const std::string& folder) {
  return WithWholeFolders(ReadCommandJob(command, folder), folder);
}

absl::StatusOr<v1::Job> ReadCommandJob(const std::vector<std::string>& command,
                                       const std::string& folder) {
  MLIRD_ASSIGN_OR_RETURN(v1::Job job, MakeCommandJob(command, folder));
  MLIRD_RETURN_IF_ERROR(Attacher(job, folder).AttachNamed({command.begin() + 1, command.end()}));
  return job;
}

absl::StatusOr<v1::Job> MakeOpenCommandJob(const std::vector<std::string>& command,
                                           const std::string& folder) {
  MLIRD_ASSIGN_OR_RETURN(v1::Job job, MakeCommandJob(command, folder));
  if (job.working_directory().empty()) return absl::NotFoundError("cannot tell the current folder");
  *job.mutable_open() = DescribeThisProcess();
  return job;
}

absl::Status AttachFile(const std::string& path, v1::Job& job, const std::string& folder) {
  MLIRD_RETURN_IF_ERROR(Attacher(job, folder).Attach(path));
  return ReadBlobsThatFit(job);
}

absl::Status SendVariables(std::vector<std::string> names, v1::Job& job,
                           const std::string& folder) {
  names.push_back(GetEnvironment("MLIRD_SEND_ENV"));
  for (const std::string& list : names) {
    for (const absl::string_view name :
         absl::StrSplit(list, absl::ByAnyChar(", "), absl::SkipEmpty())) {
      if (absl::StrContains(name, '=')) {
        return absl::InvalidArgumentError(absl::StrCat(
            "'", name,
            "' is not the name of a variable; set the variable, and give only its name"));
      }
      if (!job.has_open())
        MLIRD_RETURN_IF_ERROR(Attacher(job, folder).AttachVariable(std::string(name)));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::JobResult> SendUntilComplete(
    v1::Job& job, const std::string& folder, int input,
    absl::FunctionRef<absl::StatusOr<v1::JobResult>(const v1::Job&)> send) {
  for (int round = 1; round <= kMaxRounds; ++round) {
    MLIRD_ASSIGN_OR_RETURN(v1::JobResult result, send(job));
    if (result.needs_input() && result.missing_files().empty()) {
      if (!job.streams().input_withheld()) break;
      job.mutable_streams()->set_input_withheld(false);
      MLIRD_ASSIGN_OR_RETURN(*job.mutable_input(), ReadAll(input, kMaxMessageBytes));
      continue;
    }
    if (!result.missing_files().empty()) {
      Attacher attacher(job, folder);
      MLIRD_ASSIGN_OR_RETURN(const bool has_more, attacher.Supply(result));
      if (has_more && round == kRoundsFileByFile) attacher.AttachUnsentFolders();
      if (has_more) continue;
    }
    std::vector<v1::Diagnostic> warnings = WarningsOfMissed(result, folder);
    if (!warnings.empty() && result.cached() && !job.no_cache()) {
      job.set_no_cache(true);
      continue;
    }
    if (job.streams().stock()) return result;
    for (v1::Diagnostic& warning : warnings) *result.add_diagnostics() = std::move(warning);
    return result;
  }
  return absl::ResourceExhaustedError(
      "the job keeps asking for more files; send those that it needs with --send");
}

}  // namespace mlird
