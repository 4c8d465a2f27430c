#ifndef MLIRD_CLIENT_RENDER_AUDIT_H_
#define MLIRD_CLIENT_RENDER_AUDIT_H_

#include "client/render/output.h"
#include "mlird/v1/audit_service.pb.h"

namespace mlird {

// Such as "pass 'cse' on @main: valid IR has become invalid".
std::string DescribeFinding(const v1::Finding& finding);

// The findings, and what was not checked. Safe for a terminal.
std::string RenderFindings(const v1::AuditResponse& response, const Painter& paint);

// Indented, and with colour for the two sides of a difference.
std::string RenderDetail(const std::string& detail, const Painter& paint);

}  // namespace mlird

#endif  // MLIRD_CLIENT_RENDER_AUDIT_H_
