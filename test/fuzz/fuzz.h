#ifndef MLIRD_TEST_FUZZ_FUZZ_H_
#define MLIRD_TEST_FUZZ_FUZZ_H_

#include <cstdint>
#include <cstdlib>
#include <string>

namespace mlird::testing {

// Each fuzzer defines this.
void Fuzz(const std::string& input);

inline void Require(bool holds) {
  if (!holds) abort();
}

}  // namespace mlird::testing

// NOLINTNEXTLINE(misc-definitions-in-headers): a fuzzer is one source file.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  mlird::testing::Fuzz(std::string(data, data + size));
  return 0;
}

#endif  // MLIRD_TEST_FUZZ_FUZZ_H_
