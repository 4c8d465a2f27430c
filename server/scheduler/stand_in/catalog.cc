#include "server/scheduler/stand_in/catalog.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "lib/pipeline/suggest.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

constexpr char kModuleOp[] = "builtin.module";

// The help's indents tell what a line is about.
constexpr size_t kFlagIndent = 2;
constexpr size_t kPassIndent = 6;
constexpr size_t kOptionIndent = 8;

// Such as "  --name=<int>   - What it does".
const LazyRE2 kEntry = {.pattern_ = R"(( +)--?([^ =\[]+)(?:\[?[= ]<([^>]*)>\S*)?\s*(?:- (.*))?)"};
const LazyRE2 kChoice = {.pattern_ = R"(^    =(\S+))"};

// In the words of v1::PassOptionDescription.
std::string TypeOf(const std::string& value_name) {
  if (value_name.empty()) return "bool";
  if (value_name == "int" || value_name == "long") return "integer";
  if (value_name == "uint" || value_name == "ulong") return "unsigned integer";
  if (value_name == "pass-manager") return "pipeline";
  return value_name == "number" || value_name == "string" ? value_name : "value";
}

std::string Prose(absl::string_view text) {
  std::string prose(text);
  absl::RemoveExtraAsciiWhitespace(&prose);
  return prose;
}

// Returns whether `name` is now one of `names`.
bool Correct(std::string& name, size_t offset, const std::vector<std::string>& names,
             const std::string& complaint, const std::string& last_advice,
             std::vector<PipelineProblem>& problems) {
  if (std::ranges::count(names, UnquoteValue(name)) > 0) return true;
  if (problems.size() >= kMaxPipelineProblems) return false;
  const Suggestion nearest = Suggest(name, names);
  problems.push_back(
      {PipelineProblem::Level::kError, offset,
       complaint + QuoteForMessage(name) + (nearest.names.empty() ? last_advice : nearest.Clause()),
       nearest.is_sure});
  if (nearest.is_sure) name = nearest.names.front();
  return nearest.is_sure;
}

}  // namespace

Catalog::Catalog(absl::string_view help) {
  bool lists_passes = false;
  bool lists_pipelines = false;
  v1::PassDescription* pass = nullptr;
  v1::PassOptionDescription* option = nullptr;
  const std::vector<std::string> lines = absl::StrSplit(ValidUtf8(std::string(help)), '\n');
  for (const std::string& line : lines) {
    std::string indent;
    std::string name;
    std::string value;
    std::string summary;
    if (line == "    Passes:" || line == "    Pass Pipelines:") {
      lists_passes = true;
      lists_pipelines = absl::StrContains(line, "Pipelines");
    } else if (option != nullptr && RE2::PartialMatch(line, *kChoice, &value)) {
      option->set_type("choice");
      option->add_choices(value);
    } else if (!RE2::FullMatch(line, *kEntry, &indent, &name, &value, &summary)) {
      continue;
    } else if (lists_passes && indent.size() == kPassIndent) {
      pass = &passes_[name];
      pass->set_name(name);
      pass->set_summary(Prose(summary));
      pass->set_is_pipeline(lists_pipelines);
      option = nullptr;
    } else if (pass != nullptr && indent.size() == kOptionIndent) {
      option = pass->add_options();
      option->set_name(name);
      option->set_summary(Prose(summary));
      option->set_type(TypeOf(value));
    } else if (indent.size() == kFlagIndent) {
      flags_[name] = !value.empty() && !absl::StrContains(line, name + "[=");
      pass = nullptr;
      option = nullptr;
      lists_passes = false;
    }
  }
}

void Catalog::LearnFrom(const std::string& pipeline) {
  for (const PipelineElement& root : ParsePipeline(pipeline).elements) Learn(root.children, "");
}

void Catalog::Learn(const std::vector<PipelineElement>& elements, const std::string& anchor) {
  for (const PipelineElement& element : elements) {
    if (element.is_nest) Learn(element.children, element.name);
    const auto found = passes_.find(element.name);
    if (element.is_nest || found == passes_.end()) continue;
    found->second.set_anchor(ValidUtf8(anchor));
    for (v1::PassOptionDescription& option : *found->second.mutable_options()) {
      const auto given = std::ranges::find(element.options, option.name(), &PipelineOption::name);
      if (given == element.options.end()) continue;
      option.set_default_value(ValidUtf8(given->value.value_or("")));
    }
  }
}

const v1::PassDescription* Catalog::Find(absl::string_view name) const {
  const auto found = passes_.find(std::string(name));
  return found == passes_.end() ? nullptr : &found->second;
}

std::vector<std::string> Catalog::Names() const {
  std::vector<std::string> names;
  names.reserve(passes_.size());
  for (const auto& [name, pass] : passes_) names.push_back(name);
  return names;
}

void Catalog::DropDefaults(std::vector<PipelineElement>& elements) const {
  for (PipelineElement& element : elements) {
    DropDefaults(element.children);
    const v1::PassDescription* pass = Find(element.name);
    if (pass == nullptr) continue;
    for (const v1::PassOptionDescription& plain : pass->options()) {
      std::erase_if(element.options, [&](const PipelineOption& option) {
        return option.name == plain.name() && option.value == plain.default_value();
      });
    }
  }
}

std::vector<PipelineElement> Catalog::Nested(std::vector<PipelineElement> elements) const {
  std::vector<PipelineElement> nested;
  std::string last_anchor;
  for (PipelineElement& element : elements) {
    const v1::PassDescription* pass = element.is_nest ? nullptr : Find(element.name);
    const std::string anchor = pass == nullptr || pass->anchor() == kModuleOp ? "" : pass->anchor();
    if (!anchor.empty() && anchor != last_anchor) {
      nested.push_back({.name = anchor, .is_nest = true});
    }
    (anchor.empty() ? nested : nested.back().children).push_back(std::move(element));
    last_anchor = anchor;
  }
  return nested;
}

void Catalog::CheckNames(std::vector<PipelineElement>& elements,
                         std::vector<PipelineProblem>& problems) const {
  for (PipelineElement& element : elements) {
    CheckNames(element.children, problems);
    if (element.is_nest || passes_.empty()) continue;
    if (Find(element.name) == nullptr) {
      Correct(element.name, element.offset, Names(), "there is no pass ",
              "; 'mlird passes' lists them", problems);
    }
    const v1::PassDescription* pass = Find(element.name);
    if (pass == nullptr) continue;
    std::vector<std::string> names;
    for (const v1::PassOptionDescription& option : pass->options()) names.push_back(option.name());
    for (PipelineOption& option : element.options) {
      Correct(option.name, option.offset, names, QuoteForMessage(element.name) + " has no option ",
              names.empty() ? "; it has none" : "; it has " + ListNames(names, "and"), problems);
    }
  }
}

}  // namespace mlird
