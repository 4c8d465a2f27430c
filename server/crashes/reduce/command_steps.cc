#include "absl/strings/str_join.h"
#include "lib/job/back_end.h"
#include "lib/job/plugins.h"
#include "lib/pipeline/syntax.h"
#include "server/crashes/reduce/steps.h"

namespace mlird {
namespace {

using Elements = std::vector<PipelineElement>;

// Empty for a text that is not in order, which is then left alone.
Elements Parse(std::string_view pipeline) {
  ParsedPipeline parsed = ParsePipeline(pipeline);
  return parsed.ok() ? std::move(parsed.elements) : Elements();
}

void CollectPasses(Elements& elements, std::vector<PipelineElement*>& passes) {
  for (PipelineElement& element : elements) {
    if (!element.is_nest) passes.push_back(&element);
    CollectPasses(element.children, passes);
  }
}

std::vector<PipelineElement*> PassesOf(Elements& elements) {
  std::vector<PipelineElement*> passes;
  CollectPasses(elements, passes);
  return passes;
}

void EraseUnnamed(Elements& elements, bool outermost) {
  for (PipelineElement& element : elements) EraseUnnamed(element.children, false);
  std::erase_if(elements, [&](const PipelineElement& element) {
    return element.is_nest ? element.children.empty() && !outermost : element.name.empty();
  });
}

// Nests that lose all their passes go too, except the anchor.
std::string WithoutPasses(std::string_view pipeline, size_t begin, size_t end) {
  Elements elements = Parse(pipeline);
  const std::vector<PipelineElement*> passes = PassesOf(elements);
  for (size_t i = begin; i < end; ++i) passes[i]->name.clear();
  EraseUnnamed(elements, true);
  return PrintPipeline(elements);
}

bool OfferPipeline(Search& search, std::string pipeline) {
  Case candidate = search.best();
  candidate.pipeline = std::move(pipeline);
  return search.OfferCommand(std::move(candidate));
}

// What a list or a pipeline is without one of its items.
std::vector<std::string> ShorterValues(std::string_view value) {
  constexpr size_t kMaxItems = 256;  // The result is quadratic in them.
  const std::string_view inner = UnquoteValue(value);
  if (inner.empty()) return {};
  const std::vector<std::string_view> items = SplitValueAtCommas(inner);
  const size_t count = items.size() > 1 ? items.size() : CountPasses(std::string(inner));
  std::vector<std::string> shorter;
  for (size_t i = 0; count > 1 && i < std::min(count, kMaxItems); ++i) {
    std::vector<std::string> kept(items.begin(), items.end());
    if (items.size() > 1) {
      kept.erase(kept.begin() + i);
    } else {
      kept[0] = WithoutPasses(inner, i, i + 1);
    }
    shorter.push_back(std::string(value).replace(inner.data() - value.data(), inner.size(),
                                                 absl::StrJoin(kept, ",")));
  }
  return shorter;
}

void ShrinkOptions(Search& search) {
  Elements elements = Parse(search.best().pipeline);
  for (PipelineElement* pass : PassesOf(elements)) {
    std::vector<PipelineOption>& options = pass->options;
    const auto offer = [&](std::vector<PipelineOption> changed) {
      options.swap(changed);
      if (OfferPipeline(search, PrintPipeline(elements))) return true;
      options.swap(changed);
      return false;
    };
    search.Sweep([&] { return options.size(); },
                 [&](size_t begin, size_t end) {
                   std::vector<PipelineOption> fewer = options;
                   fewer.erase(fewer.begin() + begin, fewer.begin() + end);
                   return offer(std::move(fewer));
                 });
    for (size_t i = 0; i < options.size(); ++i) {
      const auto offer_value = [&](const std::string& value) {
        std::vector<PipelineOption> changed = options;
        changed[i].value = value;
        return !search.IsOver() && offer(std::move(changed));
      };
      while (std::ranges::any_of(ShorterValues(options[i].value.value_or("")), offer_value)) {
      }
    }
  }
}

template <typename Item>
void ShrinkList(Search& search, std::vector<Item> Case::* list) {
  search.Sweep([&] { return (search.best().*list).size(); },
               [&](size_t begin, size_t end) {
                 Case candidate = search.best();
                 std::vector<Item>& items = candidate.*list;
                 // A toolchain loads its plugins unasked, and the reproducer's command would not.
                 if constexpr (std::is_same_v<Item, std::string>) {
                   if (std::any_of(&items[begin], &items[end - 1] + 1, IsPluginFlag)) return false;
                 }
                 items.erase(items.begin() + begin, items.begin() + end);
                 return search.OfferCommand(std::move(candidate));
               });
}

}  // namespace

uint32_t CountPasses(const std::string& pipeline) {
  Elements elements = Parse(pipeline);
  return PassesOf(elements).size();
}

void ShrinkCommand(Search& search) {
  search.Sweep([&] { return CountPasses(search.best().pipeline); },
               [&](size_t begin, size_t end) {
                 return OfferPipeline(search, WithoutPasses(search.best().pipeline, begin, end));
               });
  if (CountPasses(search.best().pipeline) == 0) OfferPipeline(search, "");
  ShrinkOptions(search);
  ShrinkList(search, &Case::flags);
  ShrinkList(search, &Case::files);
}

void ApplyFirstPasses(Judge& judge, Search& search) {
  const size_t count = CountPasses(search.best().pipeline);
  for (size_t left = 1; left < count && !search.IsOver(); ++left) {
    Case first = search.best();
    first.pipeline = WithoutPasses(first.pipeline, count - left, count);
    CopyBackEnd({}, first.settings);
    first.keeps_output = true;
    // A form that loses nothing. ShrinkModule() then finds the plainest that will do.
    for (const char* flag : {"--mlir-print-debuginfo", "--mlir-print-op-generic"}) {
      if (!HasFlag(first, FlagName(flag))) first.flags.emplace_back(flag);
    }
    absl::StatusOr<JobRun> run = judge.RunHelper(first);
    if (!run.ok()) return search.Fail(run.status());
    if (run->result.outcome() != v1::OUTCOME_OK) continue;

    Case rest = search.best();
    rest.pipeline = WithoutPasses(rest.pipeline, 0, count - left);
    rest.input = std::move(*run->result.mutable_output());
    if (search.Offer({std::move(rest)})) return;
  }
}

}  // namespace mlird
