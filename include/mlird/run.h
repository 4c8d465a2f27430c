// Runs a module, and finds the pass that changes what it computes.
//
//   mlird::v1::RunRequest request;
//   *request.mutable_job() = job;
//   request.mutable_call()->add_arguments()->set_literal("[1, 2, 3]");
//   absl::StatusOr<mlird::v1::RunResponse> response = mlird::RunModule(client, request);

#ifndef MLIRD_RUN_H_
#define MLIRD_RUN_H_

#include <functional>

#include "mlird/client.h"
#include "mlird/v1/bisect_service.pb.h"
#include "mlird/v1/run_service.pb.h"

namespace mlird {

// A call that does not fit the entry is InvalidArgument.
absl::StatusOr<v1::RunResponse> RunModule(Client& client, const v1::RunRequest& request,
                                          absl::Time deadline = absl::InfiniteFuture());

// `on_progress` is told what the search is doing.
absl::StatusOr<v1::BisectResponse> Bisect(
    Client& client, const v1::BisectRequest& request,
    const std::function<void(const std::string&)>& on_progress = nullptr);

// From and to the bytes of a NumPy .npy file. NumPy has no bf16, so that is written as f32.
absl::StatusOr<v1::Array> ParseNpy(absl::string_view bytes);
absl::StatusOr<std::string> FormatNpy(const v1::Array& array);

}  // namespace mlird

#endif  // MLIRD_RUN_H_
