// Models with weights, of any size.

#ifndef MLIRD_TEST_SUPPORT_WEIGHTS_H_
#define MLIRD_TEST_SUPPORT_WEIGHTS_H_

#include <cstdint>
#include <string>

namespace mlird::testing {

// Writes bytecode with `mebibytes` of seeded `dense_resource`, a function @layerN for each MiB, and
// then `more` as text. Equal sizes give equal weights.
void WriteModelWithWeights(const std::string& path, uint64_t mebibytes,
                           const std::string& more = "");

// Whether two files are equal, which may be larger than memory.
bool AreEqualFiles(const std::string& one, const std::string& other);

}  // namespace mlird::testing

#endif  // MLIRD_TEST_SUPPORT_WEIGHTS_H_
