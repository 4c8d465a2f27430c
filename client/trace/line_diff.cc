#include "client/trace/line_diff.h"

#include <algorithm>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/base/text.h"

namespace mlird {
namespace {

constexpr size_t kWindow = 1000;
constexpr size_t kContext = 3;
constexpr int kMaxAnchorLevels = 4;

using Hashes = std::vector<size_t>;
// A line of the one text and its equal in the other.
using Match = std::pair<size_t, size_t>;

Hashes HashLines(const Lines& lines, Compare compare) {
  Hashes hashes;
  std::string bare;
  for (absl::string_view line : lines) {
    if (compare == Compare::kWithoutValueNames) {
      bare.clear();
      bool in_name = false;
      for (const char c : line) {
        in_name = c == '%' || c == '^' || (in_name && IsInName(c));
        if (!in_name) bare += c;
      }
      line = absl::StripLeadingAsciiWhitespace(bare);
    }
    hashes.push_back(absl::HashOf(line));
  }
  return hashes;
}

// The lines that the other text has somewhere. Only these can match.
struct Candidates {
  Candidates(std::span<const size_t> own, std::span<const size_t> other) {
    const std::unordered_set<size_t> theirs(other.begin(), other.end());
    for (size_t line = 0; line < own.size(); ++line) {
      if (!theirs.contains(own[line])) continue;
      hashes.push_back(own[line]);
      lines.push_back(line);
    }
  }

