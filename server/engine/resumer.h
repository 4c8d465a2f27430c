#ifndef MLIRD_SERVER_ENGINE_RESUMER_H_
#define MLIRD_SERVER_ENGINE_RESUMER_H_

#include <array>
#include <atomic>
#include <string>

#include "server/cache/result_cache.h"
#include "server/scheduler/runner.h"

namespace mlird {

// Starts a job after the first passes that it shares with an earlier one, from a checkpoint in the
// cache. To keep the IR after every pass would slow each first compile down. So a job keeps it
// where it parts from the jobs before, which is where its user is editing, and a slow job also
// before its last pass. Thread-safe. Runs in the server.
class Resumer {
 public:
  explicit Resumer(ResultCache& cache) : cache_(cache) {}

  // `build` tells the code that runs the job, and `blobs` the contents of its large files.
  absl::StatusOr<JobRun> Run(JobRunner& runner, const v1::Job& job, const RunOptions& options,
                             const std::string& build, const std::string& blobs);

 private:
  class Attempt;

  // Whether this key has been seen lately. From now on it has.
  bool NoteSeen(const std::string& key);

  ResultCache& cache_;
  std::array<std::atomic<uint64_t>, 16'384> seen_ = {};
};

}  // namespace mlird

#endif  // MLIRD_SERVER_ENGINE_RESUMER_H_
