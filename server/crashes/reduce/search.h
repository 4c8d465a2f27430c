#ifndef MLIRD_SERVER_CRASHES_REDUCE_SEARCH_H_
#define MLIRD_SERVER_CRASHES_REDUCE_SEARCH_H_

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/crashes/reduce/judge.h"

namespace mlird {

// The smallest failing case so far, and the way there. The steps in steps.h offer it candidates.
// Once it is out of time or has met an error, it takes no more, and they return soon.
// Not thread-safe. Runs in the server.
class Search {
 public:
  struct Point {
    Case failing;
    // Zero where it is not known.
    uint64_t ops = 0;
  };

  struct Terms {
    // Whether a candidate meets the goal.
    std::function<absl::StatusOr<bool>(const Case&)> meets;
    absl::Time deadline;
    // Called after each trial, and told whether that gave a new best.
    std::function<void(bool)> on_trial;
    bool is_stack_overflow = false;
    // A candidate has to be a program that runs.
    bool is_program = false;
  };

  Search(Terms terms, Point start);

  const Case& best() const { return best_.failing; }
  const Point& point() const { return best_; }
  // Rises with each new best.
  uint64_t gains() const { return gains_; }
  bool is_program() const { return terms_.is_program; }

  // Makes `candidate` the best if it meets the goal. No candidate is run twice.
  bool Offer(Point candidate);
  // For the best in another form. It is taken also where it has been the best before.
  bool OfferAgain(Point candidate);
  // For a candidate with the input of the best.
  bool OfferCommand(Case candidate) { return Offer({std::move(candidate), best_.ops}); }

  // Delta debugging: tries to cut all of `count()` things, then each half, and so on down to one at
  // a time. `cut` offers the best without those from `begin` up to `end`.
  void Sweep(absl::FunctionRef<size_t()> count,
             absl::FunctionRef<bool(size_t begin, size_t end)> cut);
  // The chunk to go on with after one of `chunk` among `count` things, or zero for none.
  size_t NextChunk(size_t chunk, size_t count) const;

  // Whether the best overflows the stack by its sheer depth, as opposed to an endless recursion.
  // Such a case must not be cut to the very limit, which is elsewhere in another build.
  bool NeedsMargin() const;

  // Goes back to a best that was clearly larger. False if this is the first.
  bool Retreat();

  bool IsOver() const { return !status_.ok() || absl::Now() >= terms_.deadline; }
  void Fail(const absl::Status& status) { status_.Update(status); }
  const absl::Status& status() const { return status_; }

 private:
  const Terms terms_;
  Point best_;
  // Each is smaller than the one before by a factor, so all are a few times the size of the first.
  std::vector<Point> milestones_;
  // Whether each case, by its hash, met the goal.
  std::unordered_map<uint64_t, bool> tried_;
  uint64_t gains_ = 0;
  absl::Status status_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_CRASHES_REDUCE_SEARCH_H_
