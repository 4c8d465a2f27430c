#include "server/crashes/report/case.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/base/encoding.h"
#include "lib/base/files.h"
#include "lib/base/status_macros.h"
#include "lib/job/back_end.h"
#include "lib/job/blobs.h"
#include "lib/job/named_paths.h"
#include "lib/job/plugins.h"
#include "lib/wire/fields.h"
#include "mlird/internal/replay.pb.h"
#include "server/crashes/report/inner_case.h"
#include "server/scheduler/front_end.h"

namespace mlird {
namespace {

namespace fs = std::filesystem;

// What a job read, by the names that it used. "-" is its standard input.
class JobFiles {
 public:
  JobFiles(const v1::Job& job, const JobRun& run)
      : is_open_(job.has_open()), bytes_left_(run.exit.limits.request_bytes) {
    for (const v1::File& file : job.files()) files_[file.name()] = file;
    if (!is_open_ || !job.input().empty()) Put(InputFileName(job), job.input());
    if (job.has_input_blob()) *Put(InputFileName(job), "").mutable_blob() = job.input_blob();
    for (const google::protobuf::Any& extension : run.extensions) {
      if (internal::InputCopy copy; extension.UnpackTo(&copy)) Put(copy.name(), copy.contents());
    }
    folder_ = job.working_directory();
    if (folder_.empty() && is_open_ && run.exit.record) folder_ = run.exit.record->folder.Get();
  }

  const std::string& folder() const { return folder_; }

  // Null if there is no such file.
  const std::string* Find(const std::string& name) {
    if (!files_.contains(name) && name != "-") ReadFromDisk(name);
    const auto found = files_.find(name);
    return found == files_.end() || found->second.is_folder() ? nullptr : &found->second.contents();
  }

  // Nothing if Find() has given the file's contents.
  std::optional<v1::Blob> BlobOf(const std::string& name) {
    const v1::File& file = files_.at(name);
    return file.has_blob() ? std::optional(file.blob()) : std::nullopt;
  }

  void Forget(const std::string& name) { files_.erase(name); }

  std::vector<v1::File> Take() {
    std::vector<v1::File> files;
    for (auto& [name, file] : files_) {
      if (name != "-") files.push_back(std::move(file));
    }
    return files;
  }

 private:
  v1::File& Put(const std::string& name, std::string contents) {
    v1::File& file = files_[name] = {};
    file.set_name(name);
    file.set_contents(std::move(contents));
    return file;
  }

  // Empty for all but an open job, whose caller is the server's own user. The names of descriptors
  // would mean the server's.
  fs::path OnDisk(const std::string& name) const {
    const fs::path path = (fs::path(folder_) / name).lexically_normal();
    const bool is_descriptor =
        path.native().starts_with("/proc/") ||
        (path.native().starts_with("/dev/") && !path.native().starts_with("/dev/shm/"));
    return is_open_ && path.is_absolute() && !is_descriptor ? fs::path(folder_) / name : "";
  }

  void ReadFromDisk(const std::string& name) {
    std::error_code error;
    if (!fs::is_regular_file(OnDisk(name), error)) return;
    if (const std::optional<v1::Blob> blob = BlobAt(OnDisk(name))) {
      *Put(name, "").mutable_blob() = *blob;
      return;
    }
    absl::StatusOr<std::string> contents = ReadFile(OnDisk(name), bytes_left_);
    if (!contents.ok()) return;
    bytes_left_ -= contents->size();
    Put(name, *std::move(contents));
  }

