#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "lib/reduce/steps.h"

namespace mlird {
namespace {

constexpr size_t kStatementDepths = 8;

struct Span {
  size_t begin = 0;
  size_t end = 0;
};

// What one edit takes out of a text. Pieces may overlap.
struct Piece {
  Span span;
  Span second = {};
};

using Pieces = std::vector<Piece>;

std::string Without(const std::string& text, const Pieces& pieces, size_t begin, size_t end) {
  std::vector<Span> spans;
  for (size_t i = begin; i < end; ++i)
    spans.insert(spans.end(), {pieces[i].span, pieces[i].second});
  std::ranges::sort(spans, {}, &Span::begin);
  std::string rest;
  size_t next = 0;
  for (const Span& span : spans) {
    if (span.begin > next) rest.append(text, next, span.begin - next);
    next = std::max(next, span.end);
  }
  return rest.append(text, next);
}

void Shrink(Search& search, absl::FunctionRef<Pieces(const std::string&)> split) {
  Pieces pieces = split(search.best().input);
  search.Sweep([&] { return pieces.size(); },
               [&](size_t begin, size_t end) {
                 Case candidate = search.best();
                 candidate.input = Without(candidate.input, pieces, begin, end);
                 if (!search.Offer({std::move(candidate)})) return false;
                 pieces = split(search.best().input);
                 return true;
               });
}

// Each piece but the first starts with `marker`.
Pieces SplitBefore(const std::string& text, const std::string& marker) {
  Pieces pieces;
  for (size_t begin = 0; begin < text.size(); begin = pieces.back().span.end) {
    pieces.push_back({{begin, std::min(text.find(marker, begin + 1), text.size())}});
  }
  return pieces;
}

// The places of the brackets that match, in the order of the opening ones.
struct Brackets {
  size_t open;
  size_t close;
};

std::vector<Brackets> MatchBrackets(const std::string& text) {
  constexpr absl::string_view kOpening = "([{<";
  constexpr absl::string_view kClosing = ")]}>";
  std::vector<Brackets> pairs;
  std::vector<size_t> unclosed;
  for (size_t i = 0; i < text.size(); ++i) {
    if (absl::StrContains(kOpening, text[i])) {
      pairs.push_back({i, 0});
      unclosed.push_back(pairs.size() - 1);
    } else if (!unclosed.empty() &&
               text[i] == kClosing[kOpening.find(text[pairs[unclosed.back()].open])] &&
               !(text[i] == '>' && text[i - 1] == '-')) {
      pairs[unclosed.back()].close = i;
      unclosed.pop_back();
    }
  }
  std::erase_if(pairs, [](const Brackets& pair) { return pair.close == 0; });
  return pairs;
}

// Runs of whole lines that start inside `depth` brackets, and close all that they open.
Pieces Statements(const std::string& text, size_t depth) {
  std::vector<int8_t> steps(text.size());
  for (const Brackets& pair : MatchBrackets(text)) {
    steps[pair.open] = 1;
    steps[pair.close] = -1;
  }
  Pieces pieces;
  std::optional<size_t> begin;
  size_t level = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (level == depth && (i == 0 || text[i - 1] == '\n')) begin = i;
    level += steps[i];
    if (level < depth) begin.reset();
    if (begin && level == depth && (text[i] == '\n' || i + 1 == text.size())) {
      pieces.push_back({{*begin, i + 1}});
      begin.reset();
    }
  }
  return pieces;
}

Pieces BracketContents(const std::string& text) {
  Pieces pieces;
  for (const Brackets& pair : MatchBrackets(text)) {
    if (pair.close > pair.open + 1) pieces.push_back({{pair.open + 1, pair.close}});
  }
  return pieces;
}

// Takes a function or a loop from around what is in it: the lines of its braces go whole.
Pieces BracketPairs(const std::string& text) {
  Pieces pieces;
  for (const Brackets& pair : MatchBrackets(text)) {
    const bool ends_line = text[pair.open + 1] == '\n' || text[pair.open + 1] == '\r';
    pieces.push_back({{ends_line ? text.rfind('\n', pair.open) + 1 : pair.open, pair.open + 1},
                      {pair.close, pair.close + 1}});
  }
  return pieces;
}

// Words and single signs, each with the spaces after it.
Pieces Tokens(const std::string& text) {
  const auto is_word = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; };
  Pieces pieces;
  for (size_t begin = 0; begin < text.size(); begin = pieces.back().span.end) {
    size_t end = begin + 1;
    if (is_word(text[begin]) || absl::StrContains("%@#!^", text[begin])) {
      while (end < text.size() && is_word(text[end])) ++end;
    }
    while (end < text.size() && text[end] == ' ') ++end;
    pieces.push_back({{begin, end}});
  }
  return pieces;
}

}  // namespace

void ShrinkToOnePart(Search& search) {
  for (const std::string& flag : std::vector(search.best().flags)) {
    if (FlagName(flag) != "split-input-file") continue;
    const size_t equals = flag.find('=');
    const std::string marker = equals == std::string::npos || equals + 1 == flag.size()
                                   ? "// -----"
                                   : flag.substr(equals + 1);
    Shrink(search, [&](const std::string& text) { return SplitBefore(text, marker); });
  }
}

void ShrinkText(Search& search) {
  for (size_t depth = 0; depth < kStatementDepths; ++depth) {
    Shrink(search, [&](const std::string& text) { return Statements(text, depth); });
  }
  Shrink(search, BracketPairs);
  Shrink(search, [](const std::string& text) { return SplitBefore(text, "\n"); });
  Shrink(search, BracketContents);
  Shrink(search, Tokens);
}

}  // namespace mlird
