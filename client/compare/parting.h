#ifndef MLIRD_CLIENT_COMPARE_PARTING_H_
#define MLIRD_CLIENT_COMPARE_PARTING_H_

#include <string>

#include "mlird/client.h"
#include "mlird/v1/comparison.pb.h"

namespace mlird {

// Traces `job` on the toolchains `a` and `b`. Where that shows no step at which they part, the
// error's message says why.
absl::StatusOr<v1::Parting> FindParting(Client& client, const v1::Job& job, const std::string& a,
                                        const std::string& b);

}  // namespace mlird

#endif  // MLIRD_CLIENT_COMPARE_PARTING_H_
