#include "lib/job/validate.h"

#include <climits>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"
#include "lib/job/back_end.h"
#include "lib/job/blobs.h"
#include "lib/job/command.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

constexpr size_t kMaxMachineBytes = 16 * kKiB;
constexpr int kMaxFiles = 100'000;
constexpr uint64_t kMaxCommandBytes = 16 * kMiB;

absl::Status PastLimit(absl::string_view what, absl::string_view asked, absl::string_view limit,
                       absl::string_view flag = "") {
  return absl::OutOfRangeError(absl::StrCat(what, " ", asked, ", and the server's limit is ", limit,
                                            flag.empty() ? "" : "; it is set by mlird-server ",
                                            flag));
}

int NumberOfFiles(const v1::Job& job) {
  return job.files_size() + job.unsent_folders_size() + job.absent_files_size();
}

absl::Status ValidateForm(const v1::Job& job) {
  if (job.command().empty()) {
    if (job.has_open()) return absl::InvalidArgumentError("a pipeline job is always sealed");
    return absl::OkStatus();
  }
  if (!job.reuse_before().empty()) {
    return absl::InvalidArgumentError("only a job with a pipeline can reuse the IR before a pass");
  }
  if (!job.pipeline().empty() || !job.flags().empty()) {
    return absl::InvalidArgumentError("a job has a pipeline or a command, not both");
  }
  if (job.has_open() && NumberOfFiles(job) + job.environment_size() > 0) {
    return absl::InvalidArgumentError("an open job reads its files itself, and is sent none");
  }
  return absl::OkStatus();
}

absl::Status ValidateEmit(const v1::Job& job) {
  if (!v1::Emit_IsValid(job.emit())) {
    return absl::InvalidArgumentError(absl::StrCat("there is no emit form ", job.emit()));
  }
  if (job.emit() != v1::EMIT_UNSPECIFIED && ToolOfJob(job) == Tool::kTranslate) {
    return absl::InvalidArgumentError(
        "--emit is not for mlir-translate, whose flag says what it makes");
  }
  if (job.emit() != v1::EMIT_UNSPECIFIED && ToolOfJob(job) == Tool::kRunner) {
    return absl::InvalidArgumentError("--emit is not for mlir-runner, which runs its input");
  }
  if (job.optimization_level() > 3) {
    return absl::InvalidArgumentError("the optimization level goes from 0 to 3");
  }
  if (job.cpu() == "native") {
    return absl::InvalidArgumentError(
        "the server cannot know the caller's CPU; name it, as mlird::ResolveNativeCpu() does");
  }
  if (job.emit() < v1::EMIT_LLVM) {
    if (!ChoosesMachine(job)) return absl::OkStatus();
    return absl::InvalidArgumentError(
        "--target, --cpu, --features and -O need --emit=llvm, bc, asm or obj");
  }
  const CommandLine line = CommandLineOf(job);
  if (line.Has("o"))
    return absl::InvalidArgumentError("with --emit, give -o to mlird, before the '--'");
  if (line.Has("split-input-file")) {
    return absl::InvalidArgumentError(
        "--emit=llvm, bc, asm and obj take one module, so not --split-input-file");
  }
  return absl::OkStatus();
}

absl::Status ValidateName(const std::string& name) {
  if (name.size() < PATH_MAX && !absl::StrContains(name, '\0')) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(Quoted(name), " cannot be the name of a file"));
}

absl::Status ValidateBlobs(const v1::Job& job, const Limits& limits) {
  const auto has_both = [](const v1::File& file) {
    return file.has_blob() && (file.is_folder() || !file.contents().empty());
  };
  if ((job.has_input_blob() && !job.input().empty()) ||
      std::ranges::any_of(job.files(), has_both)) {
    return absl::InvalidArgumentError("a file has contents or a blob, not both");
  }
  const std::vector<const v1::Blob*> blobs = BlobsOf(job);
  if (blobs.size() > kMaxBlobs) {
    return PastLimit("the number of large files is", absl::StrCat(blobs.size()),
                     absl::StrCat(kMaxBlobs));
  }
  uint64_t bytes = 0;
  for (const v1::Blob* blob : blobs) bytes += std::min(blob->size(), UINT64_MAX / kMaxBlobs);
  return CheckBlobBytes(bytes, limits);
}

