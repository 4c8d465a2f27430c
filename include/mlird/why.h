// Why an op was not converted or rewritten.
//
//   mlird::v1::WhyRequest request;
//   *request.mutable_job() = job;
//   absl::StatusOr<mlird::v1::WhyResponse> response = mlird::AskWhy(client, request);

#ifndef MLIRD_WHY_H_
#define MLIRD_WHY_H_

#include "mlird/client.h"
#include "mlird/v1/why_service.pb.h"

namespace mlird {

// Runs the request's job, and reports the ops that failed a conversion or were left behind.
absl::StatusOr<v1::WhyResponse> AskWhy(Client& client, const v1::WhyRequest& request,
                                       absl::Time deadline = absl::InfiniteFuture());

}  // namespace mlird

#endif  // MLIRD_WHY_H_
