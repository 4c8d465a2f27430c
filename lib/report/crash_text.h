// Parts of a crash report as text, for the server and the clients alike.

#ifndef MLIRD_LIB_REPORT_CRASH_TEXT_H_
#define MLIRD_LIB_REPORT_CRASH_TEXT_H_

#include <string>

#include "absl/strings/string_view.h"
#include "mlird/v1/crash.pb.h"

namespace mlird {

// A demangled name without its return type, parameters and template arguments. A thunk that only
// calls a lambda gets the name of that.
std::string ShortFunctionName(absl::string_view function);

// A line for each frame, up to `max_frames`, with a note where recursion was folded.
std::string FormatFrames(const v1::Crash& crash, absl::string_view indent, int max_frames);

// Such as "pass 'cse'" or "the parser".
std::string FormatPlace(const v1::Crash& crash);

// The reproducer's command for a shell, with `file` in the place of "%s".
std::string ReplayCommand(const v1::Reproducer& reproducer, const std::string& file = "%s");

}  // namespace mlird

#endif  // MLIRD_LIB_REPORT_CRASH_TEXT_H_
