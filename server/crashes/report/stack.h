// From a recorded stack to frames that a person can read. Thread-safe. Runs in the server.

#ifndef MLIRD_SERVER_CRASHES_REPORT_STACK_H_
#define MLIRD_SERVER_CRASHES_REPORT_STACK_H_

#include <string>
#include <vector>

#include "mlird/v1/crash.pb.h"
#include "server/scheduler/run_options.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace mlird {

// One thread's stack, innermost first, without the frames that mlird itself adds.
class Stack {
 public:
  // `recorded` is in the flight record of `run`.
  Stack(const JobRun& run, const RecordedStack& recorded);

  // Whether one of the innermost `depth` functions has a match for `pattern` in its short name.
  bool Has(const re2::RE2& pattern, size_t depth = SIZE_MAX) const;

  // Whether the thread only waits for other threads, or for work.
  bool IsIdle() const;

  // Drops abort(), report_fatal_error() and the like, so that their caller comes first.
  void DropLastRites();

  // With recursion folded.
  google::protobuf::RepeatedPtrField<v1::Frame> Frames() const;

  // The innermost functions, as far out as the bug is likely to be, and never beyond the point
  // where MLIR hands over to a pass, pattern, folder or verifier: from there on the stack depends
  // on the input and the thread.
  std::vector<std::string> Culprits() const;

  // The functions that call one another over and over, sorted. Which of them the stack ran out in
  // is chance.
  std::vector<std::string> Recursion() const;

 private:
  struct Entry {
    v1::Frame frame;
    std::string short_name;
    // As opposed to the system's libraries.
    bool is_in_compiler = false;
    bool may_be_culprit = false;
  };

  std::vector<Entry> inner_;
  // How many frames lay between the two ends of a deep stack.
  uint32_t omitted_ = 0;
  std::vector<Entry> outer_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_CRASHES_REPORT_STACK_H_
