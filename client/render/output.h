// What a command prints, and where to.

#ifndef MLIRD_CLIENT_RENDER_OUTPUT_H_
#define MLIRD_CLIENT_RENDER_OUTPUT_H_

#include <unistd.h>

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace mlird {

// Such as "1 pass" and "2 passes".
std::string Counted(uint64_t count, absl::string_view one, absl::string_view many);

enum class Color { kBold, kDim, kRed, kGreen, kYellow, kBlue, kMagenta, kCyan };

class Painter {
 public:
  explicit Painter(bool enabled) : enabled_(enabled) {}

  // It also makes `text` safe for a terminal.
  std::string operator()(Color color, absl::string_view text) const;

 private:
  bool enabled_;
};

// A command's standard streams, which it does not own.
struct Console {
  int input = STDIN_FILENO;
  int output = STDOUT_FILENO;
  int error = STDERR_FILENO;

  // These write `text` as it is, so pass what came from a user or a server through ForTerminal().
  absl::Status Print(absl::string_view text) const;
  void PrintToError(absl::string_view text) const;

  // For a module or another file's contents: as it is, but safe where the output is a terminal.
  absl::Status PrintContents(absl::string_view contents) const;

  // Proto3 JSON, with the .proto's field names. A response's `result` stands inline, so that
  // `outcome` is at the top for every command.
  absl::Status PrintJson(const google::protobuf::Message& response) const;

  // To standard error and, with `json`, as {"error": {"code", "message"}} to standard output.
  void PrintError(const absl::Status& status, bool json = false) const;

  // With colour if the stream is a terminal, unless NO_COLOR is set or TERM is "dumb".
  Painter OutputPainter() const;
  Painter ErrorPainter() const;
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_RENDER_OUTPUT_H_
