#include "server/crashes/report/case.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/base/files.h"
#include "lib/base/status_macros.h"
#include "lib/job/named_paths.h"
#include "lib/job/plugins.h"
#include "mlird/internal/replay.pb.h"

namespace mlird {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxFiles = 10'000;
constexpr int kMaxResponseFiles = 100;
constexpr uint64_t kMaxPipelineBytes = 16 * kMiB;

// What a job read, by the names that it used. "-" is its standard input.
class JobFiles {
 public:
  JobFiles(const v1::Job& job, const JobRun& run)
      : is_open_(job.has_open()), bytes_left_(run.exit.limits.request_bytes) {
    for (const v1::File& file : job.files()) files_[file.name()] = file;
    if (!is_open_ || !job.input().empty()) Put(InputFileName(job), job.input());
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

  void AddFolder(const std::string& name) {
    std::error_code error;
    const fs::path path = OnDisk(name);
    for (fs::recursive_directory_iterator entry(path, error), end;
         !error && entry != end && files_.size() < kMaxFiles; entry.increment(error)) {
      ReadFromDisk(fs::path(name) / entry->path().lexically_relative(path));
    }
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
  void Put(const std::string& name, std::string contents) {
    files_[name].set_name(name);
    files_[name].set_contents(std::move(contents));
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

std::vector<std::string> ExpandResponseFiles(std::vector<std::string> words, JobFiles& files) {
  std::vector<std::string> expanded;
  for (size_t i = 0; i < words.size() && std::ssize(expanded) < kMaxResponseFiles;) {
    const std::string* text = words[i].starts_with('@') ? files.Find(words[i].substr(1)) : nullptr;
    if (text == nullptr || text->size() > kMaxPipelineBytes) {
      ++i;
      continue;
    }
    expanded.push_back(words[i].substr(1));
    const std::vector<std::string> inner = SplitResponseFile(*text);
    words.insert(words.erase(words.begin() + i), inner.begin(), inner.end());
  }
  for (const std::string& name : expanded) files.Forget(name);
  return words;
}

// Sorts `words` into the case's input name, pipeline and flags.
void ReadCommandLine(const std::vector<std::string>& words, JobFiles& files, Case& failing) {
  failing.input_name = "-";
  for (const NamedPath& named : FindNamedPaths(words)) {
    if (named.option.empty() && files.Find(named.path) != nullptr) failing.input_name = named.path;
  }
  std::vector<std::string> flags;
  bool has_input = false;
  for (const std::string& word : words) {
    const bool wants_value = !flags.empty() && !absl::StrContains(flags.back(), '=');
    if (word.size() > 1 && word.starts_with('-')) {
      if (word != "--") flags.push_back(word);
    } else if (word == failing.input_name && !has_input &&
               !(wants_value && FlagName(flags.back()) == "o")) {
      has_input = true;
    } else if (wants_value) {
      absl::StrAppend(&flags.back(), "=", word);
    }
  }
  for (std::string& flag : flags) {
    const NamedPath named = {.option = std::string(FlagName(flag))};
    const bool has_value = absl::StrContains(flag, '=');
    if (has_value && (named.option == "pass-pipeline" || named.option == "p")) {
      failing.pipeline = flag.substr(flag.find('=') + 1);
    } else if (named.option != "mlir-pass-pipeline-local-reproducer" &&
               (named.MayBeRead() || named.option == "run-reproducer")) {
      failing.flags.push_back(std::move(flag));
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
  failing.pass_flags = {spelled.flags().begin(), spelled.flags().end()};
  std::erase_if(failing.flags, [&](const std::string& flag) {
    return std::ranges::count(spelled.flags(), flag) > 0;
  });
  return absl::OkStatus();
}

// Makes the command work from any folder.
void NameToolchain(const JobRunner& runner, Case& failing) {
  failing.program = runner.toolchain().program();
  if (runner.caller().is_owner) {
    for (std::string& flag : failing.flags) {
      const size_t value = flag.find('=') + 1;
      if (!IsPluginFlag(flag) || !absl::StrContains(flag, '/')) continue;
      const fs::path folder = failing.settings.working_directory();
      flag.replace(value, std::string::npos, (folder / flag.substr(value)).lexically_normal());
    }
    return;
  }
  // One from a response file was not loaded, and must not be when the server's user replays this.
  std::erase_if(failing.flags, IsPluginFlag);
  std::ranges::move(PluginFlags(runner.toolchain()), std::back_inserter(failing.flags));
}

// The stock tools take no byte-order mark, and no UTF-16.
absl::Status TidyInput(JobRunner& runner, Case& failing) {
  const std::string& input = failing.input;
  if (input.starts_with("\xEF\xBB\xBF")) {
    failing.input.erase(0, 3);
  } else if (input.starts_with("\xFF\xFE") || input.starts_with("\xFE\xFF")) {
    internal::ReplayRequest request;
    request.set_copy_input(true);
    MLIRD_ASSIGN_OR_RETURN(const auto copy, Ask<internal::InputCopy>(runner, failing, request));
    failing.input = copy.contents();
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Case> MakeCase(JobRunner& runner, const v1::Job& job, const JobRun& run) {
  JobFiles files(job, run);
  Case failing = {.tool = ToolOfJob(job),
                  .keeps_output = run.result.crash().kind() == v1::CRASH_KIND_OUTPUT_LIMIT};
  const std::vector<std::string> words =
      ExpandResponseFiles({run.arguments.begin() + 1, run.arguments.end()}, files);
  ReadCommandLine(words, files, failing);
  const std::string* input = files.Find(failing.input_name);
  if (input == nullptr) {
    return absl::NotFoundError(
        "the input cannot be read a second time; run the job on a file that stays");
  }
  failing.input = *input;
  for (const NamedPath& named : FindNamedPaths(words)) {
    if (named.MayBeRead() && !named.IsPlugin() && files.Find(named.path) == nullptr &&
        named.MayBeFolder() && !named.MayBeWritten()) {
      files.AddFolder(named.path);
    }
  }
  files.Forget(failing.input_name);
  failing.files = files.Take();

  v1::Job& settings = failing.settings;
  *settings.mutable_timeout() = job.timeout();
  settings.set_memory_limit_bytes(job.memory_limit_bytes());
  settings.set_toolchain(runner.toolchain().name());
  settings.set_working_directory(files.folder());
  const v1::Stage stage = run.result.crash().stage();
  if (job.emit() >= v1::EMIT_LLVM &&
      (stage == v1::STAGE_TRANSLATE || stage == v1::STAGE_UNSPECIFIED)) {
    settings.set_emit(job.emit());
    settings.set_target(job.target());
    settings.set_optimization_level(job.optimization_level());
  }
  if (failing.tool == Tool::kOpt) NameToolchain(runner, failing);
  MLIRD_RETURN_IF_ERROR(TidyInput(runner, failing));
  if (run.was_probed) MLIRD_RETURN_IF_ERROR(SpellPipeline(runner, failing));
  if (failing.pipeline == "any()" || failing.pipeline == "builtin.module()") failing.pipeline = "";
  return failing;
}

v1::Job ToJob(const Case& failing) {
  v1::Job job = failing.settings;
  job.set_no_cache(true);
  job.add_command(ToolName(failing.tool));
  job.add_command(failing.input_name);
  for (const std::string& flag : failing.flags) job.add_command(flag);
  if (!failing.pipeline.empty()) job.add_command(kPipelineFlag + failing.pipeline);
  if (!failing.keeps_output && job.emit() < v1::EMIT_LLVM) job.add_command("-o=/dev/null");
  job.mutable_files()->Add(failing.files.begin(), failing.files.end());
  if (failing.input_name == "-") {
    job.set_input(failing.input);
  } else {
    v1::File& input = *job.add_files();
    input.set_name(failing.input_name);
    input.set_contents(failing.input);
  }
  return job;
}

bool IsBinary(absl::string_view input) {
  return absl::StartsWith(input, "ML\xEFR") || absl::StartsWith(input, "BC\xC0\xDE") ||
         absl::StrContains(input.substr(0, 8), '\0');
}

absl::string_view FlagName(absl::string_view flag) {
  flag.remove_prefix(std::min(flag.find_first_not_of('-'), flag.size()));
  return flag.substr(0, flag.find('='));
}

bool HasFlag(const Case& failing, absl::string_view name) {
  return std::ranges::any_of(failing.flags,
                             [&](const std::string& flag) { return FlagName(flag) == name; });
}

}  // namespace mlird
