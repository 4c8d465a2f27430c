#include "client/commands/depfile.h"

#include <filesystem>
#include <set>

#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"
#include "lib/job/command.h"

namespace mlird {
namespace {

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
  inputs.erase("");

  MLIRD_ASSIGN_OR_RETURN(std::string rule, Escape(target));
  rule += ':';
  // Without a rule of its own, a file that has since been removed would stop Make.
  std::string empty_rules;
  for (const std::string& input : inputs) {
    // The build tool may run in another folder than the command does.
    std::error_code ignored;
    MLIRD_ASSIGN_OR_RETURN(const std::string word,
                           Escape(std::filesystem::absolute(invocation.folder / input, ignored)));
    absl::StrAppend(&rule, " \\\n  ", word);
    absl::StrAppend(&empty_rules, word, ":\n");
  }
  return invocation.Save(path_, rule + "\n" + empty_rules);
}

}  // namespace mlird
