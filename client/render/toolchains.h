#ifndef MLIRD_CLIENT_RENDER_TOOLCHAINS_H_
#define MLIRD_CLIENT_RENDER_TOOLCHAINS_H_

#include <string>
#include <vector>

#include "client/render/output.h"
#include "mlird/v1/toolchain_service.pb.h"

namespace mlird {

// A table of toolchains by features. Below it stands what would give each the rest.
std::string RenderToolchains(const std::vector<v1::ToolchainStatus>& toolchains,
                             const Painter& paint);

}  // namespace mlird

#endif  // MLIRD_CLIENT_RENDER_TOOLCHAINS_H_
