#include "worker/check/placement.h"

#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/SymbolTable.h"
#include "worker/check/catalog.h"
#include "worker/check/suggest.h"

namespace mlird::check {
namespace {

using mlir::RegisteredOperationName;

template <typename Predicate>
bool AllPasses(const Step& step, Predicate holds) {
  return step.passes == nullptr || llvm::all_of(step.passes->getPasses(), holds);
}

bool CanAnchor(RegisteredOperationName op) {
  return op.hasTrait<mlir::OpTrait::IsIsolatedFromAbove>();
}

bool IsSymbolTable(RegisteredOperationName op) { return op.hasTrait<mlir::OpTrait::SymbolTable>(); }

bool IsScheduledOn(const Step& step, RegisteredOperationName op) {
  return AllPasses(step, [&](const mlir::Pass& pass) { return CanSchedule(pass, op); });
}

bool RootFits(const Step& root, llvm::StringRef root_op) {
  return root_op.empty() || root.name == kAnyOp || root.name == root_op;
}

// An outermost `any` stands for the root, and does not choose among ops as an inner one does.
llvm::StringRef RootAnchor(const Step& root, llvm::StringRef root_op) {
  return root.name == kAnyOp && !root_op.empty() ? root_op : root.name;
}

Verdict Judge(const Step& nest, llvm::StringRef anchor, mlir::MLIRContext* context) {
  Verdict verdict = Verdict::kFine;
  std::optional<RegisteredOperationName> op;
  if (context == nullptr) {
    verdict = Verdict::kUnknown;
  } else if (anchor == kAnyOp) {
    const auto takes = [&](RegisteredOperationName each) { return AnyNestTakes(nest, each); };
    if (llvm::none_of(context->getRegisteredOperations(), takes)) verdict = Verdict::kUnknown;
  } else {
    op = RegisteredOperationName::lookup(anchor, context);
    if (!op) verdict = Verdict::kUnknown;
    if (op && !CanAnchor(*op)) return Verdict::kWrong;
  }

  for (const Step& step : nest.children) {
    const bool names_another_op = anchor != kAnyOp && !AllPasses(step, [&](const mlir::Pass& pass) {
                                    return pass.getOpName().value_or(anchor) == anchor;
                                  });
    if (names_another_op || (op && !RunsOn(step, *op))) return Verdict::kWrong;
    if (step.is_nest) verdict = std::max(verdict, Judge(step, step.name, context));
    for (const Step& inner : step.inner) {
      verdict = std::max(verdict, Judge(inner, inner.name.empty() ? anchor : inner.name, context));
    }
  }
  return verdict;
}

void LoadDialectsOfAnchors(const Step& step, mlir::MLIRContext& context) {
  if (step.is_nest) {
    context.getOrLoadDialect(step.name == kAnyOp ? "func"
                                                 : llvm::StringRef(step.name).split('.').first);
  }
  for (const Step& child : step.children) LoadDialectsOfAnchors(child, context);
  for (const Step& inner : step.inner) LoadDialectsOfAnchors(inner, context);
}

// Says what is wrong. Its context has every dialect loaded.
class Placer {
 public:
  Placer(mlir::MLIRContext& context, Problems& problems) : context_(context), problems_(problems) {
    for (const RegisteredOperationName op : context.getRegisteredOperations()) {
      if (CanAnchor(op)) anchors_.push_back(op.getStringRef().str());
    }
  }

  void CheckRoot(Step& root, llvm::StringRef root_op) {
    if (root.name != kAnyOp) CheckAnchor(root);
    if (!RootFits(root, root_op)) {
      const bool can_nest = root_op == kModuleOp;
      const std::string message = "the pipeline is for " + QuoteForMessage(root.name) +
                                  ", and the input's root op is " + QuoteForMessage(root_op);
      const size_t offset = root.offset;
      root = can_nest ? Step::Nest(kModuleOp, offset, {root})
                      : Step::Nest(root_op.str(), offset, root.children);
      Error(offset, message + "; start it with " + QuoteForMessage(root.name + "("), true);
    } else if (root.name == kAnyOp && !root_op.empty() && !llvm::is_contained(anchors_, root_op)) {
      Error(root.offset,
            "the input's root op, " + QuoteForMessage(root_op) +
                ", is not a registered op that is IsolatedFromAbove, so no pass can run on it",
            false);
    }
    CheckSteps(root, RootAnchor(root, root_op), /*is_in_module=*/false);
  }

