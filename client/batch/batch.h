// Runs many jobs over one connection.
//
// Each job is a Compile call of its own, so that a proxy can route it, and the client library can
// send it again if its server is lost. A fixed number of threads each take the next entry, read its
// files, make the call and write the result. The calling thread only shows progress, and waits for
// them or for a signal.

#ifndef MLIRD_CLIENT_BATCH_BATCH_H_
#define MLIRD_CLIENT_BATCH_BATCH_H_

#include <functional>
#include <memory>
#include <vector>

#include "client/batch/entry.h"
#include "client/batch/report.h"
#include "client/flags/command.h"

namespace mlird {

struct BatchPlan {
  std::unique_ptr<EntrySource> entries;
  // Called on many threads at once.
  std::function<absl::StatusOr<v1::Job>(const BatchEntry&)> make_job;
  std::vector<std::unique_ptr<BatchReport>> reports;
  // How many jobs may be under way at once.
  int window = 1;
  // A job with a finding then counts as failed.
  bool audits = false;
};

// Returns the exit code. On SIGINT, SIGTERM or SIGHUP, it finishes the reports with the jobs that
// are done, and the process dies of that signal. Call it before the process has other threads.
absl::StatusOr<int> RunBatch(BatchPlan plan, const Invocation& invocation);

}  // namespace mlird

#endif  // MLIRD_CLIENT_BATCH_BATCH_H_
