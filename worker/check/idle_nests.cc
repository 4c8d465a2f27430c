#include "worker/check/idle_nests.h"

#include "llvm/ADT/StringMap.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/Operation.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "worker/check/catalog.h"
#include "worker/check/placement.h"
#include "worker/check/suggest.h"

namespace mlird::check {
namespace {

constexpr size_t kMaxAnchors = 6;

// A pass, the anchor of which it leaves none, and the anchor that takes its place, if any. A pass
// does not declare this.
struct Removal {
  const char* pass;
  const char* op;
  const char* heir;
};
constexpr Removal kRemovals[] = {
    {"convert-func-to-llvm", "func.func", "llvm.func"},
    {"convert-func-to-emitc", "func.func", "emitc.func"},
    {"convert-gpu-to-nvvm", "gpu.func", "llvm.func"},
    {"convert-gpu-to-rocdl", "gpu.func", "llvm.func"},
    {"gpu-module-to-binary", "gpu.module", nullptr},
};

// In the order of the text.
std::vector<const Step*> NestsIn(const Step& parent) {
  std::vector<const Step*> nests;
  for (const Step& step : parent.children) {
    if (!step.is_nest) continue;
    nests.push_back(&step);
    llvm::append_range(nests, NestsIn(step));
  }
  return nests;
}

}  // namespace

// Goes through the pipeline in order, and keeps track of what its passes may have made.
class IdleNests::Forecast {
 public:
  // Nothing where the ops are not known.
  using Ops = std::optional<std::vector<mlir::Operation*>>;

  Forecast(IdleNests& nests, Problems& problems, bool has_input)
      : nests_(nests), problems_(problems), has_input_(has_input) {}

  void Visit(const Step& parent, const Ops& ops) {
    for (const Step& step : parent.children) {
      if (step.is_nest) {
        Enter(step, ops, &parent == &nests_.root_);
      } else {
        Apply(step);
      }
    }
  }

 private:
  void Enter(const Step& nest, const Ops& parents, bool is_in_root) {
    if (const auto gone = removed_.find(nest.name); gone != removed_.end()) {
      nests_.emptied_by_[&nest] = gone->second;
      for (const Removal& removal : kRemovals) {
        if (gone->second == removal.pass && removal.heir != nullptr)
          nests_.anchors_[nest.name].insert(removal.heir);
      }
      return;
    }

    const bool wants_module =
        nest.name == kAnyOp && std::ranges::any_of(nest.children, &Step::IsOnlyForModules);
    Ops ops;
    if (parents &&
        !MayBeMade(wants_module ? kModuleOp : nest.name, *parents->front()->getContext())) {
      ops = Matches(nest, *parents);
    }
    if (ops && ops->empty()) {
      for (mlir::Operation* parent : *parents) nests_.NoteAnchors(nest.name, parent);
      return;
    }
    // Few inputs have modules in their module, so this is a mistake until an input shows one.
    const bool is_doubled = nest.name == kModuleOp && nests_.root_.children.size() == 1;
    if (!has_input_ && is_in_root && (wants_module || is_doubled)) return;
    if (ops && nest.name == kAnyOp) RefuseUnfit(nest, *ops);
    nests_.running_.insert(&nest);

    // What is removed inside a nest is still there outside it.
    const llvm::StringMap<std::string> removed_outside = removed_;
    Visit(nest, ops);
    for (auto it = removed_.begin(); it != removed_.end();) {
      const auto entry = it++;
      if (!removed_outside.contains(entry->first())) removed_.erase(entry);
    }
  }

  // `any` does not know of a pass's need for a symbol table, and so runs it where it fails.
  void RefuseUnfit(const Step& nest, const std::vector<mlir::Operation*>& ops) {
    for (const Step& step : nest.children) {
      const auto unfit = llvm::find_if(
          ops, [&](mlir::Operation* op) { return !RunsOn(step, *op->getRegisteredInfo()); });
      if (unfit == ops.end()) continue;
      problems_.Error(step.offset,
                      QuoteForMessage(step.name) + " " + DescribeNeed(step) +
                          ", and this nest would run it on " +
                          QuoteForMessage((*unfit)->getName().getStringRef()),
                      false);
    }
  }

