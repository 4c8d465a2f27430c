// A trace for a browser.

#ifndef MLIRD_CLIENT_TRACE_PAGE_H_
#define MLIRD_CLIENT_TRACE_PAGE_H_

#include <string>

#include "client/trace/ir_store.h"

namespace mlird {

// One HTML file that needs no other. `title` is the input's name.
absl::StatusOr<std::string> RenderPage(const std::string& title, const v1::TraceTree& tree,
                                       const IrStore& store);

// The passes' times by thread, in the Trace Event Format that Perfetto opens.
std::string RenderTimeline(const v1::TraceTree& tree);

}  // namespace mlird

#endif  // MLIRD_CLIENT_TRACE_PAGE_H_
