#include "server/explain/bisect/behavior.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/base/text.h"
#include "lib/job/arrays.h"
#include "lib/wire/fields.h"
#include "re2/re2.h"

namespace mlird {
namespace {

bool AreClose(double a, double b, const Tolerance& tolerance) {
  if (!std::isfinite(a) || !std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
  return std::abs(a - b) <=
         tolerance.absolute + tolerance.relative * std::max(std::abs(a), std::abs(b));
}

// A number or a word, or else one character.
absl::string_view TakeToken(absl::string_view& line) {
  const auto is_part = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '+';
  };
  const size_t size = std::ranges::find_if_not(line, is_part) - line.begin();
  const absl::string_view token = line.substr(0, std::max<size_t>(size, 1));
  line.remove_prefix(token.size());
  return token;
}

bool AreAlike(absl::string_view one, absl::string_view other, const Tolerance& tolerance) {
  const auto is_integer = [](absl::string_view token) {
    return token.find_first_not_of("-0123456789") == absl::string_view::npos;
  };
  while (one != other) {
    const absl::string_view x = TakeToken(one);
    const absl::string_view y = TakeToken(other);
    if (x == y) continue;
    double a = 0;
    double b = 0;
    if (!absl::SimpleAtod(x, &a) || !absl::SimpleAtod(y, &b)) return false;
    if (is_integer(x) && is_integer(y) ? a != 0 || b != 0 : !AreClose(a, b, tolerance))
      return false;
  }
  return true;
}

std::optional<Difference> ComparePrinted(const std::string& right, const std::string& other,
                                         const Tolerance& tolerance) {
  const auto ones = absl::StrSplit(right, '\n');
  const auto others = absl::StrSplit(other, '\n');
  auto a = ones.begin();
  auto b = others.begin();
  size_t line = 1;
  for (; a != ones.end() && b != others.end() && AreAlike(*a, *b, tolerance); ++a, ++b) ++line;
  if (a == ones.end() && b == others.end()) return std::nullopt;
  return Difference{
      absl::StrCat("what it prints differs in line ", line),
      ValidUtf8(FirstDifference(a == ones.end() ? "" : *a, b == others.end() ? "" : *b))};
}

std::optional<Difference> CompareArrays(const std::string& name, const v1::Array& right,
                                        const v1::Array& other, const Tolerance& tolerance) {
  const std::optional<Element> element = Element::Of(right.element_type());
  if (!element || TypeText(right) != TypeText(other) ||
      right.data().size() != other.data().size() ||
      BytesOf(right.shape(), *element) != right.data().size()) {
    return Difference{name + " has another shape",
                      FirstDifference(TypeText(right), TypeText(other))};
  }
  for (size_t at = 0; at < right.data().size(); at += element->part_bytes) {
    const char* a = &right.data()[at];
    const char* b = &other.data()[at];
    if (element->is_float() ? AreClose(element->ReadFloat(a), element->ReadFloat(b), tolerance)
                            : element->ReadInteger(a) == element->ReadInteger(b)) {
      continue;
    }
    std::string place;
    for (size_t i = right.shape_size(), index = at / element->bytes(); i-- > 0;
         index /= right.shape(i)) {
      place = absl::StrCat(i == 0 ? " at [" : ", ", index % right.shape(i),
                           place.empty() ? "]" : place);
    }
    return Difference{absl::StrCat(name, " differs", place),
                      absl::StrCat("- ", element->Text(a), "\n+ ", element->Text(b))};
  }
  return std::nullopt;
}

}  // namespace

std::string Masked(std::string printed) {
  static const LazyRE2 kAddress = {.pattern_ = "0x[0-9a-f]{6,}", .options_ = RE2::Latin1};
  // In the first line that the runner's libraries print of a memref.
  static const LazyRE2 kPlace = {
      .pattern_ =
          R"((base@ = )\S+( rank = \d+ offset = )-?\d+( sizes = \[.*?\] strides = )\[.*?\])",
      .options_ = RE2::Latin1};
  RE2::GlobalReplace(&printed, *kPlace, absl::StrCat("\\1", kMask, "\\2", kMask, "\\3", kMask));
  RE2::GlobalReplace(&printed, *kAddress, kMask);
  return printed;
}

std::optional<Difference> Compare(const v1::RunResponse& right, const v1::RunResponse& other,
                                  const Tolerance& tolerance) {
  if (other.result().outcome() != right.result().outcome()) {
    return Difference{.sentence = other.result().has_crash() ? other.result().crash().message()
                                                             : "the program ends in another way"};
  }
  if (auto difference = ComparePrinted(Masked(right.result().output()),
                                       Masked(other.result().output()), tolerance)) {
    return difference;
  }
  // A memref argument is among them only if it was changed.
  for (int i = 0; i < std::max(right.results_size(), other.results_size()); ++i) {
    if (i >= std::min(right.results_size(), other.results_size()) ||
        right.results(i).name() != other.results(i).name()) {
      return Difference{.sentence = "it writes to other arguments"};
    }
    if (auto difference = CompareArrays(right.results(i).name(), right.results(i).array(),
                                        other.results(i).array(), tolerance)) {
      return difference;
    }
  }
  return std::nullopt;
}

}  // namespace mlird
