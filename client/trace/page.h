// A trace for a browser.

#ifndef MLIRD_CLIENT_TRACE_PAGE_H_
#define MLIRD_CLIENT_TRACE_PAGE_H_

#include <map>
#include <string>

#include "client/trace/ir_store.h"

namespace mlird {

// Writes one HTML file that needs no other. Not thread-safe.
class PageWriter {
 public:
  // Call it for each text as it comes, so that it is packed while the job runs.
  absl::Status Add(uint64_t text, const IrStore& store);

  // `title` is the input's name.
  absl::StatusOr<std::string> Render(const std::string& title, const v1::TraceTree& tree,
                                     const IrStore& store);

 private:
  std::map<uint64_t, std::string> text_elements_;
};

// The passes' times by thread, in the Trace Event Format that Perfetto opens.
std::string RenderTimeline(const v1::TraceTree& tree);

}  // namespace mlird

#endif  // MLIRD_CLIENT_TRACE_PAGE_H_