  Hashes hashes;
  std::vector<size_t> lines;
};

// The O(NP) search of Wu, Manber, Myers and Miller. Diagonal d has the places where line i of
// `shorter` meets line i + d of `longer`.
std::vector<Match> CommonLines(std::span<const size_t> shorter, std::span<const size_t> longer) {
  // The last run of matches of a path: up to `end` in `longer`, after the run at `previous`.
  struct Run {
    int diagonal;
    int start;
    int end;
    size_t previous;
  };
  const int last = static_cast<int>(longer.size() - shorter.size());
  std::vector<Run> runs = {{.end = -1}};
  // For each diagonal, the run that has got furthest on it.
  std::vector<size_t> furthest(shorter.size() + longer.size() + 3);
  const auto on = [&](int diagonal) -> size_t& { return furthest[diagonal + shorter.size() + 1]; };
  const auto extend = [&](int diagonal) {
    const bool adds = runs[on(diagonal - 1)].end >= runs[on(diagonal + 1)].end;
    const size_t previous = on(adds ? diagonal - 1 : diagonal + 1);
    const int start = runs[previous].end + (adds ? 1 : 0);
    const auto differs =
        std::ranges::mismatch(shorter.subspan(start - diagonal), longer.subspan(start));
    on(diagonal) = runs.size();
    runs.push_back({diagonal, start, static_cast<int>(differs.in2 - longer.begin()), previous});
  };
  for (int removed = 0; std::cmp_less(runs[on(last)].end, longer.size()); ++removed) {
    for (int diagonal = -removed; diagonal < last; ++diagonal) extend(diagonal);
    for (int diagonal = last + removed; diagonal >= last; --diagonal) extend(diagonal);
  }
  std::vector<Match> matches;
  for (size_t index = on(last); index != 0; index = runs[index].previous) {
    const Run& run = runs[index];
    for (int j = run.end - 1; j >= run.start; --j) matches.emplace_back(j - run.diagonal, j);
  }
  std::ranges::reverse(matches);
  return matches;
}

std::vector<Match> ShortestDiff(std::span<const size_t> a, std::span<const size_t> b) {
  if (a.size() < b.size()) return CommonLines(a, b);
  std::vector<Match> matches = CommonLines(b, a);
  for (auto& [i, j] : matches) std::swap(i, j);
  return matches;
}

// Slides a window over each text, and trusts the matches in the first half of both.
std::vector<Match> MatchInWindows(std::span<const size_t> a, std::span<const size_t> b) {
  std::vector<Match> matches;
  for (size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    if (a[i] == b[j]) {
      matches.emplace_back(i++, j++);
      continue;
    }
    const size_t a_left = a.size() - i;
    const size_t b_left = b.size() - j;
    const bool is_last = std::max(a_left, b_left) <= kWindow;
    const size_t known = matches.size();
    for (const auto& [x, y] : ShortestDiff(a.subspan(i, std::min(a_left, kWindow)),
                                           b.subspan(j, std::min(b_left, kWindow)))) {
      matches.emplace_back(i + x, j + y);
      if (!is_last && std::max(x, y) >= kWindow / 2) break;
    }
    if (is_last) break;
    if (matches.size() > known) {
      i = matches.back().first + 1;
      j = matches.back().second + 1;
    }
    // With no match left in the windows, the longer text has the lines that are in the way.
    if (std::max(a_left - (a.size() - i), b_left - (b.size() - j)) < kWindow / 2) {
      (a.size() - i > b.size() - j ? i : j) += kWindow / 2;
    }
  }
  return matches;
}

// A model's layers look alike, so a window can match the lines of one with those of another. But
// lines that a pass left alone are as many after it as before, and the n-th is still the n-th.
std::vector<Match> FindAnchors(std::span<const size_t> a, std::span<const size_t> b) {
  struct Uses {
    std::vector<size_t> in_a;
    size_t in_b = 0;
    size_t taken = 0;
  };
  std::unordered_map<size_t, Uses> uses;
  for (size_t i = 0; i < a.size(); ++i) uses[a[i]].in_a.push_back(i);
  for (const size_t hash : b) ++uses[hash].in_b;
  std::vector<LinePair> pairs;
  for (size_t j = 0; j < b.size(); ++j) {
    Uses& line = uses[b[j]];
    if (line.in_a.size() == line.in_b) pairs.push_back({line.in_a[line.taken++], j});
  }
  std::vector<Match> anchors;
  for (const size_t i : HeaviestChain(pairs)) anchors.emplace_back(pairs[i].before, pairs[i].after);
  return anchors;
}

std::vector<Match> MatchLines(std::span<const size_t> before, std::span<const size_t> after,
                              int levels = kMaxAnchorLevels) {
  if (before.empty() || after.empty()) return {};
  const Candidates a(before, after);
  const Candidates b(after, before);
  std::vector<Match> anchors;
  if (levels > 0 && std::max(before.size(), after.size()) > kWindow)
    anchors = FindAnchors(a.hashes, b.hashes);
  std::vector<Match> matches;
  if (anchors.empty()) {
    const size_t tail =
        std::mismatch(a.hashes.rbegin(), a.hashes.rend(), b.hashes.rbegin(), b.hashes.rend())
            .first -
        a.hashes.rbegin();
    matches = MatchInWindows(std::span(a.hashes).first(a.hashes.size() - tail),
                             std::span(b.hashes).first(b.hashes.size() - tail));
    for (size_t left = tail; left > 0; --left) {
      matches.emplace_back(a.hashes.size() - left, b.hashes.size() - left);
    }
  } else {
    anchors.emplace_back(a.hashes.size(), b.hashes.size());
    Match next = {0, 0};
    for (const auto& [i, j] : anchors) {
      for (const auto& [x, y] :
           MatchLines(std::span(a.hashes).subspan(next.first, i - next.first),
                      std::span(b.hashes).subspan(next.second, j - next.second), levels - 1)) {
        matches.emplace_back(next.first + x, next.second + y);
      }
      matches.emplace_back(i, j);
      next = {i + 1, j + 1};
    }
    matches.pop_back();
  }
  for (auto& [i, j] : matches) std::tie(i, j) = Match(a.lines[i], b.lines[j]);
  return matches;
}

// Gathers the lines of one hunk after another.
class HunkWriter {
 public:
  HunkWriter(const Lines& before, const Lines& after, const Painter& paint)
      : before_(before), after_(after), paint_(paint) {}

