// The values that a program takes and returns.

#ifndef MLIRD_LIB_JOB_ARRAYS_H_
#define MLIRD_LIB_JOB_ARRAYS_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "mlird/internal/run.pb.h"

namespace mlird {

// How the elements of one type lie in memory.
struct Element {
  enum class Kind { kSigned, kUnsigned, kFloat, kBrainFloat };

  // Nothing for a type that a call cannot pass.
  static std::optional<Element> Of(absl::string_view type);

  bool is_float() const { return kind >= Kind::kFloat; }
  size_t bytes() const { return parts * part_bytes; }

  // Each is for one part.
  double ReadFloat(const char* at) const;
  int64_t ReadInteger(const char* at) const;
  void WriteFloat(double value, char* at) const;
  std::string Text(const char* at) const;

  Kind kind = Kind::kSigned;
  int bits = 0;
  size_t part_bytes = 0;
  // Two for a complex number.
  size_t parts = 1;
};

using Shape = google::protobuf::RepeatedField<int64_t>;

// How many bytes an array takes. Nothing if a size is negative, or no machine could hold it.
std::optional<size_t> BytesOf(const Shape& shape, const Element& element);

// Such as "2x3xf32".
std::string TypeText(const v1::Array& array);

// Such as "[[1, 2], [3, 4]]", and cut if it is long. The array is well formed.
std::string ArrayText(const v1::Array& array);

// What `call` passes as the entry's argument `index`, or why it does not fit. Without `with_data`,
// it only checks, and needs no data in the call's arrays.
absl::StatusOr<v1::Array> MakeArgument(const v1::ProgramCall& call, const internal::Entry& entry,
                                       int index, bool with_data);

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_ARRAYS_H_
