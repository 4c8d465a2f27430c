#include "client/trace/line_diff.h"

#include <algorithm>
#include <span>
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
        in_name = c == '%' || c == '^' || (in_name && (absl::ascii_isalnum(c) || c == '_'));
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
  Candidates(const Hashes& own, const Hashes& other) {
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

std::vector<Match> MatchLines(const Hashes& before, const Hashes& after) {
  const Candidates a(before, after);
  const Candidates b(after, before);
  const size_t tail =
      std::mismatch(a.hashes.rbegin(), a.hashes.rend(), b.hashes.rbegin(), b.hashes.rend()).first -
      a.hashes.rbegin();
  std::vector<Match> matches = MatchInWindows(std::span(a.hashes).first(a.hashes.size() - tail),
                                              std::span(b.hashes).first(b.hashes.size() - tail));
  for (size_t left = tail; left > 0; --left) {
    matches.emplace_back(a.hashes.size() - left, b.hashes.size() - left);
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
