#ifndef MLIRD_CLIENT_FLAGS_JOB_SETTINGS_H_
#define MLIRD_CLIENT_FLAGS_JOB_SETTINGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "lib/base/flags.h"
#include "mlird/v1/job.pb.h"

namespace mlird {

// The flags that go with a job of any form: --send, --send-env, --timeout, --memory, --no-cache and
// --toolchain.
class JobSettings {
 public:
  void AddTo(Flags& flags);
  // For a command that sets the job's toolchain itself.
  void AddWithoutToolchainTo(Flags& flags);

  // Reads the files and variables to send, unless the job is open.
  absl::Status ApplyTo(v1::Job& job, const std::string& folder) const;

 private:
  std::vector<std::string> sent_;
  std::vector<std::string> variables_;
  absl::Duration timeout_;
  uint64_t memory_ = 0;
  bool no_cache_ = false;
  std::optional<std::string> toolchain_;
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_FLAGS_JOB_SETTINGS_H_
