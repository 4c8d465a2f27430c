#include "client/trace/alignment.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace mlird {
namespace {

using Rows = std::vector<AlignedRow>;
constexpr int kNone = AlignedRow::kNone;

// Without indentation, the names of values and blocks, and the numbers of aliases.
std::string Bare(absl::string_view line) {
  std::string bare;
  char sigil = 0;
  for (const char c : absl::StripLeadingAsciiWhitespace(line)) {
    if (c == '%' || c == '^' || (c == '#' && sigil == 0)) sigil = c;
    if (!IsInName(c) && c != sigil && c != '#') sigil = 0;
    if (sigil == 0 || (sigil == '#' && !absl::ascii_isdigit(c))) bare += c;
  }
  return bare;
}

bool ReadAlike(absl::string_view a, absl::string_view b) { return a == b || Bare(a) == Bare(b); }

// Follows the renumbering of values through lines that differ in nothing else.
class Renaming {
 public:
  // Whether the line uses the same values in another order.
  bool IsSwap(absl::string_view before, absl::string_view after) {
    const std::vector<Name> old_names = NamesIn(before);
    const std::vector<Name> new_names = NamesIn(after);
    if (old_names.size() != new_names.size()) return false;
    Lines expected;
    Lines found;
    for (size_t i = 0; i < old_names.size(); ++i) {
      if (old_names[i].is_definition) {
        renamed_[old_names[i].text] = new_names[i].text;
        continue;
      }
      const auto known = renamed_.find(old_names[i].text);
      expected.push_back(known == renamed_.end() ? old_names[i].text : known->second);
      found.push_back(new_names[i].text);
    }
    if (expected == found) return false;
    std::ranges::sort(expected);
    std::ranges::sort(found);
    return expected == found;
  }

 private:
  struct Name {
    absl::string_view text;
    bool is_definition;
  };

  static std::vector<Name> NamesIn(absl::string_view line) {
    line = absl::StripLeadingAsciiWhitespace(line);
    const size_t results_end = absl::StartsWith(line, "%") ? line.find(" = ") : 0;
    std::vector<Name> names;
    for (size_t start = 0; (start = line.find('%', start)) != absl::string_view::npos;) {
      size_t end = start + 1;
      while (end < line.size() && IsInName(line[end])) ++end;
      const absl::string_view rest = line.substr(end);
      names.push_back({line.substr(start, end - start), start < results_end ||
                                                            absl::StartsWith(rest, ":") ||
                                                            absl::StartsWith(rest, " = ")});
      start = end;
    }
    return names;
  }

  std::map<absl::string_view, absl::string_view> renamed_;
};

Rows ByText(const Lines& before, const Lines& after) {
  Rows rows;
  Renaming renaming;
  int i = 0;
  int j = 0;
  for (const DiffRun& run : DiffLines(before, after, Compare::kWithoutValueNames)) {
    for (size_t n = 0; n < run.same; ++n, ++i, ++j) {
      const bool is_swap = renaming.IsSwap(before[i], after[j]);
      rows.push_back({is_swap ? AlignedRow::kChanged : AlignedRow::kSame, i, j});
    }
    for (size_t n = 0; n < std::max(run.removed, run.added); ++n) {
      rows.push_back({AlignedRow::kEdited, n < run.removed ? i++ : kNone,
                      n < run.added ? j++ : kNone, n == 0});
    }
  }
  return rows;
}

// One text, and the ops in it.
struct Side {
  Side(const Lines& text, const v1::TraceListing& listing)
      : lines(text), ops(text.size()), owners(text.size(), kNone), partners(text.size(), kNone) {
    for (int i = 0; i < listing.ops_size(); ++i) {
      const uint32_t line = listing.lines(i) - 1;
      if (line < ops.size() && ops[line] == 0) ops[line] = listing.ops(i);
    }
    // The ops that may yet have a line of their own, with their indentation.
    std::vector<std::pair<size_t, int>> open;
    for (int line = 0; line < std::ssize(text); ++line) {
      const size_t indent = text[line].find_first_not_of(' ');
      while (!open.empty() && open.back().first >= indent + (ops[line] == 0 ? 1 : 0))
        open.pop_back();
      if (ops[line] != 0) open.emplace_back(indent, line);
      if (!open.empty()) owners[line] = open.back().second;
    }
  }

  bool Closes(int line) const {
    return owners[line] != kNone &&
           absl::StartsWith(absl::StripLeadingAsciiWhitespace(lines[line]), "}");
  }

  const Lines& lines;
  // For each line: the op that starts there or zero, the line of the op that it is part of, and
  // for an op that is kept or replaced, its line in the other text.
  std::vector<uint32_t> ops;
  std::vector<int> owners;
  std::vector<int> partners;
};

// The name of an op without its dialect.
absl::string_view LastPart(absl::string_view name) { return name.substr(name.rfind('.') + 1); }

}  // namespace

