#include "worker/check/plan.h"

#include <algorithm>
#include <map>

#include "worker/check/catalog.h"
#include "worker/check/old_bufferization.h"
#include "worker/check/options.h"
#include "worker/check/suggest.h"

namespace mlird::check {
namespace {

// Each level reads the text of those below it again.
constexpr int kMaxPipelinesInOptions = 16;

PipelineElement ToElement(const Step& step) {
  PipelineElement element = {.name = step.name, .is_nest = step.is_nest, .options = step.options};
  for (const Step& child : step.children) element.children.push_back(ToElement(child));
  return element;
}

void Shift(std::vector<PipelineElement>& elements, size_t by) {
  for (PipelineElement& element : elements) {
    element.offset += by;
    for (PipelineOption& option : element.options) {
      option.offset += by;
      option.value_offset += by;
    }
    Shift(element.children, by);
  }
}

void MoveTo(std::vector<PipelineElement>& elements, size_t offset) {
  for (PipelineElement& element : elements) {
    element.offset = offset;
    for (PipelineOption& option : element.options) option.offset = option.value_offset = offset;
    MoveTo(element.children, offset);
  }
}

bool IsMixed(const Step& step) {
  return step.IsOnlyForModules() &&
         llvm::any_of(step.passes->getPasses(), [](const mlir::Pass& pass) {
           return pass.getOpName().value_or(kModuleOp) != kModuleOp;
         });
}

// The op other than a module that a pass has to be nested on, or empty.
std::string NestFor(const Step& step) {
  if (step.passes == nullptr) return "";
  std::string anchor;
  for (const mlir::Pass& pass : step.passes->getPasses()) {
    if (pass.getOpName()) return *pass.getOpName() == kModuleOp ? "" : pass.getOpName()->str();
    if (RequiredInterface(pass) == kFunctionInterface) anchor = kFunctionOp;
  }
  return anchor;
}

std::vector<Step> NestWhereNeeded(std::vector<Step> steps) {
  std::vector<Step> nested;
  std::string last_anchor;
  for (Step& step : steps) {
    const std::string anchor = NestFor(step);
    if (!anchor.empty() && anchor != last_anchor) {
      nested.push_back(Step::Nest(anchor, step.offset, {}));
    }
    (anchor.empty() ? nested : nested.back().children).push_back(std::move(step));
    last_anchor = anchor;
  }
  return nested;
}

class Planner {
 public:
  explicit Planner(Problems& problems) : problems_(problems) {}

  Step Plan(std::string_view text, bool implicit_module) {
    std::vector<PipelineElement> elements = Parse(text, 0);
    if (elements.empty()) {
      problems_.Error(0, "the pipeline is empty; name a pass, as in 'canonicalize,cse'", false);
      return Step::Nest(kModuleOp, 0, {});
    }
    PipelineElement& first = elements[0];
    if (!first.is_nest || !IsRoot(first, elements.size() == 1, implicit_module)) {
      const size_t offset = first.offset;
      if (implicit_module) CorrectOldBufferization(elements, problems_);
      std::vector<Step> steps = Resolve(std::move(elements));
      if (!implicit_module) return Step::Nest(kAnyOp, offset, std::move(steps));
      return Step::Nest(kModuleOp, offset, NestWhereNeeded(SpellOutMixed(std::move(steps))));
    }

    if (elements.size() > 1) {
      problems_.Error(elements[1].offset,
                      QuoteForMessage(elements[1].name) + " stands after the ')' that closes " +
                          QuoteForMessage(first.name + "(") + "; move it inside",
                      true);
      std::move(elements.begin() + 1, elements.end(), std::back_inserter(first.children));
    }
    // any() is how a job with no pipeline is sent.
    if (first.children.empty() && first.name != kAnyOp) {
      problems_.Warn(first.offset, "the pipeline is empty: no pass will run");
    }
    if (first.name == kModuleOp) CorrectOldBufferization(first.children, problems_);
    return Step::Nest(first.name, first.offset, Resolve(std::move(first.children)));
  }

  Step Pass(PipelineElement element) {
    Step step = {.name = std::move(element.name),
                 .offset = element.offset,
                 .options = std::move(element.options)};
    const mlir::PassRegistryEntry* entry = FindPass(step.name);
    if (entry == nullptr) entry = Correct(step);
    if (entry == nullptr) return step;

    const size_t errors = problems_.error_count();
    if (!step.options.empty()) {
      CheckOptions(*entry, step.options, problems_, [&](PipelineOption& option, bool is_anchored) {
        ResolveInner(step, option, is_anchored);
      });
    }
    // A pass with wrong options still has its place to be checked.
    std::string error;
    if (problems_.error_count() == errors)
      step.passes = Build(*entry, PrintOptions(step.options), error);
    if (step.passes != nullptr) return step;
    if (problems_.error_count() == errors) {
      problems_.Error(step.offset,
                      QuoteForMessage(step.name) + " refuses these options" +
                          (error.empty() ? "" : ": " + error),
                      false);
    }
    step.passes = Build(*entry, "", error);
    return step;
  }

