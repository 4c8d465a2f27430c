#include "lib/pipeline/layout.h"

#include <algorithm>

namespace mlird {
namespace {

using Level = PipelineProblem::Level;

struct OddSpace {
  std::string_view bytes;
  const char* name;
};

constexpr std::string_view kByteOrderMark = "\uFEFF";

// Those that come along when text is copied from a web page or a chat.
constexpr OddSpace kOddSpaces[] = {
    {"\u00A0", "U+00A0"}, {"\u00AD", "U+00AD"}, {"\u2002", "U+2002"},       {"\u2003", "U+2003"},
    {"\u2007", "U+2007"}, {"\u2009", "U+2009"}, {"\u200A", "U+200A"},       {"\u200B", "U+200B"},
    {"\u200C", "U+200C"}, {"\u200D", "U+200D"}, {"\u2028", "U+2028"},       {"\u202F", "U+202F"},
    {"\u2060", "U+2060"}, {"\u3000", "U+3000"}, {kByteOrderMark, "U+FEFF"},
};

const OddSpace* OddSpaceAt(std::string_view text) {
  if (static_cast<unsigned char>(text[0]) < 0x80) return nullptr;
  const auto* found = std::ranges::find_if(
      kOddSpaces, [&](const OddSpace& space) { return text.starts_with(space.bytes); });
  return found == std::end(kOddSpaces) ? nullptr : found;
}

class Blanker {
 public:
  Blanker(std::string_view text, std::vector<PipelineProblem>& problems)
      : text_(text), problems_(problems), first_problem_(problems.size()) {}

  std::string Run() && {
    if (text_.starts_with(kByteOrderMark)) Blank(0, kByteOrderMark.size());
    for (size_t i = 0; i < text_.size(); ++i) Visit(i);
    // Either may be around the other.
    BlankQuotes();
    BlankFlagName();
    BlankQuotes();
    return std::move(text_);
  }

 private:
  void Visit(size_t at) {
    const std::string_view rest = std::string_view(text_).substr(at);
    const char c = rest[0];
    // An option's value may hold anything, such as #attribute or a//b.
    const bool between_words =
        braces_ == 0 || (braces_ == 1 && quote_ == 0 && IsSpace(text_[at - 1]));
    if (c == '\\') {
      const size_t next = rest.find_first_not_of(" \t\r", 1);
      if (next == std::string_view::npos || rest[next] == '\n') {
        Blank(at, 1);
        Say(Level::kNote, at, "a backslash at the end of a line is ignored");
      }
    } else if (between_words && (c == '#' || rest.starts_with("//"))) {
      Blank(at, std::min(rest.find('\n'), rest.size()));
      Say(Level::kNote, at, "a comment is ignored");
    } else if (const OddSpace* space = between_words ? OddSpaceAt(rest) : nullptr) {
      Blank(at, space->bytes.size());
      Say(Level::kWarning, at,
          std::string("the invisible character ") + space->name + " is read as a space");
    } else if (braces_ == 0 && (rest.starts_with("\u2013") || rest.starts_with("\u2014"))) {
      // What a word processor makes of a flag's two hyphens.
      if (at == 0 || IsSpace(text_[at - 1])) text_.replace(at, 3, "---");
    } else if (c == '{') {
      ++braces_;
    } else if (c == '}' && braces_ > 0) {
      if (--braces_ == 0) quote_ = 0;
    } else if (braces_ > 0 && (c == '"' || c == '\'') && (quote_ == 0 || quote_ == c)) {
      quote_ = quote_ == 0 ? c : '\0';
    }
  }

  void BlankQuotes() {
    constexpr std::string_view kPairs[][2] = {
        {"'", "'"}, {"\"", "\""}, {"`", "`"}, {"\u201C", "\u201D"}, {"\u2018", "\u2019"}};
    const std::string_view all = TrimSpaces(text_);
    const size_t at = all.data() - text_.data();
    for (const auto& [open, close] : kPairs) {
      if (all.size() < 2 * open.size() || !all.starts_with(open) || !all.ends_with(close)) continue;
      Blank(at, open.size());
      Blank(at + all.size() - close.size(), close.size());
      Say(Level::kWarning, at, "the quotes around the pipeline are no part of it, and are ignored");
      return;
    }
  }

  void BlankFlagName() {
    const std::string_view all = TrimSpaces(text_);
    const std::string flag(all.substr(0, all.find_first_of("= \t\r\n")));
    if (flag != "--pass-pipeline" && flag != "-pass-pipeline" && flag != "-p") return;
    const size_t at = all.data() - text_.data();
    Blank(at, std::min(flag.size() + 1, all.size()));
    Say(Level::kWarning, at, "'" + flag + "' is mlir-opt's flag, not a pass, and is ignored");
  }

  void Blank(size_t at, size_t size) { std::fill_n(text_.begin() + at, size, ' '); }

  void Say(Level level, size_t at, std::string message) {
    if (std::none_of(problems_.begin() + first_problem_, problems_.end(),
                     [&](const PipelineProblem& said) { return said.message == message; })) {
      problems_.push_back({level, at, std::move(message)});
    }
  }

  std::string text_;
  std::vector<PipelineProblem>& problems_;
  const size_t first_problem_;
  size_t braces_ = 0;
  char quote_ = 0;
};

}  // namespace

std::string_view TrimSpaces(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

std::string BlankLayout(std::string_view text, std::vector<PipelineProblem>& problems) {
  return Blanker(text, problems).Run();
}

std::string QuoteForMessage(std::string_view text) {
  constexpr size_t kMaxBytes = 200;
  std::string quoted = "'";
  while (!text.empty() && (quoted.size() < kMaxBytes || (text[0] & 0xC0) == 0x80)) {
    if (quoted.size() > 2 * kMaxBytes) break;  // Not UTF-8.
    const OddSpace* space = OddSpaceAt(text);
    if (space != nullptr) {
      quoted.append("<").append(space->name).append(">");
    } else {
      quoted += IsSpace(text[0]) ? ' ' : text[0];
    }
    text.remove_prefix(space != nullptr ? space->bytes.size() : 1);
  }
  return quoted + (text.empty() ? "'" : "...'");
}

}  // namespace mlird
