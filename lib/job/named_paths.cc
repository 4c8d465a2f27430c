#include "lib/job/named_paths.h"

#include <algorithm>
#include <climits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/job/plugins.h"

namespace mlird {
namespace {

bool HasAny(absl::string_view text, std::initializer_list<absl::string_view> parts) {
  return std::ranges::any_of(parts,
                             [&](absl::string_view part) { return absl::StrContains(text, part); });
}

// The stock flags that only write.
bool IsOutputFlag(absl::string_view option) {
  return option == "o" || option == "log-actions-to" ||
         HasAny(option, {"output-file", "tree-dir", "-reproducer"});
}

bool IsPluginOption(absl::string_view option) { return IsPluginFlag(absl::StrCat("-", option)); }

// The flags whose value people often give as the next word.
bool TakesNextWord(absl::string_view flag) {
  if (flag == "run-reproducer" || flag == "mlir-pass-pipeline-local-reproducer") return false;
  return IsOutputFlag(flag) || flag == "p" || flag == "pass-pipeline" || flag == "irdl-file" ||
         IsPluginOption(flag);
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
  return IsOutputFlag(option) || HasAny(option, {"filename", "output", "dump"});
}

bool NamedPath::IsPlugin() const { return IsPluginOption(option); }

bool NamedPath::MayBeFolder() const { return HasAny(option, {"path", "dir", "librar", "dump"}); }

std::vector<NamedPath> FindNamedPaths(const std::vector<std::string>& arguments) {
  std::vector<NamedPath> found;
  for (size_t i = 0; i < arguments.size(); ++i) {
    absl::string_view word = arguments[i];
    if (absl::ConsumePrefix(&word, "@")) {
      found.push_back({std::string(word), "@"});
    } else if (word == "-" || !absl::ConsumePrefix(&word, "-")) {
      found.push_back({std::string(word), ""});
      AddOptionValues(word, found);  // It may be the value of a flag that is not known here.
    } else {
      absl::ConsumePrefix(&word, "-");
      const std::string flag(word.substr(0, word.find('=')));
      absl::string_view value;
      if (flag.size() < word.size()) {
        value = word.substr(flag.size() + 1);
      } else if (TakesNextWord(flag) && i + 1 < arguments.size()) {
        value = arguments[++i];
      }
      if (value.empty()) continue;
      found.push_back({std::string(value), flag});
      if (!IsOutputFlag(flag)) AddOptionValues(value, found);
    }
  }
  return found;
}

absl::string_view BaseName(absl::string_view path) { return path.substr(path.rfind('/') + 1); }

std::vector<std::string> SplitResponseFile(const std::string& text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = text.starts_with("\xEF\xBB\xBF") ? 3 : 0; i < text.size(); ++i) {
    if (quote == 0 && absl::ascii_isspace(text[i])) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (text[i] == '\\' && i + 1 < text.size()) {
      words.back() += text[++i];
    } else if (quote == 0 && (text[i] == '"' || text[i] == '\'')) {
      quote = text[i];
    } else if (quote != 0 && text[i] == quote) {
      quote = 0;
    } else {
      words.back() += text[i];
    }
  }
  return words;
}

bool ReadsStandardInput(const std::vector<std::string>& arguments) {
  for (absl::string_view word : arguments) {
    if (!absl::ConsumePrefix(&word, "--") && !absl::ConsumePrefix(&word, "-")) continue;
    if (absl::StartsWith(word, "help") || word == "h" || word == "version" ||
        word == "show-dialects" || word == "list-passes") {
      return false;
    }
  }
  return std::ranges::none_of(FindNamedPaths(arguments), [](const NamedPath& named) {
    return named.option.empty() && named.path != "-";
  });
}

}  // namespace mlird
