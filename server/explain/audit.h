// Runs a job again and again under conditions that must not change what it does: what freed and new
// memory holds, where the heap's blocks lie, and whether there are threads. Two runs that are
// compared differ in one of those only. Thread-safe. Runs in the server.

#ifndef MLIRD_SERVER_EXPLAIN_AUDIT_H_
#define MLIRD_SERVER_EXPLAIN_AUDIT_H_

#include "mlird/v1/audit_service.pb.h"
#include "server/engine/engine.h"

namespace mlird {

// AuditService.Audit.
absl::Status Audit(Engine& engine, const Call& call, const v1::AuditRequest& request,
                   v1::AuditResponse& response);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_AUDIT_H_