 private:
  std::vector<PipelineElement> Parse(std::string_view text, size_t offset) {
    ParsedPipeline parsed = ParsePipeline(text);
    MendOptionsInParentheses(parsed.elements, parsed.problems);
    for (PipelineProblem& problem : parsed.problems) {
      problem.offset += offset;
      problems_.Add(std::move(problem));
    }
    if (offset != 0) Shift(parsed.elements, offset);
    return std::move(parsed.elements);
  }

  // To the parser, `pass(a=1)` is a nest around a pass with a flag's options.
  static void MendOptionsInParentheses(std::vector<PipelineElement>& elements,
                                       std::vector<PipelineProblem>& problems) {
    for (PipelineElement& element : elements) {
      if (!element.is_nest || FindPass(element.name) == nullptr) {
        MendOptionsInParentheses(element.children, problems);
        continue;
      }
      if (problems.size() > 2 * kMaxPipelineProblems) return;
      for (const PipelineElement& child : std::exchange(element.children, {})) {
        const size_t end = child.offset + child.name.size();
        std::erase_if(problems, [&](const PipelineProblem& said) { return said.offset == end; });
        element.options.push_back(
            {.name = child.name, .offset = child.offset, .value_offset = end});
        if (!child.options.empty()) element.options.back().value = PrintOptions(child.options);
      }
      element.is_nest = false;
      problems.push_back({Problems::Level::kError, element.offset,
                          QuoteForMessage(element.name) +
                              " is a pass, and only an op's name takes parentheses; write " +
                              QuoteForMessage(PrintPipeline(element))});
    }
  }

  // Whether `nest` is the pipeline's own anchor, as opposed to one to be put inside a module.
  bool IsRoot(PipelineElement& nest, bool is_alone, bool implicit_module) {
    if (nest.name == kModuleOp) return true;
    const Suggestion module = Suggest(nest.name, {kModuleOp});
    if (module.is_sure) {
      problems_.Error(nest.offset, "there is no op " + QuoteForMessage(nest.name) + module.Clause(),
                      true);
      nest.name = kModuleOp;
    }
    return nest.name == kModuleOp || (is_alone && (nest.name == kAnyOp || !implicit_module));
  }

  std::vector<Step> Resolve(std::vector<PipelineElement> elements) {
    std::vector<Step> steps;
    for (PipelineElement& element : elements) {
      if (!element.is_nest) {
        steps.push_back(Pass(std::move(element)));
      } else if (element.children.empty()) {
        if (element.name.empty()) continue;  // That has been reported.
        problems_.Error(element.offset,
                        "the nest " + QuoteForMessage(element.name + "()") +
                            " is empty; put a pass in it, or remove it",
                        true);
      } else {
        steps.push_back(
            Step::Nest(element.name, element.offset, Resolve(std::move(element.children))));
        if (steps.back().children.empty()) steps.pop_back();
      }
    }
    return steps;
  }

  // A registered pipeline with passes for several ops works only as a flag of mlir-opt, where each
  // is nested as it needs. No anchor suits it as a whole, so its passes take its place.
  std::vector<Step> SpellOutMixed(std::vector<Step> steps) {
    std::vector<Step> spelt;
    for (Step& step : steps) {
      if (!IsMixed(step) || problems_.has_errors()) {
        spelt.push_back(std::move(step));
        continue;
      }
      std::string text;
      llvm::raw_string_ostream stream(text);
      step.passes->printAsTextualPipeline(stream);
      ParsedPipeline parsed = ParsePipeline(text);
      MoveTo(parsed.elements, step.offset);
      for (Step& part : Resolve(std::move(parsed.elements[0].children)))
        spelt.push_back(std::move(part));
    }
    return spelt;
  }

  // Reports a name that is no pass, and returns the pass that was surely meant, if there is one.
  const mlir::PassRegistryEntry* Correct(Step& step) {
    if (step.name.empty() || problems_.is_full()) return nullptr;  // Either has been reported.
    const Suggestion nearest = SuggestPass(step.name);
    std::string advice = nearest.Clause();
    if (advice.empty()) advice = "; 'mlird passes' lists them";
    if (!nearest.is_sure && step.name.find('.') != std::string::npos) {
      advice =
          "; if that is an op to run passes on, write " + QuoteForMessage(step.name + "(PASSES)");
    }
    problems_.Error(step.offset, "there is no pass " + QuoteForMessage(step.name) + advice,
                    nearest.is_sure);
    if (!nearest.is_sure) return nullptr;
    step.name = nearest.names[0];
    return FindPass(step.name);
  }

