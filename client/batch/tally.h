// What became of a batch's jobs.

#ifndef MLIRD_CLIENT_BATCH_TALLY_H_
#define MLIRD_CLIENT_BATCH_TALLY_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "mlird/v1/audit_service.pb.h"
#include "mlird/v1/result.pb.h"

namespace mlird {

struct FinishedJob {
  // Its place in the batch, from 0.
  uint64_t index = 0;
  std::string name;
  // An error means that the job was not run, or that its result could not be written. `output` is
  // empty where it went to a file.
  absl::StatusOr<v1::JobResult> result;
  // Without its `result`. Empty for a job that was not audited.
  v1::AuditResponse audit;
  // It was not sent, because the service had been given up.
  bool skipped = false;

  // OUTCOME_UNSPECIFIED for an error.
  v1::Outcome outcome() const { return result.ok() ? result->outcome() : v1::OUTCOME_UNSPECIFIED; }
  // Such as "timed_out", or "not_done" for an error.
  std::string Label() const;
  // Why it did not succeed, in one line.
  std::string Reason() const;
};

// Jobs that ended in the same way.
struct JobGroup {
  uint64_t count = 0;
  // The names of the first few in the batch, by their places.
  std::map<uint64_t, std::string> examples;
};

struct CrashGroup : JobGroup {
  std::string signature;
  std::string reason;
  // In the server's crash store.
  std::string id;
};

// Its size grows with the number of different bugs, not of jobs. Not thread-safe.
class Tally {
 public:
  // Returns false for a crash whose signature has been seen before.
  bool Add(const FinishedJob& job);

  uint64_t total() const { return total_; }
  uint64_t cached() const { return cached_; }
  // The jobs that succeeded, and had no file for their result.
  uint64_t unsaved() const { return unsaved_; }
  // For OUTCOME_UNSPECIFIED, those with an error.
  const JobGroup& with(v1::Outcome outcome) const { return by_outcome_[outcome]; }
  // The most frequent first.
  std::vector<CrashGroup> Crashes() const;
  absl::Duration elapsed() const { return absl::Now() - start_; }
  // The highest of its jobs'.
  int exit_code() const { return exit_code_; }

 private:
  const absl::Time start_ = absl::Now();
  uint64_t total_ = 0;
  uint64_t cached_ = 0;
  uint64_t unsaved_ = 0;
  int exit_code_ = 0;
  JobGroup by_outcome_[v1::Outcome_ARRAYSIZE];
  std::map<std::string, CrashGroup> crashes_;
};

// In the order of a summary.
inline constexpr v1::Outcome kBatchOutcomes[] = {
    v1::OUTCOME_OK,         v1::OUTCOME_FAILED,        v1::OUTCOME_CRASHED,
    v1::OUTCOME_TIMED_OUT,  v1::OUTCOME_OUT_OF_MEMORY, v1::OUTCOME_PROGRAM_FAILED,
    v1::OUTCOME_UNSPECIFIED};

// See FinishedJob::Label().
std::string BatchLabel(v1::Outcome outcome);

}  // namespace mlird

#endif  // MLIRD_CLIENT_BATCH_TALLY_H_
