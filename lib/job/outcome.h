// From the way that a child ended to its job's outcome.

#ifndef MLIRD_LIB_JOB_OUTCOME_H_
#define MLIRD_LIB_JOB_OUTCOME_H_

#include <memory>
#include <optional>

#include "lib/job/limits.h"
#include "lib/wire/flight_record.h"
#include "mlird/v1/result.pb.h"

namespace mlird {

// Why the server ended a child.
enum class Stop { kNone, kCancelled, kTime, kMemory, kOutput };

struct ChildExit {
  Stop stop = Stop::kNone;
  // The limits that this child had.
  Limits limits;
  // Whether its time ran out because it was stopped, or waited for its caller's streams.
  bool was_held_up = false;
  // Set if the driver returned. The rest is then not.
  std::optional<int> returned;
  int wait_status = 0;
  // A copy made after the child's death. Untrusted.
  std::unique_ptr<FlightRecord> record;
};

// Whether somebody or the system ended the child or held it up. That says nothing of the compiler,
// so it is neither run again nor stored.
bool HasOutsideCause(const ChildExit& exit);

// Sets the result's outcome, exit code or signal, and crash.
void ClassifyOutcome(const ChildExit& exit, v1::JobResult& result);

// After that, for a child that had begun to run a compiled program.
void BlameProgram(const ChildExit& exit, v1::JobResult& result);

// Such as "ok" and "timed_out", for logs and counters.
std::string OutcomeLabel(v1::Outcome outcome);

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_OUTCOME_H_
