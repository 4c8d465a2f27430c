#ifndef MLIRD_CLIENT_COMPARE_RENDER_H_
#define MLIRD_CLIENT_COMPARE_RENDER_H_

#include <string>

#include "client/render/output.h"
#include "mlird/v1/comparison.pb.h"

namespace mlird {

// For a person, with each diff cut short unless `whole_diffs`. Safe for a terminal.
std::string RenderComparison(const v1::Comparison& comparison, bool whole_diffs,
                             const Painter& paint);

}  // namespace mlird

#endif  // MLIRD_CLIENT_COMPARE_RENDER_H_
