// The options of a pass. Wherever mlir-opt can read them, they are split as it splits them.

#include <algorithm>

#include "lib/pipeline/layout.h"
#include "lib/pipeline/syntax.h"

namespace mlird {
namespace {

constexpr size_t kNone = std::string_view::npos;

size_t SkipSpaces(std::string_view text, size_t at) {
  return std::min(text.find_first_not_of(kSpaces, at), text.size());
}

// A quote with no partner is an ordinary character. There is at most one such of each kind, so the
// searches that fail do not add up.
size_t SkipQuoted(std::string_view text, size_t at) {
  if (text[at] != '"' && text[at] != '\'') return at;
  const size_t close = text.find(text[at], at + 1);
  return close == kNone ? at : close;
}

// Whether a list goes on after the spaces from `gap` to `next`, as in "1,\n2".
bool ListGoesOn(std::string_view text, size_t gap, size_t next) {
  const std::string_view spaces = text.substr(gap, next - gap);
  if (next == text.size() || (spaces.find(' ') != kNone && spaces.find('\n') == kNone))
    return false;
  if (text[next] == ',') return true;
  const size_t end = text.find_first_of("={( \t\r\n", next);
  return text[gap - 1] == ',' && (end == kNone || text[end] != '=');
}

std::string ReadValue(std::string_view text, size_t& at) {
  std::string value;
  for (size_t braces = 0; at < text.size();) {
    if (braces == 0 && IsSpace(text[at])) {
      const size_t next = SkipSpaces(text, at);
      if (!ListGoesOn(text, at, next)) break;
      at = next;
    }
    if (text[at] == '{') ++braces;
    if (text[at] == '}' && braces > 0) --braces;
    const size_t end = SkipQuoted(text, at) + 1;
    value += text.substr(at, end - at);
    at = end;
  }
  return value;
}

}  // namespace

std::vector<PipelineOption> ParseOptions(std::string_view text, size_t offset,
                                         std::vector<PipelineProblem>& problems) {
  std::vector<PipelineOption> options;
  for (size_t at = SkipSpaces(text, 0); at < text.size(); at = SkipSpaces(text, at)) {
    const size_t name_end = std::min(text.find_first_of("= \t\n\v\f\r", at), text.size());
    PipelineOption option = {.name = std::string(text.substr(at, name_end - at)),
                             .offset = offset + at,
                             .value_offset = offset + name_end};
    at = SkipSpaces(text, name_end);
    if (at < text.size() && text[at] == '=') {
      const bool is_spaced = at != name_end;
      at = is_spaced ? SkipSpaces(text, at + 1) : at + 1;
      option.value_offset = offset + at;
      option.value = ReadValue(text, at);
      if (is_spaced && problems.size() < kMaxPipelineProblems) {
        problems.push_back({PipelineProblem::Level::kWarning, offset + name_end,
                            "an option has no spaces around '='; this is read as " +
                                QuoteForMessage(PrintOptions({option}))});
      }
    }
    // Like mlir-opt, it skips a value that has no name.
    if (!option.name.empty()) options.push_back(std::move(option));
  }
  return options;
}

std::string PrintOptions(const std::vector<PipelineOption>& options) {
  std::string text;
  for (const PipelineOption& option : options) {
    if (!text.empty()) text += ' ';
    text += option.name;
    if (option.value) text.append("=").append(*option.value);
  }
  return text;
}

std::string QuoteList(const std::vector<std::string>& elements) {
  // MLIR takes one pair of braces off the whole value, and one off each element.
  std::string text;
  bool is_plain = true;
  for (const std::string& element : elements) {
    if (!text.empty()) text += ',';
    text += element.find(',') == std::string::npos ? element : "{" + element + "}";
    is_plain = is_plain && element.find_first_of(", ") == std::string::npos;
  }
  return is_plain ? text : "{" + text + "}";
}

std::string_view UnquoteValue(std::string_view value) {
  value = TrimSpaces(value);
  if (value.size() < 2) return value;
  const std::string_view inside = TrimSpaces(value.substr(1, value.size() - 2));
  if (value[0] == '"' || value[0] == '\'') return value.back() == value[0] ? inside : value;
  if (value[0] != '{') return value;
  // Not for "{a},{b}".
  size_t braces = 0;
  for (size_t at = 0; at < value.size(); at = SkipQuoted(value, at) + 1) {
    if (value[at] == '{') ++braces;
    if (value[at] == '}' && --braces == 0) return at + 1 == value.size() ? inside : value;
  }
  return value;
}

std::vector<std::string_view> SplitValueAtCommas(std::string_view value) {
  std::vector<std::string_view> parts;
  size_t start = 0;
  size_t depth = 0;
  for (size_t at = 0; at < value.size(); at = SkipQuoted(value, at) + 1) {
    const char c = value[at];
    if (c == '{' || c == '(' || c == '[') ++depth;
    if ((c == '}' || c == ')' || c == ']') && depth > 0) --depth;
    if (c != ',' || depth > 0) continue;
    parts.push_back(value.substr(start, at - start));
    start = at + 1;
  }
  parts.push_back(value.substr(start));
  return parts;
}

}  // namespace mlird
