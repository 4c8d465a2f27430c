#include "lib/job/arrays.h"

#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace mlird {
namespace {

constexpr size_t kMaxBytes = size_t{1} << 40;
constexpr size_t kMaxShownElements = 1000;

uint64_t ReadBits(const char* at, size_t bytes) {
  uint64_t bits = 0;
  memcpy(&bits, at, bytes);
  return bits;
}

// The two floats of 16 bits differ only in how many of them are the fraction's.
struct ShortFloat {
  explicit ShortFloat(const Element& element)
      : fraction_bits(element.kind == Element::Kind::kBrainFloat ? 7 : 10) {}

  double Decode(uint64_t bits) const {
    const int exponent = static_cast<int>((bits & 0x7FFF) >> fraction_bits);
    const auto fraction = static_cast<double>(bits & (one - 1));
    double size = std::ldexp(fraction + (exponent == 0 ? 0 : one),
                             std::max(exponent, 1) - bias - fraction_bits);
    if ((bits & infinity) == infinity) size = fraction == 0 ? INFINITY : NAN;
    return (bits & 0x8000) != 0 ? -size : size;
  }

  uint64_t Encode(double value) const {
    const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
    if (!std::isfinite(value)) return sign | infinity | (std::isnan(value) ? one / 2 : 0);
    const int exponent = std::max(std::ilogb(value), 1 - bias);
    // Rounding up carries into the exponent.
    const uint64_t rounded = std::llrint(std::ldexp(std::abs(value), fraction_bits - exponent));
    return sign | std::min(infinity, (exponent + bias - 1) * one + rounded);
  }

  int fraction_bits;
  int bias = (1 << (14 - fraction_bits)) - 1;
  uint64_t one = uint64_t{1} << fraction_bits;
  uint64_t infinity = 0x8000 - one;
};

}  // namespace

std::optional<Element> Element::Of(absl::string_view type) {
  Element element;
  if (absl::ConsumePrefix(&type, "complex<") && absl::ConsumeSuffix(&type, ">")) element.parts = 2;
  if (type == "index") type = "i64";
  if (type == "bf16") {
    element.kind = Kind::kBrainFloat;
  } else if (type == "f16" || type == "f32" || type == "f64") {
    element.kind = Kind::kFloat;
  } else if (type == "i1" || absl::StartsWith(type, "ui")) {
    element.kind = Kind::kUnsigned;
  } else if (!absl::StartsWith(type, "i") && !absl::StartsWith(type, "si")) {
    return std::nullopt;
  }
  if (!absl::SimpleAtoi(type.substr(type.find_first_of("if") + 1), &element.bits) ||
      element.bits < 1 || element.bits > 64 || (element.parts == 2 && !element.is_float())) {
    return std::nullopt;
  }
  element.part_bytes = std::bit_ceil((element.bits + size_t{7}) / 8);
  return element;
}

double Element::ReadFloat(const char* at) const {
  const uint64_t raw = ReadBits(at, part_bytes);
  if (bits == 64) return std::bit_cast<double>(raw);
  if (bits == 32) return std::bit_cast<float>(static_cast<uint32_t>(raw));
  return ShortFloat(*this).Decode(raw);
}

int64_t Element::ReadInteger(const char* at) const {
  const uint64_t high = ReadBits(at, part_bytes) << (64 - bits);
  if (kind == Kind::kUnsigned) return static_cast<int64_t>(high >> (64 - bits));
  return static_cast<int64_t>(high) >> (64 - bits);
}

void Element::WriteFloat(double value, char* at) const {
  const uint64_t raw = bits == 64   ? std::bit_cast<uint64_t>(value)
                       : bits == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                                    : ShortFloat(*this).Encode(value);
  memcpy(at, &raw, part_bytes);
}

std::string Element::Text(const char* at) const {
  if (kind == Kind::kSigned) return absl::StrCat(ReadInteger(at));
  if (kind == Kind::kUnsigned) return absl::StrCat(static_cast<uint64_t>(ReadInteger(at)));
  char text[32];
  const double value = ReadFloat(at);
  return {text, bits == 64 ? std::to_chars(text, std::end(text), value).ptr
                           : std::to_chars(text, std::end(text), static_cast<float>(value)).ptr};
}

std::optional<size_t> BytesOf(const Shape& shape, const Element& element) {
  size_t bytes = element.bytes();
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(bytes, size, &bytes) || bytes > kMaxBytes) {
      return std::nullopt;
    }
  }
  return bytes;
}

std::string TypeText(const v1::Array& array) {
  std::string text;
  for (const int64_t size : array.shape()) absl::StrAppend(&text, size, "x");
  return text + array.element_type();
}

std::string ArrayText(const v1::Array& array) {
  const Element element = *Element::Of(array.element_type());
  const size_t count = array.data().size() / element.bytes();
  if (count == 0) return "[]";
  // How many of the innermost dimensions start anew at that element.
  const auto brackets = [&](size_t index) {
    int depth = 0;
    for (; depth < array.shape_size(); ++depth) {
      const size_t size = array.shape(array.shape_size() - 1 - depth);
      if (index % size != 0) break;
      index /= size;
    }
    return depth;
  };
  std::string text;
  for (size_t i = 0; i < std::min(count, kMaxShownElements); ++i) {
    const char* at = &array.data()[i * element.bytes()];
    std::string value = element.Text(at);
    if (element.parts == 2) {
      value = absl::StrCat("(", value, ", ", element.Text(at + element.part_bytes), ")");
    }
    absl::StrAppend(&text, i == 0 ? "" : ", ", std::string(brackets(i), '['), value,
                    std::string(brackets(i + 1), ']'));
  }
  if (count > kMaxShownElements) {
    absl::StrAppend(&text, ", and ", count - kMaxShownElements, " more");
  }
  return text;
}

}  // namespace mlird
