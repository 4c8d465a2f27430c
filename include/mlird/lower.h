// Finds a pipeline after which a module translates to LLVM IR, or repairs one.
//
//   mlird::v1::LowerRequest request;
//   *request.mutable_job() = job;
//   absl::StatusOr<mlird::v1::LowerResponse> response = mlird::Lower(client, request);

#ifndef MLIRD_LOWER_H_
#define MLIRD_LOWER_H_

#include <functional>

#include "mlird/client.h"
#include "mlird/v1/lower_service.pb.h"

namespace mlird {

// The answer's `pipeline` is empty if none was found. During the search, `on_progress` gets
// responses that have only `trials` and `elapsed`.
absl::StatusOr<v1::LowerResponse> Lower(
    Client& client, const v1::LowerRequest& request,
    const std::function<void(const v1::LowerResponse&)>& on_progress = nullptr);

}  // namespace mlird

#endif  // MLIRD_LOWER_H_
