// The ways to tell what became of a batch.

#ifndef MLIRD_CLIENT_BATCH_REPORT_H_
#define MLIRD_CLIENT_BATCH_REPORT_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/batch/tally.h"
#include "client/render/output.h"

namespace mlird {

// Not thread-safe.
class BatchReport {
 public:
  virtual ~BatchReport() = default;

  // Jobs come as they finish. `is_new` is what Tally::Add() returned.
  virtual void Add(const FinishedJob& job, bool is_new) = 0;

  // Called several times a second.
  virtual void ShowProgress(const Tally& /*tally*/) {}

  virtual absl::Status Finish(const Tally& tally) = 0;
};

// Messages on standard error as they come, a progress bar there if `with_bar`, and a summary on
// standard output.
std::unique_ptr<BatchReport> MakeTextReport(const Console& console, bool with_bar,
                                            std::optional<uint64_t> expected_jobs);

// One JSON object on standard output, at the end.
absl::StatusOr<std::unique_ptr<BatchReport>> MakeJsonReport(const Console& console);

// Empties the file at once, so that a bad path shows before the jobs run, and no earlier report is
// taken for this one.
absl::StatusOr<std::unique_ptr<BatchReport>> MakeJunitReport(const std::string& path);

}  // namespace mlird

#endif  // MLIRD_CLIENT_BATCH_REPORT_H_