  static std::vector<mlir::Operation*> Matches(const Step& nest,
                                               const std::vector<mlir::Operation*>& parents) {
    std::vector<mlir::Operation*> ops;
    for (mlir::Operation* parent : parents) {
      for (mlir::Region& region : parent->getRegions()) {
        for (mlir::Operation& op : region.getOps()) {
          const auto name = op.getRegisteredInfo();
          if (!name) continue;
          if (nest.name == kAnyOp ? AnyNestTakes(nest, *name) : name->getStringRef() == nest.name) {
            ops.push_back(&op);
          }
        }
      }
    }
    return ops;
  }

  bool MayBeMade(llvm::StringRef anchor, mlir::MLIRContext& context) const {
    if (anchor == kAnyOp || anchor == kModuleOp) return is_rebuilt_;
    const llvm::StringRef dialect = anchor.split('.').first;
    return is_scripted_ || dialects_.contains(dialect) ||
           (is_rebuilt_ && context.getLoadedDialect(dialect) != nullptr);
  }

  // A pass declares the dialects whose ops it makes, unless it finds such ops in its input.
  void Apply(const Step& step) {
    mlir::DialectRegistry declared;
    step.passes->getDependentDialects(declared);
    for (const llvm::StringRef dialect : declared.getDialectNames()) {
      dialects_.insert(dialect);
      for (const auto& [pass, op, heir] : kRemovals) {
        if (llvm::StringRef(op).split('.').first == dialect) removed_.erase(op);
      }
    }
    for (const auto& [pass, op, heir] : kRemovals) {
      if (step.name == pass) removed_[op] = pass;
    }
    // These load what they need as they go.
    if (step.name == "convert-to-llvm" || step.name.find("transform-") != std::string::npos) {
      is_scripted_ = true;
    }
    is_rebuilt_ |= step.name != "canonicalize" && step.name != "cse";
  }

  IdleNests& nests_;
  Problems& problems_;
  const bool has_input_;
  llvm::StringSet<> dialects_;
  llvm::StringMap<std::string> removed_;
  bool is_scripted_ = false;
  bool is_rebuilt_ = false;
};

class IdleNests::Watcher : public mlir::PassInstrumentation {
 public:
  explicit Watcher(IdleNests& nests) : nests_(nests) {}

  void runBeforePass(mlir::Pass* pass, mlir::Operation* op) override {
    nests_.BeforePass(*pass, op);
  }

