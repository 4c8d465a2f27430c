// What a program does, as far as that is the compiler's duty to keep.

#ifndef MLIRD_SERVER_EXPLAIN_BISECT_BEHAVIOR_H_
#define MLIRD_SERVER_EXPLAIN_BISECT_BEHAVIOR_H_

#include <optional>
#include <string>

#include "mlird/v1/run_service.pb.h"

namespace mlird {

struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

struct Difference {
  // Such as "what it prints differs in line 3".
  std::string sentence;
  // The lines that differ, if there are any.
  std::string detail;
};

// Stands for what depends on where and how a buffer lies in memory.
inline constexpr char kMask[] = "<any>";

std::string Masked(std::string printed);

// Nothing if `other` ends, prints and returns as `right` does.
std::optional<Difference> Compare(const v1::RunResponse& right, const v1::RunResponse& other,
                                  const Tolerance& tolerance);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_BISECT_BEHAVIOR_H_
