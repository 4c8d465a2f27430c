// Messages name the command-line flag that would help. A caller that has no command line, such as
// the Python package, gets them in other words. Runs in the server, and in `mlird assist`.

#ifndef MLIRD_LIB_REPORT_WITHOUT_FLAGS_H_
#define MLIRD_LIB_REPORT_WITHOUT_FLAGS_H_

#include <string>

#include "absl/strings/string_view.h"

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace mlird {

// The gRPC header of a caller that has flags.
inline constexpr char kFlagsHeader[] = "mlird-flags";

std::string WithoutFlags(absl::string_view text);

// The same for each message to a person in `response`, however deep.
void RewordWithoutFlags(google::protobuf::Message& response);

}  // namespace mlird

#endif  // MLIRD_LIB_REPORT_WITHOUT_FLAGS_H_
