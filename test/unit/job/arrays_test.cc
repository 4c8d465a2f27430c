#include "lib/job/arrays.h"

#include <cmath>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace mlird {
namespace {

using ::testing::HasSubstr;

// The argument as text, or the error.
std::string Argument(const std::string& literal, const std::string& element,
                     const std::vector<int64_t>& shape = {}) {
  internal::Entry entry;
  entry.add_arguments()->set_element_type(element);
  entry.mutable_arguments(0)->mutable_shape()->Add(shape.begin(), shape.end());
  v1::ProgramCall call;
  call.add_arguments()->set_literal(literal);
  const absl::StatusOr<v1::Array> array = MakeArgument(call, entry, 0, /*with_data=*/true);
  EXPECT_EQ(MakeArgument(call, entry, 0, /*with_data=*/false).status(), array.status());
  return array.ok() ? ArrayText(*array) : std::string(array.status().message());
}

TEST(ArraysTest, ALiteralGivesItsShapeOrFillsAStaticOne) {
  EXPECT_EQ(Argument(" [[1,2] ,\r\n[3, -4]]", "i8", {-1, 2}), "[[1, 2], [3, -4]]");
  EXPECT_EQ(Argument("0.1", "f32", {2, 1}), "[[0.1], [0.1]]");
  EXPECT_EQ(Argument("[]", "f32", {-1}), "[]");
  EXPECT_EQ(Argument("255", "i8"), "-1");
  EXPECT_EQ(Argument("18446744073709551615", "ui64"), "18446744073709551615");
  EXPECT_EQ(Argument("[true, false]", "i1", {2}), "[1, 0]");
  EXPECT_EQ(Argument("-inf", "complex<f64>"), "(-inf, 0)");
}

TEST(ArraysTest, ALiteralThatDoesNotFitIsRefused) {
  for (const char* ragged :
       {"[[1], [2, 3]]", "[1, [2]]", "[[1], 2]", "[1", "1]", "1 2", "", "[1][2]"}) {
    EXPECT_THAT(Argument(ragged, "i32", {-1, -1}), HasSubstr("no list of equal rows")) << ragged;
  }
  EXPECT_THAT(Argument("[1, 2, 3]", "i32", {2}), HasSubstr("its input is '3xi32'"));
  EXPECT_THAT(Argument("1", "i32", {-1}), HasSubstr("its shape is not static"));
  EXPECT_THAT(Argument("256", "i8"), HasSubstr("'256' is no value of i8"));
  EXPECT_THAT(Argument("-1", "ui8"), HasSubstr("is no value"));
  EXPECT_THAT(Argument("1.5", "index"), HasSubstr("is no value"));
  EXPECT_THAT(Argument("1", "f64", {1 << 30, 1 << 30, 1 << 30}), HasSubstr("too large"));
}

TEST(ArraysTest, EveryShortFloatSurvivesBeingReadAndWritten) {
  for (const char* type : {"f16", "bf16"}) {
    const Element element = *Element::Of(type);
    for (uint32_t bits = 0; bits <= UINT16_MAX; ++bits) {
      const double value = element.ReadFloat(reinterpret_cast<const char*>(&bits));
      uint32_t written = 0;
      element.WriteFloat(value, reinterpret_cast<char*>(&written));
      if (!std::isnan(value)) ASSERT_EQ(written, bits) << type;
    }
  }
  EXPECT_EQ(Argument("[65504, 65520, 2049, 2051, 3e-8, nan]", "f16", {6}),
            "[65504, inf, 2048, 2052, 5.9604645e-08, nan]");
  EXPECT_EQ(Argument("3.14159", "bf16"), "3.140625");
}

}  // namespace
}  // namespace mlird
