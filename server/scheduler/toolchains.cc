#include "server/scheduler/toolchains.h"

#include <algorithm>
#include <climits>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/installation.h"
#include "lib/base/process.h"
#include "lib/base/status_macros.h"
#include "lib/job/named_paths.h"
#include "lib/job/plugins.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxNameBytes = 64;
constexpr int kMaxPlugins = 64;

v1::Toolchain DefaultToolchain() {
  v1::Toolchain toolchain;
  toolchain.set_name(kDefaultToolchain);
  return toolchain;
}

absl::Status ValidatePath(const std::string& path) {
  if (path.starts_with('/') && path.size() < PATH_MAX && !absl::StrContains(path, '\0')) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(Quoted(path), " is not an absolute path"));
}

fs::path FolderOf(const v1::Job& job, const Call& call) {
  return call.folder.empty() ? job.working_directory() : call.folder;
}

// The variable of an open job's caller. Nothing for a sealed job.
std::optional<std::string> VariableOf(const v1::Job& job, const std::string& name) {
  if (!job.has_open()) return std::nullopt;
  for (absl::string_view entry : job.open().environment()) {
    if (absl::ConsumePrefix(&entry, name + "=")) return std::string(entry);
  }
  return "";
}

// The file that the caller's shell would run for `word`.
std::string ProgramOf(const std::string& word, const v1::Job& job, const Call& call) {
  const auto absolute = [&](const fs::path& path) {
    return (FolderOf(job, call) / path).lexically_normal().string();
  };
  if (absl::StrContains(word, '/')) return absolute(word);
  const std::string folders = VariableOf(job, "PATH").value_or(GetEnvironment("PATH"));
  for (const absl::string_view folder : absl::StrSplit(folders, ':', absl::SkipEmpty())) {
    std::string path = absolute(fs::path(std::string(folder)) / word);
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return "";
}

// How well a command's first word names the toolchain, from 0 for not at all. Of several toolchains
// with one program, the one without plugins is that program.
int MatchOf(const v1::Toolchain& toolchain, const std::string& word, const fs::path& file) {
  const std::string& program = toolchain.program();
  const int bare = PluginFlags(toolchain).empty() ? 1 : 0;
  std::error_code error;
  const bool is_its_file =
      !program.empty() && (word == program || fs::equivalent(file, program, error));
  if (ToolOfProgram(word)) return is_its_file ? bare : 0;
  if (is_its_file) return 4 + bare;
  if (!file.empty()) return 0;  // Such as the my-opt of another build folder.
  if (BaseName(word) == toolchain.name()) return 3;
  return !program.empty() && BaseName(word) == BaseName(program) ? 1 + bare : 0;
}

// The compiler that `word` is the path of. Empty for a bare name, a drop-in, or another's job.
fs::path CompilerAt(const std::string& word, const v1::Job& job, const Call& call) {
  if (!call.caller.is_owner || job.streams().stock() || !absl::StrContains(word, '/')) return {};
  std::error_code error;
  const fs::path file = fs::canonical(FolderOf(job, call) / word, error);
  return file.filename() == "mlird-opt" ? fs::path() : file;
}

}  // namespace

absl::Status ValidateToolchain(const v1::Toolchain& toolchain) {
  const std::string& name = toolchain.name();
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-.+", c);
  };
  if (name.empty() || name.size() > kMaxNameBytes || !std::ranges::all_of(name, is_plain) ||
      !absl::ascii_isalnum(name[0])) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quoted(name), " cannot name a toolchain; use up to ", kMaxNameBytes,
                     " of a-z, A-Z, 0-9 and _-.+, starting with a letter or a digit"));
  }
  if (name == kDefaultToolchain || ToolOfProgram(name)) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quoted(name), " stands for mlird's own compiler; choose another name"));
  }
  if (toolchain.pass_plugins_size() + toolchain.dialect_plugins_size() > kMaxPlugins) {
    return absl::InvalidArgumentError(
        absl::StrCat("a toolchain has at most ", kMaxPlugins, " plugins"));
  }
  if (!toolchain.program().empty()) MLIRD_RETURN_IF_ERROR(ValidatePath(toolchain.program()));
  for (const std::string& path : toolchain.pass_plugins())
    MLIRD_RETURN_IF_ERROR(ValidatePath(path));
  for (const std::string& path : toolchain.dialect_plugins()) {
    MLIRD_RETURN_IF_ERROR(ValidatePath(path));
  }
  return absl::OkStatus();
}

Toolchains::Toolchains(const Options& options)
    : serves_paths_(options.serves_paths),
      opt_(std::make_shared<Supervisor>(DefaultToolchain(), Tool::kOpt, options.opt_worker)),
      translate_(std::make_shared<Supervisor>(DefaultToolchain(), Tool::kTranslate,
                                              options.translate_worker)),
      shared_(std::make_shared<Supervisor>(DefaultToolchain(), Tool::kOpt, options.shared_worker)),
      runner_(
          std::make_shared<Supervisor>(DefaultToolchain(), Tool::kRunner, options.runner_worker)) {
  for (const v1::Toolchain& toolchain : options.others) Put(toolchain);
}