  std::string Write(const std::vector<DiffRun>& runs) {
    for (const DiffRun& run : runs) {
      const bool has_edits = run.removed + run.added > 0;
      const size_t trailing = hunk_.empty() ? 0 : std::min(run.same, kContext);
      const size_t leading = has_edits ? std::min(run.same - trailing, kContext) : 0;
      AddContext(trailing);
      if (const size_t skipped = run.same - trailing - leading; skipped > 0) {
        EndHunk();
        start_ = {i_ += skipped, j_ += skipped};
      }
      AddContext(leading);
      for (size_t n = 0; n < run.removed; ++n) AddEdit(Color::kRed, "-", before_[i_++]);
      for (size_t n = 0; n < run.added; ++n) AddEdit(Color::kGreen, "+", after_[j_++]);
    }
    EndHunk();
    return std::move(text_);
  }

 private:
  void AddContext(size_t count) {
    for (; count > 0; --count, ++i_) absl::StrAppend(&hunk_, " ", ForTerminal(after_[j_++]), "\n");
  }

  void AddEdit(Color color, absl::string_view mark, absl::string_view line) {
    absl::StrAppend(&hunk_, paint_(color, absl::StrCat(mark, line)), "\n");
  }

  void EndHunk() {
    if (hunk_.empty()) return;
    const auto range = [](size_t start, size_t end) {
      return absl::StrCat(end > start ? start + 1 : start, ",", end - start);
    };
    const std::string header =
        absl::StrCat("@@ -", range(start_.first, i_), " +", range(start_.second, j_), " @@");
    absl::StrAppend(&text_, paint_(Color::kCyan, header), "\n", hunk_);
    hunk_.clear();
  }

  const Lines& before_;
  const Lines& after_;
  const Painter& paint_;
  size_t i_ = 0;
  size_t j_ = 0;
  Match start_ = {0, 0};
  std::string hunk_;
  std::string text_;
};

}  // namespace

Lines SplitLines(absl::string_view text) {
  Lines lines = absl::StrSplit(text, '\n');
  if (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

bool IsInName(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.' || c == '$';
}

std::vector<size_t> HeaviestChain(const std::vector<LinePair>& pairs) {
  // A chain's weight, and one more than the index of its last pair.
  using Chain = std::pair<uint64_t, size_t>;
  size_t lines = 0;
  for (const LinePair& pair : pairs) lines = std::max(lines, pair.before + 1);
  // A Fenwick tree of the heaviest chains that end before each line.
  std::vector<Chain> tree(lines + 1);
  const auto heaviest_before = [&](size_t line) {
    Chain best;
    for (; line > 0; line &= line - 1) best = std::max(best, tree[line]);
    return best;
  };
  std::vector<size_t> previous(pairs.size());
  for (size_t i = 0; i < pairs.size(); ++i) {
    const auto [weight, last] = heaviest_before(pairs[i].before);
    previous[i] = last;
    for (size_t at = pairs[i].before + 1; at <= lines; at += at & -at) {
      tree[at] = std::max(tree[at], Chain(weight + pairs[i].weight, i + 1));
    }
  }
  std::vector<size_t> chain;
  for (size_t last = heaviest_before(lines).second; last != 0; last = previous[last - 1])
    chain.push_back(last - 1);
  std::ranges::reverse(chain);
  return chain;
}

std::vector<DiffRun> DiffLines(const Lines& before, const Lines& after, Compare compare) {
  std::vector<DiffRun> runs(1);
  Match next = {0, 0};
  const auto skip_to = [&](size_t i, size_t j) {
    runs.back().removed = i - next.first;
    runs.back().added = j - next.second;
  };
  for (const Match& match : MatchLines(HashLines(before, compare), HashLines(after, compare))) {
    if (match != next) {
      skip_to(match.first, match.second);
      runs.emplace_back();
    }
    ++runs.back().same;
    next = {match.first + 1, match.second + 1};
  }
  skip_to(before.size(), after.size());
  return runs;
}

std::string RenderHunks(absl::string_view before, absl::string_view after, const Painter& paint) {
  const Lines old_lines = SplitLines(before);
  const Lines new_lines = SplitLines(after);
  return HunkWriter(old_lines, new_lines, paint)
      .Write(DiffLines(old_lines, new_lines, Compare::kExactly));
}

}  // namespace mlird