 private:
  void CheckAnchor(Step& nest) {
    if (nest.name.empty() || nest.name == kAnyOp || problems_.is_full()) return;
    const std::string name = QuoteForMessage(nest.name);
    if (const auto op = Find(nest.name)) {
      if (CanAnchor(*op)) return;
      return Error(nest.offset,
                   name + " cannot be an anchor, because it is not IsolatedFromAbove; run the " +
                       "passes on the function or module around it",
                   false);
    }
    Suggestion nearest = Suggest(nest.name, anchors_);
    if (nest.name == "func" || nest.name == "builtin.func") nearest = {{kFunctionOp}, true};
    if (nest.name == "module") nearest = {{kModuleOp}, true};
    Error(nest.offset,
          name + " is not a registered op, so no pass can run on it" +
              (nearest.names.empty() ? "; 'mlird dialects NAME' lists a dialect's ops"
                                     : nearest.Clause()),
          nearest.is_sure);
    if (nearest.is_sure) nest.name = nearest.names[0];
  }

  // Returns the offsets of the passes that belong in the module around `nest`.
  llvm::DenseSet<size_t> CheckSteps(Step& nest, llvm::StringRef anchor, bool is_in_module) {
    if (anchor == kAnyOp) CheckAnyNest(nest);
    const std::optional<RegisteredOperationName> op = Find(anchor);
    llvm::DenseSet<size_t> strays;
    for (Step& step : std::exchange(nest.children, {})) {
      if (step.is_nest) {
        CheckAnchor(step);
        const llvm::DenseSet<size_t> inner = CheckSteps(step, step.name, anchor == kModuleOp);
        AppendSplit(std::move(step), inner, nest.children);
        continue;
      }
      CheckInner(step, anchor);
      if (op && CanAnchor(*op) && !RunsOn(step, *op) && Misplaced(step, *op, is_in_module)) {
        strays.insert(step.offset);
      }
      nest.children.push_back(std::move(step));
    }
    return strays;
  }

  void CheckInner(Step& step, llvm::StringRef anchor) {
    const bool was_in_option = std::exchange(in_option_, true);
    for (Step& inner : step.inner) {
      CheckAnchor(inner);
      CheckSteps(inner, inner.name.empty() ? anchor : inner.name, /*is_in_module=*/false);
    }
    in_option_ = was_in_option;
  }

  // Appends `nest`, closed before each of its `strays` and opened again after it.
  static void AppendSplit(Step nest, const llvm::DenseSet<size_t>& strays,
                          std::vector<Step>& steps) {
    bool is_open = false;
    for (Step& step : nest.children) {
      const bool is_stray = strays.contains(step.offset);
      if (!is_stray && !is_open) steps.push_back(Step::Nest(nest.name, nest.offset, {}));
      (is_stray ? steps : steps.back().children).push_back(std::move(step));
      is_open = !is_stray;
    }
  }

  // Reports a pass that cannot run on `op`. Nests it if that helps, and returns whether it has to
  // move out instead.
  bool Misplaced(Step& step, RegisteredOperationName op, bool is_in_module) {
    const std::string need = DescribeNeed(step, op.getStringRef());
    std::string message = QuoteForMessage(step.name) + (need.empty() ? "" : " " + need + ", and") +
                          " cannot run on " + QuoteForMessage(op.getStringRef());
    const std::string home = HomeOf(step);
    const size_t offset = step.offset;
    if (home == kModuleOp) {
      Error(offset, message + "; move it out of this nest, into 'builtin.module'", is_in_module);
      return is_in_module;
    }
    const bool can_nest = !home.empty() && IsSymbolTable(op);
    if (can_nest) {
      step = Step::Nest(home, offset, {step});
      message += "; write " + QuoteForMessage(step.Print());
    }
    Error(offset, message, can_nest);
    return false;
  }

