// A line on standard error that says how far a search has come. It is shown only on a terminal, and
// is gone with this object.

#ifndef MLIRD_CLIENT_RENDER_STATUS_LINE_H_
#define MLIRD_CLIENT_RENDER_STATUS_LINE_H_

#include "client/render/output.h"
#include "lib/base/text.h"

namespace mlird {

class StatusLine {
 public:
  explicit StatusLine(const Console& console) : console_(console) {}
  StatusLine(const StatusLine&) = delete;
  ~StatusLine() {
    if (is_shown_) console_.PrintToError(kErase);
  }

  void Show(absl::string_view text) {
    is_shown_ = isatty(console_.error) != 0;
    if (is_shown_) console_.PrintToError(kErase + ("mlird: " + OneLine(text)));
  }

 private:
  static constexpr char kErase[] = "\r\033[K";

  const Console console_;
  bool is_shown_ = false;
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_RENDER_STATUS_LINE_H_
