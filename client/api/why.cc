#include "mlird/why.h"

#include "client/api/connection.h"
#include "mlird/v1/why_service.grpc.pb.h"

namespace mlird {

absl::StatusOr<v1::WhyResponse> AskWhy(Client& client, const v1::WhyRequest& request,
                                       absl::Time deadline) {
  return client.connection().Unary<v1::WhyService>(&v1::WhyService::Stub::Why, request, deadline);
}

}  // namespace mlird
