#include "lib/wire/fields.h"

#include "google/protobuf/stubs/common.h"
#include "lib/base/text.h"

#if GOOGLE_PROTOBUF_VERSION >= 4022000
#include "utf8_validity.h"
#endif

namespace mlird {

std::string ValidUtf8(std::string_view bytes) {
  std::string text(bytes);
#if GOOGLE_PROTOBUF_VERSION < 4022000
  google::protobuf::internal::UTF8CoerceToStructurallyValid({bytes.data(), bytes.size()},
                                                            text.data(), '?');
#else
  for (size_t at = 0; (at += utf8_range::SpanStructurallyValid(bytes.substr(at))) < bytes.size();) {
    text[at++] = '?';
  }
#endif
  return text;
}

std::string Quoted(absl::string_view text) { return "'" + ValidUtf8(OneLine(text, 200)) + "'"; }

google::protobuf::Duration ToProto(absl::Duration duration) {
  google::protobuf::Duration result;
  result.set_seconds(absl::IDivDuration(duration, absl::Seconds(1), &duration));
  result.set_nanos(static_cast<int32_t>(absl::ToInt64Nanoseconds(duration)));
  return result;
}

absl::Duration FromProto(const google::protobuf::Duration& duration) {
  return absl::Seconds(duration.seconds()) + absl::Nanoseconds(duration.nanos());
}

}  // namespace mlird
