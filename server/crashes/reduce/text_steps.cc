#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/crashes/reduce/steps.h"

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

using Splitter = absl::FunctionRef<Pieces(const std::string&)>;
using Cutter = absl::FunctionRef<std::string(const std::string&, const Pieces&, size_t, size_t)>;

void Shrink(Search& search, Splitter split, Cutter cut = Without, uint64_t ops = 0) {
  Pieces pieces = split(search.best().input);
  search.Sweep([&] { return pieces.size(); },
               [&](size_t begin, size_t end) {
                 Case candidate = search.best();
                 candidate.input = cut(candidate.input, pieces, begin, end);
                 if (!search.Offer({std::move(candidate), ops})) return false;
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

// Words and single signs, each with the spaces after it. Line breaks stay, for the reader.
Pieces Tokens(const std::string& text) {
  const auto is_word = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; };
  Pieces pieces;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    end = begin + 1;
    if (is_word(text[begin]) || absl::StrContains("%@#!^", text[begin])) {
      while (end < text.size() && is_word(text[end])) ++end;
    }
    while (end < text.size() && text[end] == ' ') ++end;
    if (text[begin] != '\n') pieces.push_back({{begin, end}});
  }
  return pieces;
}

// The first "#name" or "!name" in `text`. If there is none, the empty end of `text`.
absl::string_view NextName(absl::string_view text) {
  const size_t begin = std::min(text.find_first_of("#!"), text.size());
  size_t end = std::min(begin + 1, text.size());
  while (end < text.size() &&
         (absl::ascii_isalnum(text[end]) || absl::StrContains("_.$", text[end]))) {
    ++end;
  }
  return text.substr(begin, end - begin);
}

absl::string_view TextOf(const std::string& text, const Span& span) {
  return absl::string_view(text).substr(span.begin, span.end - span.begin);
}

Pieces AliasDefinitions(const std::string& text) {
  Pieces pieces;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    end = std::min(text.find('\n', begin), text.size() - 1) + 1;
    if (text[begin] == '#' || text[begin] == '!') pieces.push_back({{begin, end}});
  }
  return pieces;
}

// Each alias goes, and the first alias that it was made of takes its place. So a chain gets shorter
// where erasing a link would break it.
std::string BypassAliases(const std::string& text, const Pieces& aliases, size_t begin,
                          size_t end) {
  absl::flat_hash_map<absl::string_view, absl::string_view> heirs;
  for (size_t i = 0; i < end; ++i) {
    absl::string_view line = TextOf(text, aliases[i].span);
    const absl::string_view name = NextName(line);
    absl::string_view heir = name;
    for (absl::string_view part = name; i >= begin && heir == name && !part.empty();) {
      line.remove_prefix(part.end() - line.begin());
      part = NextName(line);
      if (const auto known = heirs.find(part); known != heirs.end()) heir = known->second;
    }
    heirs[name] = heir;
  }
  const std::string shorter = Without(text, aliases, begin, end);
  std::string result;
  for (absl::string_view rest = shorter; !rest.empty();) {
    const absl::string_view name = NextName(rest);
    const auto known = heirs.find(name);
    absl::StrAppend(&result, rest.substr(0, name.begin() - rest.begin()),
                    known == heirs.end() ? name : known->second);
    rest.remove_prefix(name.end() - rest.begin());
  }
  return result;
}

// The items of the outermost list in each definition, with a comma each.
Pieces AliasParameters(const std::string& text) {
  Pieces pieces;
  for (const Piece& alias : AliasDefinitions(text)) {
    const std::string line(TextOf(text, alias.span));
    const std::vector<Brackets> pairs = MatchBrackets(line);
    if (pairs.empty()) continue;
    size_t item = pairs[0].open + 1;
    auto inner = pairs.begin() + 1;
    for (size_t i = item; i <= pairs[0].close; ++i) {
      while (inner != pairs.end() && inner->open < i) ++inner;
      if (inner != pairs.end() && inner->open == i) i = inner->close;
      if (line[i] != ',' && i != pairs[0].close) continue;
      const bool is_first = line[item] != ',';
      if (is_first && i == pairs[0].close) break;
      pieces.push_back({{alias.span.begin + item, alias.span.begin + i + (is_first ? 1 : 0)}});
      item = i;
    }
  }
  return pieces;
}

}  // namespace

void ShrinkAliases(Search& search) {
  Shrink(search, AliasDefinitions, BypassAliases, search.point().ops);
  Shrink(search, AliasParameters, Without, search.point().ops);
}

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
