#include "lib/job/command_line.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "lib/base/encoding.h"
#include "lib/base/units.h"
#include "lib/job/named_paths.h"

namespace mlird {
namespace {

constexpr size_t kMaxResponseFiles = 100;
constexpr uint64_t kMaxResponseBytes = 16 * kMiB;

struct Expansion {
  const ReadResponseFile& read;
  CommandLine& line;
  // The response files that are being read, of which LLVM refuses to read one again.
  std::vector<std::string> nested;
  uint64_t bytes = 0;

  void Add(const std::string& word) {
    if (!word.starts_with('@')) return line.words.push_back(word);
    const std::string name = word.substr(1);
    if (std::ranges::count(nested, name) > 0) return;
    line.response_files.push_back(name);
    const bool may_read =
        read && line.response_files.size() <= kMaxResponseFiles && bytes <= kMaxResponseBytes;
    const std::optional<std::string> text = may_read ? read(name) : std::nullopt;
    if (text) bytes += text->size();
    if (!text || bytes > kMaxResponseBytes) {
      line.is_whole = false;
      return;
    }
    nested.push_back(name);
    for (const std::string& inner : SplitResponseFile(*text)) Add(inner);
    nested.pop_back();
  }
};

}  // namespace

std::optional<std::string> CommandLine::Value(absl::string_view name) const {
  const auto last = std::ranges::find(flags.rbegin(), flags.rend(), name, FlagName);
  return last == flags.rend() ? std::nullopt : std::optional(std::string(FlagValue(*last)));
}

bool CommandLine::IsOn(absl::string_view name) const {
  const std::string value = Value(name).value_or("0");
  return value != "0" && !absl::EqualsIgnoreCase(value, "false");
}

CommandLine ParseCommandLine(const std::vector<std::string>& words, const ReadResponseFile& read,
                             const TakesValue& takes_value) {
  CommandLine line;
  Expansion expansion = {.read = read, .line = line};
  for (const std::string& word : words) expansion.Add(word);
  const auto end = line.words.end();

  bool may_be_value = false;
  bool is_past_flags = false;
  for (auto word = line.words.begin(); word != end; ++word) {
    if (*word == "--" && !std::exchange(is_past_flags, true)) {
      may_be_value = false;
      continue;
    }
    const absl::string_view name = is_past_flags ? "" : FlagName(*word);
    (name.empty() ? line.positionals : line.flags).push_back(*word);
    if (name.empty() && !may_be_value) line.sure_positional = *word;
    may_be_value = !name.empty() && !absl::StrContains(*word, '=') && word + 1 != end;
    if (may_be_value && (IsKnownToTakeValue(name) || (takes_value && takes_value(name, word[1])))) {
      line.flags.back() += "=" + *++word;
      may_be_value = false;
    }
  }
  return line;
}

std::optional<bool> ReadsStandardInput(const CommandLine& line) {
  for (const char* only_prints : {"h", "help", "help-hidden", "help-list", "help-list-hidden",
                                  "version", "show-dialects", "list-passes"}) {
    if (line.Has(only_prints)) return false;
  }
  if (line.sure_positional) return *line.sure_positional == "-";
  if (std::ranges::count(line.positionals, "-") == std::ssize(line.positionals)) return true;
  return std::nullopt;
}

absl::string_view FlagName(absl::string_view word) {
  if (!absl::ConsumePrefix(&word, "--") && !absl::ConsumePrefix(&word, "-")) return "";
  return word.substr(0, word.find('='));
}

absl::string_view FlagValue(absl::string_view word) {
  return absl::StrContains(word, '=') ? word.substr(word.find('=') + 1) : "";
}

std::vector<std::string> SplitResponseFile(const std::string& bytes) {
  const std::string text = ToUtf8(bytes).value_or("");
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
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

}  // namespace mlird
