#include "mlird/jobs.h"

#include <unistd.h>

#include <filesystem>
#include <set>

#include "absl/strings/str_cat.h"
#include "client/api/caller_process.h"
#include "client/api/job_files.h"
#include "lib/base/files.h"
#include "lib/base/status_macros.h"
#include "lib/job/named_paths.h"
#include "lib/job/plugins.h"
#include "lib/wire/fields.h"
#include "lib/wire/frames.h"

namespace mlird {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxSentFiles = 100'000;

// Adds files to a job, each once, and no more than one message can hold.
class Attacher {
 public:
  Attacher(v1::Job& job, fs::path folder)
      : job_(job), folder_(std::move(folder)), bytes_(job.ByteSizeLong()) {
    for (const v1::File& file : job.files()) names_.insert(file.name());
  }

  absl::Status Attach(const std::string& path) {
    std::error_code error;
    if (!fs::is_directory(folder_ / path, error)) return Add(path, /*is_folder=*/false);
    MLIRD_RETURN_IF_ERROR(Add(path, /*is_folder=*/true));
    for (fs::recursive_directory_iterator entry(folder_ / path, error), end; !error && entry != end;
         entry.increment(error)) {
      std::error_code dangling;
      const bool is_folder = entry->is_directory(dangling);
      if (is_folder || entry->is_regular_file(dangling)) {
        MLIRD_RETURN_IF_ERROR(
            Add(path / entry->path().lexically_relative(folder_ / path), is_folder));
      }
    }
    if (error) return absl::ErrnoToStatus(error.value(), absl::StrCat("cannot read '", path, "'"));
    return absl::OkStatus();
  }

  // Those that do not exist are left for the tool to complain of.
  absl::Status AttachNamed(const std::vector<std::string>& arguments) {
    absl::Status status;
    const auto read = [&](const std::string& name) -> std::optional<std::string> {
      if (!IsFile(name, /*or_pipe=*/true)) return std::nullopt;
      status.Update(Add(name, /*is_folder=*/false));
      if (!status.ok()) return std::nullopt;
      return std::ranges::find(job_.files(), name, &v1::File::name)->contents();
    };
    for (const NamedPath& named : FindNamedPaths(ParseCommandLine(arguments, read))) {
      std::error_code error;
      const bool is_input_folder = named.MayBeFolder() && !named.MayBeWritten() &&
                                   fs::is_directory(folder_ / named.path, error);
      if (named.MayBeRead() && !named.IsPlugin() && named.path != "-" &&
          !names_.contains(named.path) &&
          (IsFile(named.path, /*or_pipe=*/named.option.empty()) || is_input_folder)) {
        MLIRD_RETURN_IF_ERROR(Attach(named.path));
      }
    }
    return status;
  }

 private:
  bool IsFile(const std::string& path, bool or_pipe) const {
    std::error_code error;
    const fs::file_status status = fs::status(folder_ / path, error);
    return fs::is_regular_file(status) || (or_pipe && fs::is_fifo(status));
  }

  absl::Status Add(const std::string& path, bool is_folder) {
    if (!names_.insert(path).second) return absl::OkStatus();
    if (names_.size() > kMaxSentFiles) {
      return absl::OutOfRangeError(absl::StrCat("with '", path, "', the job is past the limit of ",
                                                kMaxSentFiles, " files"));
    }
    v1::File& file = *job_.add_files();
    file.set_name(path);
    file.set_is_folder(is_folder);
    if (is_folder) return absl::OkStatus();
    MLIRD_ASSIGN_OR_RETURN(
        *file.mutable_contents(),
        ReadFile(folder_ / path, kMaxMessageBytes - std::min(bytes_, kMaxMessageBytes)));
    bytes_ += file.contents().size();
    return absl::OkStatus();
  }

  v1::Job& job_;
  const fs::path folder_;
  uint64_t bytes_;
  std::set<std::string> names_;
};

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
  return ReadPipelineJob(path, pipeline, flags, folder, STDIN_FILENO);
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
  MLIRD_ASSIGN_OR_RETURN(*job.mutable_input(),
                         path == "-" ? ReadAll(input, kMaxMessageBytes)
                                     : ReadFile(fs::path(folder) / path, kMaxMessageBytes));
  std::vector<std::string> arguments = flags;
  arguments.push_back("--pass-pipeline=" + pipeline);
  MLIRD_RETURN_IF_ERROR(Attacher(job, folder).AttachNamed(arguments));
  return job;
}

absl::StatusOr<v1::Job> MakeSealedCommandJob(const std::vector<std::string>& command,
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
  return Attacher(job, folder).Attach(path);
}

}  // namespace mlird
