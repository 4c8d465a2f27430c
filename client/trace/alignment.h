// The IR before and after a step, laid side by side.

#ifndef MLIRD_CLIENT_TRACE_ALIGNMENT_H_
#define MLIRD_CLIENT_TRACE_ALIGNMENT_H_

#include <map>
#include <vector>

#include "client/trace/line_diff.h"
#include "mlird/v1/trace_service.pb.h"

namespace mlird {

// Each line of either text is in one row, in order.
struct AlignedRow {
  enum Kind {
    // But for the names of values and blocks.
    kSame,
    // One op, which the step changed.
    kChanged,
    // Lines that went or came. With lineage, one beside another was made from it.
    kEdited,
    // A kept op that has changed places with others, and so has a row on each side.
    kMoved,
  };
  static constexpr int kNone = -1;

  Kind kind = kSame;
  // Counted from 0.
  int before = kNone;
  int after = kNone;
  // Whether it is the first row of what one op became.
  bool starts_group = false;
};

class Aligner {
 public:
  // `tree` is from TraceJob(), and outlives this.
  explicit Aligner(const v1::TraceTree& tree);

  // By the step's lineage, or by the texts alone if it has none.
  std::vector<AlignedRow> Align(const v1::TraceStep& step, const Lines& before,
                                const Lines& after) const;

 private:
  class ByLineage;

  struct Op {
    absl::string_view name;
    uint32_t source = 0;
  };

  const v1::TraceTree& tree_;
  // By number, with the filtered ones.
  std::map<uint32_t, const v1::TraceStep*> steps_;
  std::vector<Op> ops_;
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_TRACE_ALIGNMENT_H_
