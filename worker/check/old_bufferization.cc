#include "worker/check/old_bufferization.h"

#include <algorithm>

#include "worker/check/catalog.h"

namespace mlird::check {
namespace {

constexpr char kOneShot[] = "one-shot-bufferize";
constexpr char kBoundaries[] = "bufferize-function-boundaries";
constexpr char kDeallocation[] = "buffer-deallocation";

bool IsOld(const PipelineElement& pass) {
  const bool bufferizes =
      pass.name.ends_with("-bufferize") && pass.name.find("shot") == std::string::npos;
  return !pass.is_nest && (bufferizes || pass.name == kDeallocation) &&
         FindPass(pass.name) == nullptr && FindPass(kOneShot) != nullptr;
}

// Takes the old passes out of the nests on functions, and keeps their order.
void Hoist(std::vector<PipelineElement>& passes) {
  for (PipelineElement& element : std::exchange(passes, {})) {
    if (element.name != kFunctionOp || std::ranges::none_of(element.children, IsOld)) {
      passes.push_back(std::move(element));
      continue;
    }
    bool is_in_nest = false;
    for (PipelineElement& child : std::exchange(element.children, {})) {
      if (IsOld(child)) {
        is_in_nest = false;
      } else if (!std::exchange(is_in_nest, true)) {
        passes.push_back(element);
      }
      (is_in_nest ? passes.back().children : passes).push_back(std::move(child));
    }
  }
}

}  // namespace

void CorrectOldBufferization(std::vector<PipelineElement>& passes, Problems& problems) {
  Hoist(passes);
  const auto one_shot = [&] { return std::ranges::find(passes, kOneShot, &PipelineElement::name); };
  for (PipelineElement& pass : passes) {
    if (!IsOld(pass)) continue;
    std::string message =
        "there is no pass " + QuoteForMessage(pass.name) + "; MLIR has replaced it with ";
    if (pass.name == kDeallocation) {
      message += "'buffer-deallocation-pipeline', which runs 'ownership-based-buffer-deallocation'";
      pass = {.name = "buffer-deallocation-pipeline", .offset = pass.offset};
    } else {
      const bool is_for_functions = pass.name == "func-bufferize";
      pass = {.name = one_shot() == passes.end() ? kOneShot : "", .offset = pass.offset};
      std::vector<PipelineOption>& options = one_shot()->options;
      if (is_for_functions &&
          std::ranges::count(options, kBoundaries, &PipelineOption::name) == 0) {
        options.push_back(
            {.name = kBoundaries, .offset = pass.offset, .value_offset = pass.offset});
      }
      message += QuoteForMessage(
          is_for_functions ? kOneShot + ("{" + std::string(kBoundaries) + "}") : kOneShot);
      if (pass.name.empty()) message += ", which is needed only once";
    }
    problems.Error(pass.offset, std::move(message), true);
  }
  if (problems.has_errors()) {
    std::erase_if(passes,
                  [](const PipelineElement& pass) { return pass.name.empty() && !pass.is_nest; });
  }
}

}  // namespace mlird::check
