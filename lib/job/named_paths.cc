#include "lib/job/named_paths.h"

#include <algorithm>
#include <climits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/job/plugins.h"

namespace mlird {
namespace {

bool IsOneOf(absl::string_view option, std::initializer_list<absl::string_view> names) {
  return std::ranges::count(names, option) > 0;
}

// The stock flags that only write.
bool IsOutputFlag(absl::string_view option) {
  return IsOneOf(option, {"o", "log-actions-to", "info-output-file", "remarks-output-file",
                          "mlir-print-ir-tree-dir", "mlir-generate-reproducer",
                          "mlir-pass-pipeline-crash-reproducer"});
}

// Adds the items of a pass option's value, which starts `text`: a, "a b", {a b} or a list of those.
void AddItems(absl::string_view option, absl::string_view text, std::vector<NamedPath>& found) {
  const auto add = [&](absl::string_view path) {
    if (!path.empty()) found.push_back({std::string(path), std::string(option)});
  };
  do {
    text = absl::StripLeadingAsciiWhitespace(text);
    while (absl::ConsumePrefix(&text, "{")) add(text.substr(0, text.find('}')));
    size_t end = 0;
    if (absl::StartsWith(text, "\"") || absl::StartsWith(text, "'")) {
      end = std::min(text.find(text[0], 1), text.size() - 1) + 1;
      add(text.substr(1, end - 2));
    } else {
      end = std::min(text.find_first_of(" \t\r\n,{}"), text.size());
      add(text.substr(0, end));
    }
    text.remove_prefix(end);
    absl::ConsumePrefix(&text, "}");
  } while (absl::ConsumePrefix(&text, ","));
}

// Adds the values of each OPTION=VALUE in `text`, however deeply nested.
void AddOptionValues(absl::string_view text, std::vector<NamedPath>& found) {
  for (size_t equals = text.find('='); equals != absl::string_view::npos;
       equals = text.find('=', equals + 1)) {
    const absl::string_view before = absl::StripTrailingAsciiWhitespace(text.substr(0, equals));
    const absl::string_view option = before.substr(before.find_last_of(" \t\r\n={(,\"'") + 1);
    // Bounded, so that the time stays linear in the text.
    AddItems(option, text.substr(equals + 1, 16 * PATH_MAX), found);
  }
}

}  // namespace

bool NamedPath::MayBeRead() const { return !IsOutputFlag(option); }

bool NamedPath::MayBeWritten() const {
  return IsOutputFlag(option) || HasPart(option, {"filename", "output", "dump"});
}

bool NamedPath::IsPlugin() const { return IsPluginFlag("-" + option); }

bool NamedPath::MayBeFolder() const {
  return HasPart(option,
                 {"path", "paths", "dir", "dirs", "directory", "library", "libraries", "dump"});
}

bool HasPart(absl::string_view option, std::initializer_list<absl::string_view> parts) {
  const std::vector<absl::string_view> own = absl::StrSplit(option, absl::ByAnyChar("-_"));
  return std::ranges::find_first_of(own, parts) != own.end();
}

bool IsKnownToTakeValue(absl::string_view flag) {
  return IsOutputFlag(flag) || IsOneOf(flag, {"p", "pass-pipeline", "irdl-file", "load-pass-plugin",
                                              "load-dialect-plugin"});
}

std::vector<NamedPath> FindNamedPaths(const CommandLine& line) {
  std::vector<NamedPath> found;
  for (const std::string& word : line.positionals) {
    found.push_back({word, ""});
    AddOptionValues(word, found);  // It may be the value of a flag that is not known here.
  }
  for (const std::string& flag : line.flags) {
    if (FlagValue(flag).empty()) continue;
    found.push_back({std::string(FlagValue(flag)), std::string(FlagName(flag))});
    if (found.back().MayBeRead()) AddOptionValues(FlagValue(flag), found);
  }
  return found;
}

absl::string_view BaseName(absl::string_view path) { return path.substr(path.rfind('/') + 1); }

bool ReadsStandardInput(const CommandLine& line) {
  const auto only_prints = [](const std::string& flag) {
    return IsOneOf(FlagName(flag), {"h", "help", "help-hidden", "help-list", "help-list-hidden",
                                    "version", "show-dialects", "list-passes"});
  };
  return std::ranges::none_of(line.flags, only_prints) &&
         std::ranges::count(line.positionals, "-") == std::ssize(line.positionals);
}

}  // namespace mlird
