#include "server/explain/bisect/behavior.h"

#include "gtest/gtest.h"

namespace mlird {
namespace {

bool Differ(const std::string& one, const std::string& other) {
  v1::RunResponse runs[2];
  runs[0].mutable_result()->set_output(one);
  runs[1].mutable_result()->set_output(other);
  return Compare(runs[0], runs[1], {.relative = 1e-4, .absolute = 1e-6}).has_value();
}

TEST(BehaviorTest, FloatsMayDifferALittleAndIntegersNotAtAll) {
  EXPECT_FALSE(Differ("( 0.0031, 2, -0, nan )\n", "( 0.00309999, 2.00001, 0, -nan )\n"));
  EXPECT_FALSE(Differ("0", "1e-07"));
  EXPECT_TRUE(Differ("0.0031", "0.0032"));
  EXPECT_TRUE(Differ("9007199254740993", "9007199254740992"));
  EXPECT_TRUE(Differ("inf", "1e+38"));
  EXPECT_TRUE(Differ("nan", "0"));
}

TEST(BehaviorTest, MissingOrExtraTextCounts) {
  EXPECT_TRUE(Differ("1\n", "1\n1\n"));
  EXPECT_TRUE(Differ("1 2", "1"));
  EXPECT_TRUE(Differ("", "0"));
}

TEST(BehaviorTest, WhereAndHowABufferLiesDoesNotCount) {
  const std::string first =
      "Memref base@ = 0x55d0c0ffee00 rank = 1 offset = 0 sizes = [2] strides = [1] data = \n";
  EXPECT_FALSE(Differ(
      first,
      "Memref base@ = 0x7f00deadbeef rank = 1 offset = 4 sizes = [2] strides = [8] data = \n"));
  EXPECT_TRUE(Differ(
      first,
      "Memref base@ = 0x55d0c0ffee00 rank = 1 offset = 0 sizes = [3] strides = [1] data = \n"));
}

}  // namespace
}  // namespace mlird
