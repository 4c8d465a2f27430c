#include "client/api/retry.h"

#include <algorithm>

#include "absl/random/random.h"
#include "absl/time/clock.h"

namespace mlird {

absl::Status RetryWhileUnavailable(absl::Duration patience, absl::Time deadline,
                                   absl::FunctionRef<absl::Status()> attempt) {
  absl::Status status = attempt();
  if (!absl::IsUnavailable(status)) return status;
  const absl::Time end = std::min(deadline, absl::Now() + patience);
  absl::InsecureBitGen random;
  for (absl::Duration pause = absl::Milliseconds(10); absl::IsUnavailable(status);
       pause = std::min(pause * 2, absl::Seconds(1))) {
    const absl::Duration scattered = pause * absl::Uniform(random, 0.5, 1.5);
    if (absl::Now() + scattered >= end) break;
    absl::SleepFor(scattered);
    status = attempt();
  }
  return status;
}

}  // namespace mlird
