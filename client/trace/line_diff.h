// Diffs in time that grows as the texts do, however much they differ. A lowering rewrites most of a
// hundred thousand lines, on which a search for the shortest diff would not end.

#ifndef MLIRD_CLIENT_TRACE_LINE_DIFF_H_
#define MLIRD_CLIENT_TRACE_LINE_DIFF_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "client/render/output.h"

namespace mlird {

using Lines = std::vector<absl::string_view>;

// A line break at the end starts no further line.
Lines SplitLines(absl::string_view text);

// Whether `c` can be in the name of a value or block.
bool IsInName(char c);

// A line of the one text, and one of the other that could stand beside it.
struct LinePair {
  size_t before = 0;
  size_t after = 0;
  uint64_t weight = 1;
};

// Of pairs with rising `after`, the indexes of those that rise in `before` too, and weigh most.
std::vector<size_t> HeaviestChain(const std::vector<LinePair>& pairs);

// So many lines that both texts have, and then so many that only one has.
struct DiffRun {
  size_t same = 0;
  size_t removed = 0;
  size_t added = 0;
};

enum class Compare {
  kExactly,
  // One new op renumbers all the values and blocks behind it.
  kWithoutValueNames,
};

// The shortest diff where the texts differ within a thousand lines, and a short one elsewhere.
std::vector<DiffRun> DiffLines(const Lines& before, const Lines& after, Compare compare);

// The hunks of a unified diff, with three lines of context. Safe for a terminal.
std::string RenderHunks(absl::string_view before, absl::string_view after, const Painter& paint);

}  // namespace mlird

#endif  // MLIRD_CLIENT_TRACE_LINE_DIFF_H_