 private:
  IdleNests& nests_;
};

void IdleNests::Foresee(mlir::Operation* input, Problems& problems) {
  Forecast(*this, problems, input != nullptr)
      .Visit(root_, input == nullptr ? Forecast::Ops() : std::vector{input});
}

void IdleNests::Watch(mlir::PassManager& manager) {
  if (llvm::none_of(root_.children, [](const Step& step) { return step.is_nest; })) return;
  first_passes_.clear();
  is_lost_ |= !Pair(root_, manager);
  manager.addInstrumentation(std::make_unique<Watcher>(*this));
}

// Until it runs, a manager has the shape of its text. Then MLIR merges neighbouring nests, and only
// the passes stay what they were.
bool IdleNests::Pair(const Step& nest, mlir::OpPassManager& manager) {
  size_t next = 0;
  for (const Step& step : nest.children) {
    if (!step.is_nest) {
      next += step.passes->size();
      continue;
    }
    if (next >= manager.size()) return false;
    const llvm::MutableArrayRef<mlir::OpPassManager> inner =
        NestedManagers(manager.begin()[next++]);
    if (inner.size() != 1 || !Pair(step, inner[0])) return false;
    const auto first = llvm::find_if(inner[0].getPasses(),
                                     [](mlir::Pass& pass) { return NestedManagers(pass).empty(); });
    if (first == inner[0].end()) {
      only_nests_.insert(&step);
    } else if (!running_.contains(&step)) {
      first_passes_[&*first] = &step;
    }
  }
  return next == manager.size();
}

const Step* IdleNests::NestOf(const mlir::Pass& pass) const {
  const Step* nest = first_passes_.lookup(&pass);
  return nest != nullptr ? nest : first_passes_.lookup(pass.getThreadingSibling());
}

// Each thread runs a copy of a pass, and in a deeper nest a copy of a copy. A pass points to its
// source, which may be gone by then, so the chain is noted while its links are known to be alive.
void IdleNests::FollowCopies(mlir::Pass& pass) {
  if (const Step* nest = NestOf(pass)) first_passes_[&pass] = nest;
  for (mlir::OpPassManager& manager : NestedManagers(pass)) {
    for (mlir::Pass& inner : manager.getPasses()) FollowCopies(inner);
  }
}

void IdleNests::BeforePass(mlir::Pass& pass, mlir::Operation* op) {
  for (const mlir::OpPassManager& manager : NestedManagers(pass)) {
    NoteAnchors(manager.getOpAnchorName(), op);
  }
  if (const Step* nest = NestOf(pass)) {
    running_.insert(nest);
  } else if (!NestedManagers(pass).empty() && op->getParentOp() != nullptr) {
    entered_.insert(op->getName().getStringRef());
    FollowCopies(pass);
  }
}

void IdleNests::NoteAnchors(llvm::StringRef wanted, mlir::Operation* parent) {
  const auto holds_wanted = [&](mlir::Operation* op) {
    return llvm::any_of(op->getRegions(), [&](mlir::Region& region) {
      return llvm::any_of(region.getOps(), [&](mlir::Operation& inner) {
        return inner.getName().getStringRef() == wanted;
      });
    });
  };
  if (wanted == kAnyOp || holds_wanted(parent)) return;
  std::set<std::string>& anchors = anchors_[wanted.str()];
  for (mlir::Region& region : parent->getRegions()) {
    for (mlir::Operation& op : region.getOps()) {
      if (!op.hasTrait<mlir::OpTrait::IsIsolatedFromAbove>() || anchors.size() == kMaxAnchors)
        continue;
      const std::string name = op.getName().getStringRef().str();
      anchors.insert(holds_wanted(&op) ? name + "(" + wanted.str() + "(...))" : name);
    }
  }
}

internal::NestsSoFar IdleNests::SoFar() const {
  internal::NestsSoFar so_far;
  for (const auto [place, nest] : llvm::enumerate(NestsIn(root_))) {
    if (running_.contains(nest)) so_far.add_running(place);
  }
  for (const llvm::StringRef name : entered_.keys()) so_far.add_entered(name.str());
  for (const auto& [wanted, there] : anchors_) {
    internal::Anchors& anchors = *so_far.add_anchors();
    anchors.set_wanted(wanted);
    for (const std::string& name : there) anchors.add_there(name);
  }
  return so_far;
}

void IdleNests::GoOnFrom(const internal::NestsSoFar& so_far) {
  const std::vector<const Step*> nests = NestsIn(root_);
  for (const uint32_t place : so_far.running()) {
    if (place < nests.size()) running_.insert(nests[place]);
  }
  for (const std::string& name : so_far.entered()) entered_.insert(name);
  for (const internal::Anchors& anchors : so_far.anchors()) {
    anchors_[anchors.wanted()].insert(anchors.there().begin(), anchors.there().end());
  }
}

bool IdleNests::Ran(const Step& nest) const {
  if (!only_nests_.contains(&nest)) return running_.contains(&nest);
  return nest.name == kAnyOp ? !entered_.empty() : entered_.contains(nest.name);
}

void IdleNests::Warn(const std::string& verb, Problems& problems) const {
  if (!is_lost_) Warn(root_, verb, problems);
}

void IdleNests::Warn(const Step& parent, const std::string& verb, Problems& problems) const {
  for (const Step& nest : parent.children) {
    if (!nest.is_nest) continue;
    if (Ran(nest)) {
      Warn(nest, verb, problems);
      continue;
    }
    std::string message = "the nest " + QuoteForMessage(nest.name + "(...)");
    message.append(" ").append(verb).append(": ");
    const std::string place =
        " directly inside " +
        (parent.name == kAnyOp ? "the op around it" : QuoteForMessage(parent.name));
    if (const auto pass = emptied_by_.find(&nest); pass != emptied_by_.end()) {
      message +=
          "no " + QuoteForMessage(nest.name) + " is left after " + QuoteForMessage(pass->second);
    } else if (nest.name == kModuleOp) {
      message += "it is for modules nested" + place + ", and there is none";
    } else if (nest.name != kAnyOp) {
      message += "at this point there is no " + QuoteForMessage(nest.name) + place;
    } else {
      message += "no op" + place + " can run all its passes";
      for (const Step& step : nest.children) {
        const std::string need = DescribeNeed(step);
        if (need.empty()) continue;
        message += "; " + QuoteForMessage(step.name) + " " + need;
        break;
      }
    }
    if (const auto there = anchors_.find(nest.name);
        there != anchors_.end() && !there->second.empty()) {
      message += "; a nest there can be for " +
                 ListNames({there->second.begin(), there->second.end()}, "or");
    }
    problems.Warn(nest.offset, std::move(message));
  }
}

}  // namespace mlird::check
