// Keeps users' text from being taken for anything else.

#ifndef MLIRD_LIB_BASE_TEXT_H_
#define MLIRD_LIB_BASE_TEXT_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace mlird {

// One word for a POSIX shell, quoted only if it has to be.
std::string ShellQuote(absl::string_view word);
std::string ShellJoin(const std::vector<std::string>& words);

// Replaces each byte of a control character with "?", so that columns stay where they were. Tabs
// and line breaks stay.
std::string ForTerminal(absl::string_view text);

// The same with spaces for tabs and line breaks, cut to `max_bytes` with "..." if it is longer.
std::string OneLine(absl::string_view text, size_t max_bytes = std::string::npos);

// The first lines in which two texts differ, after "-" and "+". Of long ones, the part that does.
std::string FirstDifference(absl::string_view one, absl::string_view other);

}  // namespace mlird

#endif  // MLIRD_LIB_BASE_TEXT_H_
