// MakeArgument(): from a caller's array, a literal or a seed to the value of an argument.

#include <cstring>
#include <random>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/base/status_macros.h"
#include "lib/job/arrays.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

using internal::ValueType;

absl::Status Wrong(const auto&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// Its numbers, and in `shape` how its brackets nest.
absl::StatusOr<std::vector<absl::string_view>> SplitLiteral(absl::string_view text, Shape& shape) {
  absl::Status ragged =
      Wrong(Quoted(text), " is no number, and no list of equal rows such as [[1, 2], [3, 4]]");
  std::vector<absl::string_view> words;
  // For each open bracket, and for the whole, how many items it has had.
  std::vector<int64_t> counts = {0};
  size_t word_depth = 0;
  while (!(text = absl::StripLeadingAsciiWhitespace(text)).empty()) {
    const int depth = static_cast<int>(counts.size()) - 1;
    if (absl::ConsumePrefix(&text, "[")) {
      ++counts.back();
      counts.push_back(0);
      if (shape.size() == depth) shape.Add(-1);
    } else if (absl::ConsumePrefix(&text, "]")) {
      if (depth == 0 || (shape[depth - 1] >= 0 && shape[depth - 1] != counts.back())) return ragged;
      shape[depth - 1] = counts.back();
      counts.pop_back();
    } else if (!absl::ConsumePrefix(&text, ",")) {
      if (!words.empty() && word_depth != counts.size()) return ragged;
      word_depth = counts.size();
      ++counts.back();
      words.push_back(text.substr(0, text.find_first_of("[], \t\r\n\v\f")));
      text.remove_prefix(words.back().size());
    }
  }
  if (counts != std::vector<int64_t>{1}) return ragged;
  if (!words.empty() && word_depth != shape.size() + size_t{1}) return ragged;
  return words;
}

bool WriteNumber(absl::string_view word, const Element& element, char* at) {
  if (element.is_float()) {
    double value = 0;
    if (!absl::SimpleAtod(word, &value)) return false;
    element.WriteFloat(value, at);
    return true;
  }
  if (word == "true" || word == "false") word = word == "true" ? "1" : "0";
  // An integer has no sign of its own, so an i8 takes both -1 and 255.
  absl::int128 value = 0;
  const absl::int128 range = absl::int128(1) << element.bits;
  const absl::int128 least = element.kind == Element::Kind::kUnsigned ? 0 : -range / 2;
  if (!absl::SimpleAtoi(word, &value) || value < least || value >= range) return false;
  const auto bits = static_cast<uint64_t>(value & (range - 1));
  memcpy(at, &bits, element.part_bytes);
  return true;
}

void FillAtRandom(uint64_t seed, int index, const Element& element, std::string& data) {
  std::seed_seq seeds = {seed, seed >> 32, static_cast<uint64_t>(index)};
  std::mt19937_64 random(seeds);
  for (size_t at = 0; at < data.size(); at += element.part_bytes) {
    if (element.is_float()) {
      element.WriteFloat(static_cast<double>(random() >> 11) * 0x1p-52 - 1, &data[at]);
    } else {
      data[at] = static_cast<char>(random() % (1 << std::min(element.bits, 3)));
    }
  }
}

bool Fits(const Shape& given, const ValueType& type) {
  return std::ranges::equal(given, type.shape(), [](int64_t size, int64_t wanted) {
    return wanted < 0 || size == wanted;
  });
}

absl::StatusOr<v1::Array> FromArray(const v1::Array& given, const ValueType& type,
                                    const Element& element, bool with_data) {
  const std::optional<Element> own = Element::Of(given.element_type());
  const bool is_alike = own && own->parts == element.parts && own->bits == element.bits &&
                        (own->kind == element.kind || (!own->is_float() && !element.is_float()));
  if (!is_alike || !Fits(given.shape(), type)) {
    return Wrong("its input is ", Quoted(TypeText(given)));
  }
  const std::optional<size_t> bytes = BytesOf(given.shape(), element);
  if (!bytes || (with_data && *bytes != given.data().size())) {
    return Wrong("its input's data does not have the size of ", TypeText(given));
  }
  v1::Array array = given;
  array.set_element_type(type.element_type());
  return array;
}

absl::StatusOr<v1::Array> Make(const v1::ProgramCall& call, int index, const ValueType& type,
                               bool with_data) {
  const Element element = *Element::Of(type.element_type());
  const bool is_given = index < call.arguments_size();
  if (is_given && call.arguments(index).has_array()) {
    return FromArray(call.arguments(index).array(), type, element, with_data);
  }
  v1::Array array;
  array.set_element_type(type.element_type());
  std::vector<absl::string_view> words;
  if (is_given) {
    MLIRD_ASSIGN_OR_RETURN(words,
                           SplitLiteral(call.arguments(index).literal(), *array.mutable_shape()));
  }
  if (array.shape().empty()) *array.mutable_shape() = type.shape();
  if (!Fits(array.shape(), type)) return Wrong("its input is ", Quoted(TypeText(array)));
  if (std::ranges::any_of(array.shape(), [](int64_t size) { return size < 0; })) {
    return Wrong("its shape is not static, so it needs an input that has one");
  }
  const std::optional<size_t> bytes = BytesOf(array.shape(), element);
  if (!bytes) return Wrong("that is too large");

  std::string& data = *array.mutable_data();
  data.resize(words.size() * element.bytes());
  for (size_t i = 0; i < words.size(); ++i) {
    if (!WriteNumber(words[i], element, &data[i * element.bytes()])) {
      return Wrong(Quoted(words[i]), " is no value of ", type.element_type());
    }
  }
  if (!with_data) return array;
  const size_t given_bytes = data.size();
  data.resize(*bytes);
  if (!is_given) FillAtRandom(call.seed(), index, element, data);
  for (size_t at = given_bytes; is_given && at < data.size(); ++at) {
    data[at] = data[at - given_bytes];
  }
  return array;
}

}  // namespace

absl::StatusOr<v1::Array> MakeArgument(const v1::ProgramCall& call, const internal::Entry& entry,
                                       int index, bool with_data) {
  const ValueType& type = entry.arguments(index);
  absl::StatusOr<v1::Array> array = Make(call, index, type, with_data);
  if (array.ok()) return array;
  return Wrong("argument ", index, " of @", entry.name(), " is ", type.text(), ", and ",
               array.status().message());
}

}  // namespace mlird