absl::StatusOr<Supervisor*> Toolchains::Own(Tool tool) const {
  if (tool != Tool::kRunner) return (tool == Tool::kOpt ? opt_ : translate_).get();
  if (!runner_->program().empty()) return runner_.get();
  return absl::PermissionDeniedError(
      "this server runs no programs, since it is shared and was started without --allow-run; "
      "without MLIRD_SERVER, your own server does");
}

absl::StatusOr<std::shared_ptr<Supervisor>> Toolchains::Choose(const v1::Job& job,
                                                               const Call& call) const {
  if (absl::StrContains(job.toolchain(), '/')) {
    return FindByPath(job.toolchain(), VariableOf(job, "LD_LIBRARY_PATH"));
  }
  if (auto named = FindByCommand(job.called_as(), job, call)) return named;
  const std::string word = job.command().empty() ? "" : job.command(0);
  if (job.toolchain().empty()) {
    if (auto named = FindByCommand(word, job, call)) return named;
  }
  const bool is_a_program = !word.empty() && (!ToolOfProgram(word) || absl::StrContains(word, '/'));
  if (is_a_program && serves_paths_ && !job.streams().stock() &&
      (job.toolchain().empty() || job.called_as() == word)) {
    if (const std::string path = ProgramOf(word, job, call); IsAnotherCompiler(path)) {
      return FindByPath(path, VariableOf(job, "LD_LIBRARY_PATH"));
    }
  }
  if (job.toolchain().empty() && !job.command().empty() && !ToolOfProgram(word)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the command starts with ", Quoted(word),
        ", and has to start with mlir-opt or mlir-translate, or name a toolchain; 'mlird "
        "toolchains add NAME PATH' makes one"));
  }
  MLIRD_ASSIGN_OR_RETURN(std::shared_ptr<Supervisor> supervisor, Find(job.toolchain()));
  if (supervisor == opt_ && !shared_->program().empty() &&
      !NamedPlugins(CommandLineOf(job, FolderOf(job, call))).empty())
    return shared_;
  return supervisor;
}

std::shared_ptr<Supervisor> Toolchains::FindByCommand(const std::string& program,
                                                      const v1::Job& job, const Call& call) const {
  if (program.empty()) return nullptr;
  const fs::path file = CompilerAt(program, job, call);
  const absl::ReaderMutexLock lock(&mutex_);
  std::shared_ptr<Supervisor> best;
  int best_match = 0;
  for (const auto& [name, supervisor] : others_) {
    const int match = MatchOf(supervisor->toolchain(), program, file);
    if (match > std::exchange(best_match, std::max(match, best_match))) best = supervisor;
  }
  return best;
}

absl::StatusOr<std::shared_ptr<Supervisor>> Toolchains::Find(const std::string& name) const {
  if (name.empty() || name == kDefaultToolchain) return opt_;
  if (absl::StrContains(name, '/')) return FindByPath(name, std::nullopt);
  const absl::MutexLock lock(&mutex_);
  if (const auto found = others_.find(name); found != others_.end()) return found->second;
  std::string names = Quoted(kDefaultToolchain);
  for (const auto& [other, supervisor] : others_) absl::StrAppend(&names, ", ", Quoted(other));
  return absl::NotFoundError(absl::StrCat("there is no toolchain ", Quoted(name),
                                          "; this server has ", others_.empty() ? "only " : "",
                                          names));
}

absl::StatusOr<std::shared_ptr<Supervisor>> Toolchains::FindByPath(
    const std::string& path, const std::optional<std::string>& library_path) const {
  if (!serves_paths_) {
    return absl::PermissionDeniedError(
        "only your own server runs a program by its path; 'mlird toolchains' lists the compilers "
        "of this one");
  }
  MLIRD_RETURN_IF_ERROR(ValidatePath(path));
  if (ValidUtf8(path) != path ||
      ValidUtf8(library_path.value_or("")) != library_path.value_or("")) {
    return absl::FailedPreconditionError(
        absl::StrCat(Quoted(path), " or LD_LIBRARY_PATH is not UTF-8; use a link whose path is"));
  }
  return by_path_.Get(path, library_path);
}

std::vector<std::shared_ptr<Supervisor>> Toolchains::Offered() const {
  std::vector<std::shared_ptr<Supervisor>> supervisors = {opt_};
  const absl::MutexLock lock(&mutex_);
  for (const auto& [name, supervisor] : others_) supervisors.push_back(supervisor);
  return supervisors;
}

std::vector<std::shared_ptr<Supervisor>> Toolchains::AllSupervisors() const {
  std::vector<std::shared_ptr<Supervisor>> supervisors = Offered();
  supervisors.insert(supervisors.begin() + 1, {translate_, shared_, runner_});
  std::ranges::move(by_path_.All(), std::back_inserter(supervisors));
  return supervisors;
}

void Toolchains::Put(const v1::Toolchain& toolchain) {
  const std::string& own = toolchain.program();
  // The one that it replaces leaves outside the lock.
  auto supervisor = std::make_shared<Supervisor>(
      toolchain, Tool::kOpt, own.empty() ? ProgramFolder() + "/" + kSharedWorkerProgram : own);
  const absl::MutexLock lock(&mutex_);
  others_[toolchain.name()].swap(supervisor);
}

void Toolchains::Remove(const std::string& name) {
  std::shared_ptr<Supervisor> leaving;
  const absl::MutexLock lock(&mutex_);
  if (auto removed = others_.extract(name)) leaving = std::move(removed.mapped());
}

}  // namespace mlird
