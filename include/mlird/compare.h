#ifndef MLIRD_COMPARE_H_
#define MLIRD_COMPARE_H_

#include "mlird/client.h"
#include "mlird/v1/comparison.pb.h"

namespace mlird {

// Runs a sealed job on two toolchains. Where they differ, it traces both to find the first pass at
// which they part.
absl::StatusOr<v1::Comparison> CompareToolchains(Client& client, v1::Job job,
                                                 const std::string& first,
                                                 const std::string& second);

// The same for two pipelines on the job's toolchain, in place of its own.
absl::StatusOr<v1::Comparison> ComparePipelines(Client& client, v1::Job job,
                                                const std::string& first,
                                                const std::string& second);

}  // namespace mlird

#endif  // MLIRD_COMPARE_H_
