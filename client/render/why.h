#ifndef MLIRD_CLIENT_RENDER_WHY_H_
#define MLIRD_CLIENT_RENDER_WHY_H_

#include <string>

#include "client/render/output.h"
#include "mlird/v1/why_service.pb.h"

namespace mlird {

// Each op with its reasons, and then the summary by name. Safe for a terminal.
std::string RenderWhyReport(const v1::WhyReport& report, const Painter& paint);

// Each edit, and its reason on a line below.
std::string RenderEdits(const google::protobuf::RepeatedPtrField<v1::PipelineEdit>& edits,
                        const Painter& paint);

}  // namespace mlird

#endif  // MLIRD_CLIENT_RENDER_WHY_H_