  // The likeliest op that `step` runs on, or empty.
  std::string HomeOf(const Step& step) const {
    std::vector<std::string> candidates = {kModuleOp, kFunctionOp};
    llvm::append_range(candidates, anchors_);
    const auto home = llvm::find_if(candidates, [&](const std::string& name) {
      const std::optional<RegisteredOperationName> op = Find(name);
      return op && RunsOn(step, *op);
    });
    return home == candidates.end() ? "" : *home;
  }

  // `any` runs on the ops that all its passes can run on, so they have to have one in common.
  void CheckAnyNest(const Step& nest) {
    std::vector<std::string> left = anchors_;
    std::string narrowed_by;
    for (const Step& step : nest.children) {
      std::vector<std::string> kept;
      llvm::copy_if(left, std::back_inserter(kept),
                    [&](const std::string& name) { return IsScheduledOn(step, *Find(name)); });
      const std::string need = QuoteForMessage(step.name) + " " + DescribeNeed(step);
      if (kept.empty()) {
        Error(step.offset,
              ("no op can run all the passes of this nest: " + narrowed_by).append(need), false);
      } else if (kept.size() < left.size()) {
        narrowed_by = need + ", and ";
        left = std::move(kept);
      }
    }
  }

  std::optional<RegisteredOperationName> Find(llvm::StringRef name) const {
    return RegisteredOperationName::lookup(name, &context_);
  }

  // A correction does not find its way back into an option's text.
  void Error(size_t offset, std::string message, bool corrected) {
    problems_.Error(offset, std::move(message), corrected && !in_option_);
  }

  mlir::MLIRContext& context_;
  Problems& problems_;
  std::vector<std::string> anchors_;
  bool in_option_ = false;
};

}  // namespace

Verdict JudgePlacement(const Step& root, llvm::StringRef root_op, mlir::MLIRContext* context) {
  if (!RootFits(root, root_op)) return Verdict::kWrong;
  // mlir-opt reads and prints any root, if no pass is to run on it.
  if (root.children.empty()) return Verdict::kFine;
  return Judge(root, RootAnchor(root, root_op), context);
}

void CheckPlacement(Step& root, llvm::StringRef root_op, const mlir::DialectRegistry& registry,
                    Problems& problems) {
  // Leaked, as the process serves one job.
  auto& context = *new mlir::MLIRContext(registry, mlir::MLIRContext::Threading::DISABLED);
  LoadDialectsOfAnchors(root, context);
  if (JudgePlacement(root, root_op, &context) == Verdict::kFine) return;
  context.loadAllAvailableDialects();
  if (JudgePlacement(root, root_op, &context) == Verdict::kFine) return;
  Placer(context, problems).CheckRoot(root, root_op);
}

bool RunsOn(const Step& step, RegisteredOperationName op) {
  return IsScheduledOn(step, op) && AllPasses(step, [&](const mlir::Pass& pass) {
           return !NeedsSymbolTable(pass) || IsSymbolTable(op);
         });
}

bool AnyNestTakes(const Step& nest, RegisteredOperationName op) {
  return CanAnchor(op) &&
         llvm::all_of(nest.children, [&](const Step& step) { return IsScheduledOn(step, op); });
}

std::string DescribeNeed(const Step& step, llvm::StringRef besides) {
  if (step.passes == nullptr) return "";
  for (const mlir::Pass& pass : step.passes->getPasses()) {
    if (pass.getOpName() == besides) continue;
    const std::string runs = pass.getArgument() == step.name ? "runs" : "has a pass that runs";
    if (pass.getOpName()) return runs + " only on " + QuoteForMessage(*pass.getOpName());
    if (const std::string interface = RequiredInterface(pass); !interface.empty()) {
      return (runs + " only on an op with ").append(interface);
    }
    if (NeedsSymbolTable(pass)) return runs + " only on an op with a symbol table";
  }
  return "";
}

}  // namespace mlird::check
