// Shrinks a failing job to a small reproducer.

#ifndef MLIRD_REDUCE_H_
#define MLIRD_REDUCE_H_

#include <functional>

#include "mlird/client.h"
#include "mlird/v1/reduce_service.pb.h"

namespace mlird {

struct ReduceHooks {
  // Gets each new best, and the same again with newer counts. What it got last is all that is left
  // if the call then fails.
  std::function<void(const v1::ReduceResponse&)> on_progress = [](const v1::ReduceResponse&) {};
  // Polled on another thread. Once it is true, the call ends as Cancelled.
  std::function<bool()> should_stop = [] { return false; };
};

// The job's result and the last reduction. That is unset if the job had no failure to reduce.
absl::StatusOr<v1::ReduceResponse> Reduce(Client& client, const v1::ReduceRequest& request,
                                          const ReduceHooks& hooks = {});

}  // namespace mlird

#endif  // MLIRD_REDUCE_H_