  const bool is_open_;
  uint64_t bytes_left_;
  std::string folder_;
  std::map<std::string, v1::File> files_;
};

// By the toolchain's own table of flags. Without one, the input is the last word that names a file.
CommandLine ParseRun(const JobRun& run, const internal::WorkerHello& hello, JobFiles& files) {
  const std::vector<std::string> words(run.arguments.begin() + 1, run.arguments.end());
  const auto read = [&](const std::string& name) {
    const std::string* text = files.Find(name);
    return text == nullptr ? std::nullopt : std::optional(*text);
  };
  const bool has_table = !hello.value_flags().empty() && run.plugins.empty();
  const CommandLine plain = ParseCommandLine(words, read);
  std::string input = "-";
  for (const std::string& word : plain.positionals) {
    if (!has_table && files.Find(word) != nullptr) input = word;
  }
  input = plain.sure_positional.value_or(input);
  return ParseCommandLine(words, read, [&](absl::string_view name, const std::string& next) {
    if (!has_table) return next != input && !next.starts_with('-');
    return std::ranges::count(hello.value_flags(), name) > 0;
  });
}

// Sorts `line` into the case's input name, pipeline and flags.
void ReadCommandLine(const CommandLine& line, Case& failing) {
  failing.input_name = line.positionals.empty() ? "-" : line.positionals.back();
  for (const std::string& flag : line.flags) {
    const NamedPath named = {.option = std::string(FlagName(flag))};
    if (named.option == "pass-pipeline" || named.option == "p") {
      failing.pipeline = std::string(FlagValue(flag));
    } else if (named.option != "mlir-pass-pipeline-local-reproducer" &&
               (named.MayBeRead() || !named.MayBeWritten())) {
      failing.flags.push_back(flag);
    }
  }
}

// Runs the case with a probe that sends one message and stops.
template <typename Answer>
absl::StatusOr<Answer> Ask(JobRunner& runner, const Case& failing,
                           const internal::ReplayRequest& request) {
  RunOptions options;
  options.probes.emplace_back().PackFrom(request);
  MLIRD_ASSIGN_OR_RETURN(const JobRun run, runner.Run(ToJob(failing), options));
  Answer answer;
  for (const google::protobuf::Any& extension : run.extensions) extension.UnpackTo(&answer);
  return answer;
}

// Only the compiler knows which flags are passes, and how it nests them.
absl::Status SpellPipeline(JobRunner& runner, Case& failing) {
  if (failing.tool != Tool::kOpt || !failing.pipeline.empty() || failing.flags.empty() ||
      HasFlag(failing, "run-reproducer") || HasFlag(failing, "no-implicit-module")) {
    return absl::OkStatus();
  }
  internal::ReplayRequest request;
  request.set_spell_pipeline(true);
  const Case empty = {.flags = failing.flags,
                      .input = "module {}",
                      .files = failing.files,
                      .settings = failing.settings};
  MLIRD_ASSIGN_OR_RETURN(const auto spelled,
                         Ask<internal::SpelledPipeline>(runner, empty, request));
  if (spelled.flags().empty()) return absl::OkStatus();
  failing.pipeline = spelled.pipeline();
  // Only flags that the job had, whatever its child says.
  std::ranges::copy_if(
      failing.flags, std::back_inserter(failing.pass_flags),
      [&](const std::string& flag) { return std::ranges::count(spelled.flags(), flag) > 0; });
  std::erase_if(failing.flags, [&](const std::string& flag) {
    return std::ranges::count(spelled.flags(), flag) > 0;
  });
  return absl::OkStatus();
}

// Makes the command work from any folder.
void NamePlugins(const JobRunner& runner, Case& failing) {
  if (runner.caller().is_owner) {
    for (std::string& flag : failing.flags) {
      const size_t value = flag.find('=') + 1;
      if (!IsPluginFlag(flag) || !absl::StrContains(flag, '/')) continue;
      const fs::path folder = failing.settings.working_directory();
      flag.replace(value, std::string::npos, (folder / flag.substr(value)).lexically_normal());
    }
    return;
  }
  std::ranges::move(PluginFlags(runner.toolchain()), std::back_inserter(failing.flags));
}

// For the job of a compiler that is no *-opt. Nothing where its own command has to do.
absl::StatusOr<std::optional<Case>> CaseForOpt(JobRunner& runner, v1::Job job, const JobRun& run,
                                               Case blank, JobFiles& files) {
  const std::string compiler = std::exchange(blank.program, OptBeside(blank.program));
  std::optional<Case> inner;
  if (run.was_probed && run.result.outcome() != v1::OUTCOME_OK && !blank.program.empty() &&
      !job.command().empty()) {
    job.set_command(0, compiler);
    job.clear_streams();
    job.set_working_directory(files.folder());
    if (const std::string* input = files.Find("-")) job.set_input(*input);
    MLIRD_ASSIGN_OR_RETURN(inner, TakeInnerCase(runner, job, run, blank));
  }
  if (inner || !IsFlang(compiler)) return inner;
  return absl::NotFoundError(
      "flang failed outside the passes that mlird can see, so only its own command reproduces "
      "that");
}

}  // namespace

std::string ProgramOf(JobRunner& runner, const v1::Job& job) {
  const absl::StatusOr<Supervisor*> supervisor = runner.compiler().SupervisorOf(job);
  return supervisor.ok() ? (*supervisor)->toolchain().program() : "";
}

absl::StatusOr<Case> MakeCase(JobRunner& runner, const v1::Job& job, const JobRun& run) {
  JobFiles files(job, run);
  Case failing = {.tool = ToolOfJob(job),
                  .keeps_output = run.result.crash().kind() == v1::CRASH_KIND_OUTPUT_LIMIT};
  failing.program = ProgramOf(runner, job);
  v1::Job& settings = failing.settings;
  *settings.mutable_timeout() = job.timeout();
  settings.set_memory_limit_bytes(job.memory_limit_bytes());
  settings.set_toolchain(runner.toolchain().name());
  settings.set_working_directory(files.folder());
  *settings.mutable_environment() = job.environment();
  MLIRD_ASSIGN_OR_RETURN(const Supervisor::Process worker, runner.compiler().WorkerFor(job));
  if (!worker->is_opt_tool() && failing.tool == Tool::kOpt) {
    MLIRD_ASSIGN_OR_RETURN(std::optional<Case> inner, CaseForOpt(runner, job, run, failing, files));
    if (inner) return *std::move(inner);
  }
  const CommandLine line = ParseRun(run, worker->hello(), files);
  for (const std::string& name : line.response_files) files.Forget(name);
  ReadCommandLine(line, failing);
  const std::string* input = files.Find(failing.input_name);
  if (input == nullptr) {
    return absl::NotFoundError(
        "the input cannot be read a second time; run the job on a file that stays");
  }
  failing.input = ToUtf8(*input).value_or(*input);  // The stock tools take nothing else.
  failing.input_blob = files.BlobOf(failing.input_name);
  for (const NamedPath& named : FindNamedPaths(line)) {
    if (!named.MayBeRead() || files.Find(named.path) != nullptr) continue;
    const std::string folder = PathInJob(files.folder(), named.path);
    for (const std::string& name : run.read_files) {
      if (folder != "/" && PathBelow(folder, PathInJob(files.folder(), name))) files.Find(name);
    }
  }
  files.Forget(failing.input_name);
  failing.files = files.Take();

  const v1::Stage stage = run.result.crash().stage();
  if (job.emit() >= v1::EMIT_LLVM &&
      (stage == v1::STAGE_TRANSLATE || stage == v1::STAGE_UNSPECIFIED)) {
    CopyBackEnd(run.back_end, settings);
  }
  // One from a response file, or in what the child said, was never loaded for this caller.
  if (!runner.caller().is_owner) std::erase_if(failing.flags, IsPluginFlag);
  if (failing.tool == Tool::kOpt) NamePlugins(runner, failing);
  MLIRD_RETURN_IF_ERROR(SpellPipeline(runner, failing));
  if (failing.pipeline == "any()" || failing.pipeline == "builtin.module()") failing.pipeline = "";
  return failing;
}

v1::Job ToPipelineJob(Case failing) {
  v1::Job job = std::move(failing.settings);
  job.set_input(std::move(failing.input));
  if (failing.input_blob) *job.mutable_input_blob() = *failing.input_blob;
  job.set_input_name(ValidUtf8(failing.input_name));
  job.set_pipeline(failing.pipeline.empty() ? "any()" : ValidUtf8(failing.pipeline));
  for (const std::string& flag : failing.flags) job.add_flags(ValidUtf8(flag));
  for (v1::File& file : failing.files) *job.add_files() = std::move(file);
  return job;
}

v1::Job ToJob(const Case& failing) {
  v1::Job job = failing.settings;
  job.set_no_cache(true);
  const bool has_own_name = failing.tool == Tool::kOpt && !failing.program.empty();
  job.add_command(has_own_name ? failing.program : ToolName(failing.tool));
  job.add_command(failing.input_name);
  for (const std::string& flag : failing.flags) job.add_command(flag);
  if (!failing.pipeline.empty()) job.add_command(kPipelineFlag + failing.pipeline);
  if (!failing.keeps_output && job.emit() < v1::EMIT_LLVM) job.add_command("-o=/dev/null");
  job.mutable_files()->Add(failing.files.begin(), failing.files.end());
  if (failing.input_name == "-") {
    job.set_input(failing.input);
    if (failing.input_blob) *job.mutable_input_blob() = *failing.input_blob;
  } else {
    v1::File& input = *job.add_files();
    input.set_name(failing.input_name);
    input.set_contents(failing.input);
    if (failing.input_blob) *input.mutable_blob() = *failing.input_blob;
  }
  return job;
}

bool IsBinary(absl::string_view input) {
  return absl::StartsWith(input, "ML\xEFR") || absl::StartsWith(input, "BC\xC0\xDE") ||
         absl::StrContains(input.substr(0, 8), '\0');
}

bool HasFlag(const Case& failing, absl::string_view name) {
  return std::ranges::any_of(failing.flags,
                             [&](const std::string& flag) { return FlagName(flag) == name; });
}

}  // namespace mlird
