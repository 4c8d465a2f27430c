#include "worker/probes/trace/pipeline_outline.h"

#include "lib/pipeline/syntax.h"

namespace mlird {
namespace {

std::vector<OutlineItem> Outline(const std::vector<PipelineElement>& elements, uint32_t& passes) {
  std::vector<OutlineItem> items;
  for (const PipelineElement& element : elements) {
    items.push_back({.text = element.is_nest ? element.name : PrintPipeline(element),
                     .is_pass = !element.is_nest,
                     .index = element.is_nest ? passes : passes++});
    items.back().items = Outline(element.children, passes);
  }
  return items;
}

}  // namespace

std::vector<OutlineItem> OutlinePipeline(std::string_view text) {
  uint32_t passes = 0;
  return Outline(ParsePipeline(text).elements, passes);
}

std::string PipelineFrom(const std::vector<OutlineItem>& items, uint32_t first_index) {
  std::string text;
  for (const OutlineItem& item : items) {
    const std::string inner = PipelineFrom(item.items, first_index);
    if (item.index < first_index && inner.empty()) continue;
    if (!text.empty()) text += ',';
    text += item.is_pass ? item.text : item.text + "(" + inner + ")";
  }
  return text;
}

}  // namespace mlird
