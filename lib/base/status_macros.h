// Early returns for absl::Status and absl::StatusOr.

#ifndef MLIRD_LIB_BASE_STATUS_MACROS_H_
#define MLIRD_LIB_BASE_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define MLIRD_RETURN_IF_ERROR(expression)                               \
  do {                                                                  \
    if (absl::Status mlird_status = (expression); !mlird_status.ok()) { \
      return mlird_status;                                              \
    }                                                                   \
  } while (false)

#define MLIRD_CONCAT_INNER(a, b) a##b
#define MLIRD_CONCAT(a, b) MLIRD_CONCAT_INNER(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define MLIRD_ASSIGN_OR_RETURN_INNER(holder, target, expression) \
  auto holder = (expression);                                    \
  if (!holder.ok()) return std::move(holder).status();           \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)

#define MLIRD_ASSIGN_OR_RETURN(target, expression) \
  MLIRD_ASSIGN_OR_RETURN_INNER(MLIRD_CONCAT(mlird_value_, __LINE__), target, expression)

#endif  // MLIRD_LIB_BASE_STATUS_MACROS_H_
