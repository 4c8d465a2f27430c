#include "client/commands/depfile.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/render/exit_codes.h"
#include "lib/base/process.h"
#include "lib/base/status_macros.h"
#include "lib/job/command.h"

namespace mlird {
namespace {

namespace fs = std::filesystem;

// Whether Make, Ninja and CMake all read the name back from Escape(). Ninja has no way to write
// such as "&" and "'", and takes Make's way for "=" and ";" literally.
bool IsPortable(const fs::path& path) {
  const auto is_plain = [](char byte) {
    return absl::ascii_isalnum(byte) || !absl::ascii_isascii(byte) ||
           absl::StrContains("/._-+,@ #$:", byte);
  };
  return std::ranges::all_of(path.native(), is_plain) && !path.native().ends_with(':') &&
         !path.native().ends_with(' ');
}

// A portable name for the file at the absolute `path`, for a build tool that runs in `base`. The
// last resort is a link to it, beside the dependency file if that folder has a portable name.
absl::StatusOr<fs::path> PortableName(fs::path path, const fs::path& base, const fs::path& beside) {
  std::error_code error;
  // Ninja would take "link/../x" for "x".
  if (std::count(path.begin(), path.end(), "..") > 0) {
    path = fs::weakly_canonical(path.parent_path(), error) / path.filename();
  }
  if (IsPortable(path)) return path;
  if (fs::path name = path.lexically_proximate(base); IsPortable(name)) return name;
  fs::path link = beside.lexically_proximate(base);
  link = (IsPortable(link) ? link : "") / ".mlird-links" /
         absl::StrCat(absl::Hex(fs::hash_value(path)));
  fs::create_directories(base / link.parent_path(), error);
  if (symlink(path.c_str(), (base / link).c_str()) == 0 || errno == EEXIST) return link;
  return AsWriteError(
      absl::ErrnoToStatus(errno, "cannot create the link '" + (base / link).string() + "'"));
}

absl::StatusOr<std::string> Escape(const std::string& path) {
  if (path.find_first_of("\t\r\n") != std::string::npos || path.ends_with('\\')) {
    return absl::InvalidArgumentError(
        absl::StrCat("a dependency file has no way to name '", path, "'; rename that file"));
  }
  std::string word;
  size_t backslashes = 0;
  for (const char byte : path) {
    if (byte == ' ') word.append(backslashes, '\\');
    if (byte == ' ' || byte == '#' || byte == ':') word += '\\';
    if (byte == '$') word += '$';
    word += byte;
    backslashes = byte == '\\' ? backslashes + 1 : 0;
  }
  return word;
}

}  // namespace

void Depfile::AddTo(Flags& flags) {
  flags.Text("--depfile", "FILE", &path_,
             "Write a rule for Ninja or Make that lists the files that the job was sent");
  flags.Text("--depfile-target", "NAME", &target_, "That rule's target (default: the output)");
  flags.Text("--depfile-base", "DIR", &base_,
             "The folder in which the build tool runs (default: this one)");
}

absl::Status Depfile::Write(const v1::Job& job, const std::string& output,
                            const std::string& pipeline_file, const Invocation& invocation) const {
  if (!wanted()) return absl::OkStatus();
  std::string target = target_;
  if (target.empty()) target = output == "-" ? CommandLineOf(job).Value("o").value_or("") : output;
  if (target.empty() || target == "-")
    return absl::InvalidArgumentError("--depfile needs -o or --depfile-target");

  // A folder is listed too, since its time changes when a file in it comes or goes.
  std::set<std::string> inputs = {pipeline_file};
  if (!InputIsStandard(job)) inputs.insert(job.input_name());
  for (const v1::File& file : job.files()) inputs.insert(file.name());
  for (fs::path name : job.absent_files()) {
    std::error_code error;
    while (!name.empty() && !exists(invocation.folder / name, error)) name = name.parent_path();
    inputs.insert(name.empty() ? "." : name);
  }
  inputs.erase("");

  MLIRD_ASSIGN_OR_RETURN(std::string rule, Escape(target));
  // The target has to keep its name. Ninja with "deps = gcc" does not look at it.
  if (base_.empty() && (target.starts_with('/') || !GetEnvironment("MAKELEVEL").empty())) {
    absl::StrReplaceAll({{"=", "$(strip =)"}, {";", "\\$(strip ;)"}, {"%", "\\%"}}, &rule);
  }
  rule += ':';
  std::error_code ignored;
  const fs::path here = fs::canonical(invocation.folder / ".", ignored);
  const fs::path base = fs::weakly_canonical(here / base_ / ".", ignored);
  const fs::path beside = fs::weakly_canonical((here / path_).parent_path(), ignored);
  // Without a rule of its own, a file that has since been removed would stop Make.
  std::string empty_rules;
  for (const std::string& input : inputs) {
    MLIRD_ASSIGN_OR_RETURN(const fs::path name, PortableName(here / input, base, beside));
    MLIRD_ASSIGN_OR_RETURN(const std::string word, Escape(name));
    absl::StrAppend(&rule, " \\\n  ", word);
    absl::StrAppend(&empty_rules, word, ":\n");
  }
  return invocation.Save(path_, rule + "\n" + empty_rules);
}

}  // namespace mlird
