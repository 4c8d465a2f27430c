#include "lib/base/text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace mlird {

std::string ShellQuote(absl::string_view word) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-+=/.,:@%", c);
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", R"('\'')"}}), "'");
}

std::string ShellJoin(const std::vector<std::string>& words) {
  return absl::StrJoin(words, " ",
                       [](std::string* out, const std::string& word) { *out += ShellQuote(word); });
}

std::string ForTerminal(absl::string_view text) {
  std::string safe(text);
  for (size_t i = 0; i < safe.size(); ++i) {
    const auto next = static_cast<unsigned char>(safe[i + 1]);  // The last is the terminator.
    const bool is_layout = safe[i] == '\n' || safe[i] == '\t' || (safe[i] == '\r' && next == '\n');
    if (absl::ascii_iscntrl(safe[i]) && !is_layout) {
      safe[i] = '?';
    } else if (safe[i] == '\xC2' && next >= 0x80 && next < 0xA0) {  // U+0080 to U+009F.
      safe.replace(i, 2, "??");
    }
  }
  return safe;
}

std::string OneLine(absl::string_view text, size_t max_bytes) {
  const bool is_cut = text.size() > max_bytes;
  while (is_cut && max_bytes > 0 && (text[max_bytes] & 0xC0) == 0x80) --max_bytes;
  std::string line = ForTerminal(text.substr(0, max_bytes));
  std::ranges::replace_if(line, absl::ascii_isspace, ' ');
  return is_cut ? line + "..." : line;
}

std::string FirstDifference(absl::string_view one, absl::string_view other) {
  constexpr size_t kShownBytes = 400;
  const size_t same = std::ranges::mismatch(one, other).in1 - one.begin();
  const size_t line = one.substr(0, same).rfind('\n') + 1;
  const size_t start = same - std::min(same - line, kShownBytes / 2);
  const auto shown = [&](absl::string_view text) {
    text = text.substr(start, kShownBytes);
    text = absl::StripAsciiWhitespace(text.substr(0, text.find('\n')));
    return std::string(text.empty() ? "(nothing)" : text);
  };
  return "- " + shown(one) + "\n+ " + shown(other);
}

}  // namespace mlird
