// Values for the fields of messages.

#ifndef MLIRD_LIB_WIRE_FIELDS_H_
#define MLIRD_LIB_WIRE_FIELDS_H_

#include <string>
#include <string_view>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "google/protobuf/duration.pb.h"

namespace mlird {

// `bytes` with "?" for each byte that is not part of valid UTF-8. One such byte in a `string` field
// makes the whole message unreadable, so all text from a job or a file name goes through here.
std::string ValidUtf8(std::string_view bytes);

// A name for a message: in single quotes, on one line, valid UTF-8, and cut if it is long.
std::string Quoted(absl::string_view text);

google::protobuf::Duration ToProto(absl::Duration duration);
absl::Duration FromProto(const google::protobuf::Duration& duration);

}  // namespace mlird

#endif  // MLIRD_LIB_WIRE_FIELDS_H_
