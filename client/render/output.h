// The client's standard output and error.

#ifndef MLIRD_CLIENT_RENDER_OUTPUT_H_
#define MLIRD_CLIENT_RENDER_OUTPUT_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace mlird {

// These write `text` as it is, so pass what came from a user or a server through ForTerminal().
absl::Status Print(absl::string_view text);
void PrintToError(absl::string_view text);

// For a module or another file's contents: as it is, but safe where the output is a terminal.
absl::Status PrintContents(absl::string_view contents);

// Such as "1 pass" and "2 passes".
std::string Counted(uint64_t count, absl::string_view one, absl::string_view many);

// Proto3 JSON, with the .proto's field names. A response's `result` stands inline, so that
// `outcome` is at the top for every command.
absl::Status PrintJson(const google::protobuf::Message& response);

// To standard error and, with `json`, as {"error": {"code", "message"}} to standard output.
void PrintError(const absl::Status& error, bool json);

enum class Color { kBold, kDim, kRed, kGreen, kYellow, kBlue, kMagenta, kCyan };

// Colours text if its stream is a terminal, unless NO_COLOR is set or TERM is "dumb".
class Painter {
 public:
  static Painter ForOutput();
  static Painter ForError();
  explicit Painter(bool enabled) : enabled_(enabled) {}

  // It also makes `text` safe for a terminal.
  std::string operator()(Color color, absl::string_view text) const;

 private:
  bool enabled_;
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_RENDER_OUTPUT_H_