// Chooses among the pairs of ops that lineage offers those that can stand side by side. The lines
// that start no op are then paired by their text, between those.
class Aligner::ByLineage {
 public:
  ByLineage(const Aligner& trace, const v1::TraceStep& step, const Lines& before,
            const Lines& after)
      : trace_(trace),
        old_(before, ListingOf(step.lineage().listing_before())),
        new_(after, ListingOf(step.lineage().listing_after())) {
    const v1::TraceListing& listing = ListingOf(step.lineage().listing_before());
    old_lines_.reserve(listing.ops_size());
    for (int i = 0; i < listing.ops_size(); ++i) {
      if (listing.lines(i) - 1 < before.size())
        old_lines_[listing.ops(i)] = static_cast<int>(listing.lines(i) - 1);
    }
    // The step and those that it started.
    for (auto at = trace.steps_.find(step.number()); at != trace.steps_.end(); ++at) {
      const v1::TraceStep& inner = *at->second;
      if (&inner != &step && (!inner.has_started_by() || inner.started_by() < step.number())) break;
      for (const v1::OpGroup& group : inner.lineage().changed()) {
        changed_.insert(group.ops().begin(), group.ops().end());
      }
    }
  }

  Rows Run() {
    OfferPairs();
    const std::vector<size_t> chosen = HeaviestChain(pairs_);
    for (const size_t index : chosen) {
      const LinePair& pair = pairs_[index];
      if (!IsKept(pair)) new_.partners[focuses_[index]] = static_cast<int>(pair.before);
    }
    for (const size_t index : chosen) {
      const LinePair& pair = pairs_[index];
      const int before = static_cast<int>(pair.before);
      FillUpTo(before, static_cast<int>(pair.after));
      const size_t first = rows_.size();
      AddUnpaired(before, focuses_[index]);
      AddPair(KindOf(before, focuses_[index]));
      rows_[first].starts_group = !IsKept(pair);
    }
    FillUpTo(static_cast<int>(old_.lines.size()), static_cast<int>(new_.lines.size()));
    return std::move(rows_);
  }

 private:
  // No number of replaced ops that is likely to stand in its way outweighs a kept one.
  static constexpr uint64_t kKeptWeight = 64;

  const v1::TraceListing& ListingOf(uint32_t id) const {
    return trace_.tree_.listings(static_cast<int>(id - 1));
  }
  Op OpOf(uint32_t op) const { return op < trace_.ops_.size() ? trace_.ops_[op] : Op(); }
  static bool IsKept(const LinePair& pair) { return pair.weight == kKeptWeight; }

  // The line of `op` before the step, or of the op that it came from by way of inner steps.
  int OldLineOf(uint32_t op) const {
    for (size_t turns = 0; op != 0 && turns <= trace_.steps_.size() * 2; ++turns) {
      if (const auto found = old_lines_.find(op); found != old_lines_.end()) return found->second;
      op = OpOf(op).source;
    }
    return kNone;
  }

  // One for each kept op, and one for each run of ops that came from one that is gone.
  void OfferPairs() {
    std::vector<int> origins(new_.ops.size(), kNone);
    for (int line = 0; line < std::ssize(new_.ops); ++line) {
      const int origin = origins[line] = OldLineOf(new_.ops[line]);
      if (origin == kNone || old_.ops[origin] != new_.ops[line]) continue;
      old_.partners[origin] = line;
      new_.partners[line] = origin;
    }
    int last_origin = kNone;
    for (int line = 0; line < std::ssize(new_.ops); ++line) {
      if (new_.ops[line] == 0) continue;
      const int origin = origins[line];
      const bool continues = std::exchange(last_origin, origin) == origin;
      if (origin == kNone) continue;
      const bool is_kept = new_.partners[line] != kNone;
      if (!is_kept && old_.partners[origin] != kNone) continue;
      if (is_kept || !continues) {
        pairs_.push_back(
            {static_cast<size_t>(origin), static_cast<size_t>(line), is_kept ? kKeptWeight : 1});
        focuses_.push_back(line);
      }
      if (is_kept) continue;
      // Of what an op became, its namesake stands beside it: math.rsqrt beside tosa.rsqrt.
      uint64_t& weight = pairs_.back().weight;
      if (weight < 4 &&
          LastPart(OpOf(new_.ops[line]).name) == LastPart(OpOf(old_.ops[origin]).name)) {
        focuses_.back() = line;
        weight = 4;
      } else if (continues) {
        weight = std::max<uint64_t>(weight, 2);
      }
    }
  }

  AlignedRow::Kind KindOf(int before, int after) const {
    const bool is_op = new_.ops[after] != 0;
    if (is_op && old_.ops[before] != new_.ops[after]) return AlignedRow::kEdited;
    if (is_op && changed_.contains(new_.ops[after])) return AlignedRow::kChanged;
    if (ReadAlike(old_.lines[before], new_.lines[after])) return AlignedRow::kSame;
    return IsOfKeptOp(after) ? AlignedRow::kChanged : AlignedRow::kEdited;
  }

