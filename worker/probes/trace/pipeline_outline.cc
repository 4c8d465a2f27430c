#include "worker/probes/trace/pipeline_outline.h"

#include "lib/pipeline/syntax.h"

namespace mlird {
namespace {

// MLIR prints a pass that has no name as "unknown<CLASS>", and a class can hold any character.
constexpr std::string_view kUnnamed = "unknown";

std::string WithoutClasses(std::string_view text) {
  std::string plain;
  int depth = 0;
  for (const char c : text) {
    if (c == '<' && (depth > 0 || plain.ends_with(kUnnamed))) ++depth;
    if (depth == 0) plain += c;
    if (c == '>' && depth > 0) --depth;
  }
  return plain;
}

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

std::vector<OutlineItem> OutlinePipeline(std::string_view text, uint32_t& passes) {
  return Outline(ParsePipeline(WithoutClasses(text)).elements, passes);
}

std::string PipelineFrom(const std::vector<OutlineItem>& items, uint32_t first_index,
                         uint32_t& unnamed) {
  std::string text;
  for (const OutlineItem& item : items) {
    const std::string inner = PipelineFrom(item.items, first_index, unnamed);
    if (item.index < first_index && inner.empty()) continue;
    if (item.is_pass && item.text == kUnnamed) {
      ++unnamed;
      continue;
    }
    if (!text.empty()) text += ',';
    text += item.is_pass ? item.text : item.text + "(" + inner + ")";
  }
  return text;
}

}  // namespace mlird
