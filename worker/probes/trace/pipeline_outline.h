// Where the passes are in a pipeline that a pass manager printed. MLIR keeps nested managers to
// itself, so their text is the only way to learn a running pass's place in the whole.

#ifndef MLIRD_WORKER_PROBES_TRACE_PIPELINE_OUTLINE_H_
#define MLIRD_WORKER_PROBES_TRACE_PIPELINE_OUTLINE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace mlird {

// A pass with its options, or an op's name with the items that run on such ops.
struct OutlineItem {
  std::string text;
  bool is_pass = true;
  // How many passes come before it.
  uint32_t index = 0;
  std::vector<OutlineItem> items;
};

// The items of a list such as "func.func(cse),symbol-dce". It adds its passes to `passes`, from
// which they are numbered.
std::vector<OutlineItem> OutlinePipeline(std::string_view text, uint32_t& passes);

// The text of `items` without the passes before `first_index`. It also lacks those that have no
// name in pipelines, and adds them to `unnamed`.
std::string PipelineFrom(const std::vector<OutlineItem>& items, uint32_t first_index,
                         uint32_t& unnamed);

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_TRACE_PIPELINE_OUTLINE_H_
