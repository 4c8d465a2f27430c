#include "mlird/audit.h"

#include "client/api/connection.h"
#include "mlird/v1/audit_service.grpc.pb.h"

namespace mlird {

absl::StatusOr<v1::AuditResponse> Audit(Client& client, const v1::Job& job, absl::Time deadline) {
  v1::AuditRequest request;
  *request.mutable_job() = job;
  return client.connection().Unary<v1::AuditService>(&v1::AuditService::Stub::Audit, request,
                                                     deadline);
}

}  // namespace mlird
