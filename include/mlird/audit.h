// Looks for faults of passes that an ordinary run can miss.

#ifndef MLIRD_AUDIT_H_
#define MLIRD_AUDIT_H_

#include "mlird/client.h"
#include "mlird/v1/audit_service.pb.h"

namespace mlird {

// `job` is sealed.
absl::StatusOr<v1::AuditResponse> Audit(Client& client, const v1::Job& job,
                                        absl::Time deadline = absl::InfiniteFuture());

}  // namespace mlird

#endif  // MLIRD_AUDIT_H_
