// What commands print, for `mlird assist` to hand to other clients. Each is in its command's file,
// and safe for a terminal.

#ifndef MLIRD_CLIENT_COMMANDS_REPORTS_H_
#define MLIRD_CLIENT_COMMANDS_REPORTS_H_

#include <string>

#include "client/render/output.h"
#include "mlird/v1/bisect_service.pb.h"
#include "mlird/v1/trace_service.pb.h"

namespace mlird {

std::string RenderBisection(const v1::BisectResponse& response, const Painter& paint);

std::string RenderBlame(const v1::BlameOptions& options, const v1::BlameResponse& response,
                        const Painter& paint);

}  // namespace mlird

#endif  // MLIRD_CLIENT_COMMANDS_REPORTS_H_
