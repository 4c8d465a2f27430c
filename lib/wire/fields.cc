#include "lib/wire/fields.h"

#include "google/protobuf/stubs/common.h"
#include "lib/base/text.h"

namespace mlird {

std::string ValidUtf8(std::string_view bytes) {
  std::string text(bytes);
  google::protobuf::internal::UTF8CoerceToStructurallyValid({bytes.data(), bytes.size()},
                                                            text.data(), '?');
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
