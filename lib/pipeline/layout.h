// What people put around a pipeline's words: comments, continuations, pasted quotes, odd spaces.

#ifndef MLIRD_LIB_PIPELINE_LAYOUT_H_
#define MLIRD_LIB_PIPELINE_LAYOUT_H_

#include <string>
#include <string_view>
#include <vector>

#include "lib/pipeline/syntax.h"

namespace mlird {

inline constexpr std::string_view kSpaces = " \t\n\v\f\r";

inline bool IsSpace(char c) { return kSpaces.find(c) != std::string_view::npos; }

// The result still points into `text`.
std::string_view TrimSpaces(std::string_view text);

// Overwrites all that with spaces, so that offsets stay as they were. Each kind is reported once.
std::string BlankLayout(std::string_view text, std::vector<PipelineProblem>& problems);

}  // namespace mlird

#endif  // MLIRD_LIB_PIPELINE_LAYOUT_H_