  void ResolveInner(Step& step, PipelineOption& option, bool is_anchored) {
    if (inner_depth_ == kMaxPipelinesInOptions) {
      return problems_.Error(option.offset,
                             "pipelines are nested in options more than " +
                                 std::to_string(kMaxPipelinesInOptions) + " deep",
                             false);
    }
    const std::string_view value = UnquoteValue(*option.value);
    if (value.empty()) return;
    const size_t known = problems_.count();
    std::vector<PipelineElement> corrected;
    ++inner_depth_;
    for (std::string_view part : is_anchored ? SplitValueAtCommas(value) : std::vector{value}) {
      if (is_anchored) part = UnquoteValue(part);
      const size_t offset = option.value_offset + (part.data() - option.value->data());
      std::vector<PipelineElement> elements = Parse(part, offset);
      if (is_anchored) {
        step.inner.push_back(Anchored(option, std::move(elements), offset));
        corrected.push_back(ToElement(step.inner.back()));
      } else {
        // The inliner's run on whatever can be called.
        const char* anchor = option.name == "pipeline" ? "" : kAnyOp;
        step.inner.push_back(Step::Nest(anchor, offset, Resolve(std::move(elements))));
        corrected = ToElement(step.inner.back()).children;
        if (option.name == "default-pipeline") RefuseModulePasses(step.inner.back());
      }
    }
    --inner_depth_;
    if (problems_.count() != known) option.value = PrintPipeline(corrected);
  }

  // The inliner would print an error for each function, and go on without the pipeline.
  void RefuseModulePasses(const Step& nest) {
    for (const Step& step : nest.children) {
      if (!step.IsOnlyForModules()) continue;
      problems_.Error(step.offset,
                      QuoteForMessage(step.name) +
                          " runs only on 'builtin.module', and this pipeline runs on functions",
                      false);
    }
  }

  Step Anchored(const PipelineOption& option, std::vector<PipelineElement> elements,
                size_t offset) {
    if (elements.size() == 1 && elements[0].is_nest) {
      return Step::Nest(elements[0].name, elements[0].offset,
                        Resolve(std::move(elements[0].children)));
    }
    Step nest = Step::Nest(kFunctionOp, offset, Resolve(std::move(elements)));
    problems_.Error(offset,
                    "each pipeline in " + QuoteForMessage(option.name) +
                        " needs an op's name around it, as in " + QuoteForMessage(nest.Print()),
                    true);
    return nest;
  }

  std::shared_ptr<mlir::OpPassManager> Build(const mlir::PassRegistryEntry& entry,
                                             const std::string& options, std::string& error) {
    std::shared_ptr<mlir::OpPassManager>& passes = built_[{&entry, options}];
    if (passes == nullptr) passes = BuildPasses(entry, options, error);
    return passes;
  }

  Problems& problems_;
  std::map<std::pair<const mlir::PassRegistryEntry*, std::string>,
           std::shared_ptr<mlir::OpPassManager>>
      built_;
  int inner_depth_ = 0;
};

}  // namespace

Step Step::Nest(std::string anchor, size_t offset, std::vector<Step> children) {
  return {.name = std::move(anchor),
          .offset = offset,
          .is_nest = true,
          .children = std::move(children)};
}

std::string Step::Print() const { return PrintPipeline(ToElement(*this)); }

bool Step::IsOnlyForModules() const {
  return passes != nullptr && llvm::any_of(passes->getPasses(), [](const mlir::Pass& pass) {
           return pass.getOpName() == kModuleOp;
         });
}

void Problems::Add(PipelineProblem problem) {
  const bool is_error = problem.level == Level::kError;
  const size_t number = ++(is_error ? errors_ : others_);
  if (number == kMaxPipelineProblems + 1) {
    problem.message = std::string("there are more ") + (is_error ? "errors" : "warnings") +
                      ", which are not shown";
    problem.corrected = false;
  }
  if (is_error && !problem.corrected) all_corrected_ = false;
  if (number > kMaxPipelineProblems + 1) return;
  const auto place = std::ranges::upper_bound(list_, problem.offset, {}, &PipelineProblem::offset);
  list_.insert(place, std::move(problem));
}

void Problems::Error(size_t offset, std::string message, bool corrected) {
  Add({Level::kError, offset, std::move(message), corrected});
}

void Problems::Warn(size_t offset, std::string message) {
  Add({Level::kWarning, offset, std::move(message)});
}

std::vector<PipelineProblem> Problems::Take() { return std::exchange(list_, {}); }

Step MakePlan(std::string_view text, bool implicit_module, Problems& problems) {
  return Planner(problems).Plan(text, implicit_module);
}

Step ResolvePass(PipelineElement pass, Problems& problems) {
  return Planner(problems).Pass(std::move(pass));
}

}  // namespace mlird::check
