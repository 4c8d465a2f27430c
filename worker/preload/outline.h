#ifndef MLIRD_WORKER_PRELOAD_OUTLINE_H_
#define MLIRD_WORKER_PRELOAD_OUTLINE_H_

#include "absl/strings/string_view.h"
#include "mlird/internal/dumps.pb.h"

namespace mlird {

// The ops in `text`, which some version of MLIR has printed in the generic form. That form has one
// op a line, indented by its depth, so this needs no MLIR. Runs in a child.
internal::Outline OutlineGenericForm(absl::string_view text);

}  // namespace mlird

#endif  // MLIRD_WORKER_PRELOAD_OUTLINE_H_