  bool IsOfKeptOp(int after) const {
    const int owner = new_.owners[after];
    return owner != kNone && new_.partners[owner] != kNone &&
           old_.partners[new_.partners[owner]] == owner;
  }

  // Adds the rows for the lines before these two.
  void FillUpTo(int before, int after) {
    std::vector<int> old_loose;
    std::vector<int> new_loose;
    for (int line = next_before_; line < before; ++line) {
      if (old_.ops[line] == 0) old_loose.push_back(line);
    }
    for (int line = next_after_; line < after && !old_loose.empty(); ++line) {
      if (new_.ops[line] == 0) new_loose.push_back(line);
    }
    if (!new_loose.empty()) PairLooseLines(old_loose, new_loose);
    AddUnpaired(before, after);
  }

  // A closing brace goes only with that of its op's partner.
  void PairLooseLines(const std::vector<int>& old_loose, const std::vector<int>& new_loose) {
    std::vector<std::string> old_keys;
    std::vector<std::string> new_keys;
    old_keys.reserve(old_loose.size());
    new_keys.reserve(new_loose.size());
    for (const int line : old_loose) {
      old_keys.push_back(old_.Closes(line) ? absl::StrCat("}", old_.owners[line])
                                           : Bare(old_.lines[line]));
    }
    for (const int line : new_loose) {
      new_keys.push_back(new_.Closes(line) ? absl::StrCat("}", new_.partners[new_.owners[line]])
                                           : Bare(new_.lines[line]));
    }
    size_t i = 0;
    size_t j = 0;
    for (const DiffRun& run : DiffLines({old_keys.begin(), old_keys.end()},
                                        {new_keys.begin(), new_keys.end()}, Compare::kExactly)) {
      for (size_t n = 0; n < run.same; ++n, ++i, ++j) {
        AddUnpaired(old_loose[i], new_loose[j]);
        AddPair(KindOf(old_loose[i], new_loose[j]));
      }
      i += run.removed;
      j += run.added;
    }
  }

  // The new lines come first, since they are the rest of what the last op became.
  void AddUnpaired(int before, int after) {
    for (; next_after_ < after; ++next_after_) {
      const bool is_moved = IsOfKeptOp(next_after_) && IsMoved(new_, next_after_, moved_after_);
      rows_.push_back({is_moved ? AlignedRow::kMoved : AlignedRow::kEdited, kNone, next_after_});
    }
    for (; next_before_ < before; ++next_before_) {
      const int owner = old_.owners[next_before_];
      const bool is_moved = owner != kNone && old_.partners[owner] != kNone &&
                            IsMoved(old_, next_before_, moved_before_);
      rows_.push_back({is_moved ? AlignedRow::kMoved : AlignedRow::kEdited, next_before_, kNone});
    }
  }

  // For an unpaired line of a kept op. A block may be new in an op that has stayed where it was.
  static bool IsMoved(const Side& side, int line, std::unordered_set<int>& moved) {
    if (side.ops[line] != 0) moved.insert(line);
    return moved.contains(side.owners[line]);
  }

  void AddPair(AlignedRow::Kind kind) { rows_.push_back({kind, next_before_++, next_after_++}); }

  const Aligner& trace_;
  Side old_;
  Side new_;
  std::unordered_map<uint32_t, int> old_lines_;
  std::unordered_set<uint32_t> changed_;
  // Each starts at its `after`, and has the line at its index in `focuses_` beside its `before`.
  std::vector<LinePair> pairs_;
  std::vector<int> focuses_;

  Rows rows_;
  int next_before_ = 0;
  int next_after_ = 0;
  std::unordered_set<int> moved_before_;
  std::unordered_set<int> moved_after_;
};

Aligner::Aligner(const v1::TraceTree& tree) : tree_(tree) {
  for (const auto* steps : {&tree.steps(), &tree.filtered_steps()}) {
    for (const v1::TraceStep& step : *steps) {
      steps_[step.number()] = &step;
      for (const v1::OpGroup& group : step.lineage().made()) {
        for (int i = 0; i < group.ops_size(); ++i) {
          if (group.ops(i) >= ops_.size()) ops_.resize(group.ops(i) + 1);
          ops_[group.ops(i)] = {group.op_name(), group.sources().empty() ? 0 : group.sources(i)};
        }
      }
    }
  }
}

std::vector<AlignedRow> Aligner::Align(const v1::TraceStep& step, const Lines& before,
                                       const Lines& after) const {
  const v1::Lineage& lineage = step.lineage();
  if (lineage.listing_before() == 0 || lineage.listing_after() == 0) return ByText(before, after);
  return ByLineage(*this, step, before, after).Run();
}

}  // namespace mlird