absl::Status ValidateSize(const v1::Job& job, const std::vector<std::string>& arguments,
                          const Limits& limits) {
  if (job.ByteSizeLong() > limits.request_bytes) {
    return PastLimit("the request is", FormatSizePast(job.ByteSizeLong(), limits.request_bytes),
                     FormatSize(limits.request_bytes), "--max-request");
  }
  if (NumberOfFiles(job) > kMaxFiles) {
    return PastLimit("the number of files is", absl::StrCat(NumberOfFiles(job)),
                     absl::StrCat(kMaxFiles));
  }
  uint64_t command_bytes = 0;
  for (const std::string& word : arguments) command_bytes += word.size() + 1;
  if (command_bytes > kMaxCommandBytes) {
    return PastLimit("the command line is", FormatSizePast(command_bytes, kMaxCommandBytes),
                     FormatSize(kMaxCommandBytes));
  }
  const absl::Duration timeout = FromProto(job.timeout());
  if (timeout < absl::ZeroDuration()) {
    return absl::InvalidArgumentError("the time-out is negative");
  }
  if (timeout > limits.timeout) {
    return PastLimit("the job asks for a time-out of", absl::FormatDuration(timeout),
                     absl::FormatDuration(limits.timeout), "--timeout");
  }
  if (job.memory_limit_bytes() > limits.memory_bytes) {
    return PastLimit("the job asks for a memory limit of",
                     FormatSizePast(job.memory_limit_bytes(), limits.memory_bytes),
                     FormatSize(limits.memory_bytes), "--memory");
  }
  return absl::OkStatus();
}

}  // namespace

Limits LimitsOf(const v1::Job& job, Limits limits) {
  if (const absl::Duration timeout = FromProto(job.timeout()); timeout > absl::ZeroDuration()) {
    limits.timeout = std::min(limits.timeout, timeout);
  }
  if (job.memory_limit_bytes() != 0) {
    limits.memory_bytes = std::min(limits.memory_bytes, job.memory_limit_bytes());
  }
  return limits;
}

absl::Status CheckBlobBytes(uint64_t bytes, const Limits& limits) {
  if (bytes <= limits.blob_bytes) return absl::OkStatus();
  return PastLimit("the job's large files are", FormatSizePast(bytes, limits.blob_bytes),
                   FormatSize(limits.blob_bytes),
                   limits.blob_bytes == limits.request_bytes ? "--max-request" : "--max-files");
}

absl::Status ValidateJob(const v1::Job& job, const Limits& limits) {
  MLIRD_RETURN_IF_ERROR(ValidateForm(job));
  MLIRD_RETURN_IF_ERROR(ValidateBlobs(job, limits));
  const std::vector<std::string> arguments = StockArguments(job);
  MLIRD_RETURN_IF_ERROR(ValidateSize(job, arguments, limits));
  MLIRD_RETURN_IF_ERROR(ValidateEmit(job));
  for (const std::string& word : arguments) {
    if (absl::StrContains(word, '\0')) {
      return absl::InvalidArgumentError(absl::StrCat(Quoted(word), " holds a zero byte"));
    }
  }
  if (job.target().size() + job.cpu().size() + job.features().size() > kMaxMachineBytes) {
    return absl::InvalidArgumentError("--target, --cpu and --features are too long");
  }
  MLIRD_RETURN_IF_ERROR(ValidateName(job.input_name()));
  MLIRD_RETURN_IF_ERROR(ValidateName(job.called_as()));
  MLIRD_RETURN_IF_ERROR(ValidateName(job.working_directory()));
  for (const v1::File& file : job.files()) MLIRD_RETURN_IF_ERROR(ValidateName(file.name()));
  for (const auto* names : {&job.unsent_folders(), &job.absent_files()}) {
    for (const std::string& name : *names) MLIRD_RETURN_IF_ERROR(ValidateName(name));
  }
  for (const std::string& variable : job.environment()) {
    if (!absl::StrContains(variable, '=') || absl::StrContains(variable, '\0')) {
      return absl::InvalidArgumentError(absl::StrCat(Quoted(variable), " is not NAME=VALUE"));
    }
  }
  return absl::OkStatus();
}

}  // namespace mlird
