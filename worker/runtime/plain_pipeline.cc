#include "worker/runtime/plain_pipeline.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/pipeline/syntax.h"
#include "lib/wire/fields.h"

namespace mlird {

bool SpellPipelineForStock(Child& child, std::vector<std::string>& words) {
  const internal::ChildRequest& request = child.request();
  if (request.pipeline_argument() == 0 || request.streams().stock()) return true;
  std::string& argument = words[request.pipeline_argument()];
  const size_t start = argument.find('=') + 1;
  const std::string_view text = std::string_view(argument).substr(start);
  const ParsedPipeline parsed = ParsePipeline(text);
  for (const PipelineProblem& problem : parsed.problems) {
    if (problem.level != PipelineProblem::Level::kError) continue;
    const std::string_view before = text.substr(0, problem.offset);
    WriteAll(STDERR_FILENO,
             absl::StrCat("<pipeline>:", std::ranges::count(before, '\n') + 1, ":",
                          before.size() - before.rfind('\n'), ": error: ", problem.message, "\n"))
        .IgnoreError();
  }
  if (!parsed.ok()) return false;

  const bool has_own_root = std::ranges::any_of(
      words, [](const std::string& word) { return absl::EndsWith(word, "-no-implicit-module"); });
  const PipelineElement* only = parsed.elements.size() == 1 ? &parsed.elements.front() : nullptr;
  const bool is_anchored = only != nullptr && only->is_nest &&
                           (has_own_root || only->name == "builtin.module" || only->name == "any");
  std::string pipeline = PrintPipeline(parsed.elements);
  if (!is_anchored)
    pipeline = absl::StrCat(has_own_root ? "any(" : "builtin.module(", pipeline, ")");
  internal::ChildEvent event;
  event.set_pipeline(ValidUtf8(pipeline));
  child.Report(event);
  argument.replace(start, std::string::npos, pipeline);
  return true;
}

}  // namespace mlird
