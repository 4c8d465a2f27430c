// NumPy's file format: a magic word, a version, the size of a header, that header, and the data.

#include <cstring>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/job/arrays.h"
#include "lib/wire/fields.h"
#include "mlird/run.h"
#include "re2/re2.h"

namespace mlird {
namespace {

constexpr char kMagic[] = "\x93NUMPY";
constexpr size_t kAlignment = 64;

// The package ml_dtypes saves a bf16 as two raw bytes.
constexpr std::pair<const char*, const char*> kTypes[] = {
    {"b1", "i1"},  {"i1", "i8"},   {"i2", "i16"},          {"i4", "i32"},           {"i8", "i64"},
    {"u1", "ui8"}, {"u2", "ui16"}, {"u4", "ui32"},         {"u8", "ui64"},          {"f2", "f16"},
    {"f4", "f32"}, {"f8", "f64"},  {"c8", "complex<f32>"}, {"c16", "complex<f64>"}, {"V2", "bf16"}};

std::string FromColumnMajor(absl::string_view data, const Shape& shape, size_t bytes) {
  std::string rows(data.size(), '\0');
  for (size_t from = 0; from < data.size() / bytes; ++from) {
    size_t to = 0;
    size_t rest = from;
    for (const int64_t size : shape) to = to * size + std::exchange(rest, rest / size) % size;
    data.copy(&rows[to * bytes], bytes, from * bytes);
  }
  return rows;
}

}  // namespace

absl::StatusOr<v1::Array> ParseNpy(absl::string_view bytes) {
  absl::Status damaged =
      absl::InvalidArgumentError("it is not a whole .npy file, as numpy.save writes one");
  if (!absl::ConsumePrefix(&bytes, kMagic) || bytes.size() < 6) return damaged;
  const size_t size_bytes = bytes[0] == 1 ? 2 : 4;
  uint32_t header_size = 0;
  memcpy(&header_size, bytes.data() + 2, size_bytes);
  bytes.remove_prefix(2 + size_bytes);
  if (header_size > bytes.size()) return damaged;
  const std::string header(bytes.substr(0, header_size));
  bytes.remove_prefix(header_size);

  std::string order;
  std::string code;
  std::string sizes;
  if (!RE2::PartialMatch(header, R"('shape':\s*\(([\d, ]*)\))", &sizes)) return damaged;
  RE2::PartialMatch(header, R"('descr':\s*'([<>|=]?)([^']*)')", &order, &code);
  const auto* type =
      std::ranges::find_if(kTypes, [&](const auto& row) { return row.first == code; });
  if (type == std::end(kTypes)) {
    return absl::InvalidArgumentError("it holds no numbers of a type that MLIR has, but " +
                                      (code.empty() ? "records" : Quoted(code)));
  }
  v1::Array array;
  array.set_element_type(type->second);
  for (const absl::string_view word : absl::StrSplit(sizes, ',', absl::SkipWhitespace())) {
    if (!absl::SimpleAtoi(word, array.mutable_shape()->Add())) return damaged;
  }
  const Element element = *Element::Of(type->second);
  if (BytesOf(array.shape(), element) != bytes.size()) return damaged;
  std::string& data = *array.mutable_data();
  data = RE2::PartialMatch(header, R"('fortran_order':\s*True)")
             ? FromColumnMajor(bytes, array.shape(), element.bytes())
             : std::string(bytes);
  for (size_t at = 0; order == ">" && at < data.size(); at += element.part_bytes) {
    std::reverse(&data[at], &data[at] + element.part_bytes);
  }
  return array;
}

absl::StatusOr<std::string> FormatNpy(const v1::Array& array) {
  const std::optional<Element> element = Element::Of(array.element_type());
  if (!element || BytesOf(array.shape(), *element) != array.data().size()) {
    return absl::InvalidArgumentError("the array is not well formed");
  }
  // A float that NumPy lacks is widened.
  Element written = *element;
  if (element->kind == Element::Kind::kBrainFloat || (element->parts == 2 && element->bits < 32)) {
    written = *Element::Of(element->parts == 2 ? "complex<f32>" : "f32");
  }
  const char* kind = written.kind == Element::Kind::kSigned ? "i" : written.bits == 1 ? "b" : "u";
  if (written.is_float()) kind = written.parts == 2 ? "c" : "f";
  std::string header =
      absl::StrCat("{'descr': '", written.bytes() == 1 ? "|" : "<", kind, written.bytes(),
                   "', 'fortran_order': False, 'shape': (", absl::StrJoin(array.shape(), ", "),
                   array.shape_size() == 1 ? "," : "", "), }");
  std::string file = absl::StrCat(kMagic, absl::string_view("\1\0", 2));
  header.append(-(file.size() + 2 + header.size() + 1) % kAlignment, ' ').append("\n");
  file += {static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  file += header;
  if (written.bits == element->bits) return file + array.data();
  for (size_t at = 0; at < array.data().size(); at += element->part_bytes) {
    file.resize(file.size() + written.part_bytes);
    written.WriteFloat(element->ReadFloat(&array.data()[at]),
                       &file[file.size() - written.part_bytes]);
  }
  return file;
}

}  // namespace mlird
