#ifndef MLIRD_TEST_SUPPORT_MATCHERS_H_
#define MLIRD_TEST_SUPPORT_MATCHERS_H_

#include "gmock/gmock.h"
#include "test/support/programs.h"

namespace mlird::testing {

// Matches a Finished by its status, and by a part of its output or error.
inline auto Prints(int status, const std::string& text) {
  return ::testing::AllOf(
      ::testing::Field("status", &Finished::status, status),
      ::testing::Field("output", &Finished::output, ::testing::HasSubstr(text)));
}
inline auto Complains(int status, const std::string& text) {
  return ::testing::AllOf(::testing::Field("status", &Finished::status, status),
                          ::testing::Field("error", &Finished::error, ::testing::HasSubstr(text)));
}

}  // namespace mlird::testing

#endif  // MLIRD_TEST_SUPPORT_MATCHERS_H_
