#include "worker/probes/trace/pass_tracker.h"

#include <algorithm>

#include "lib/wire/fields.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "worker/mlir_abi/pass_internals.h"
#include "xxhash.h"

namespace mlird {
namespace {

using Kind = PassFrame::Kind;
using mlir::Operation;

thread_local PassFrame* frame_of_thread = nullptr;

uint64_t Hash(const std::vector<uint32_t>& numbers, uint64_t seed) {
  return XXH3_64bits_withSeed(numbers.data(), numbers.size() * sizeof(uint32_t), seed);
}

// Numbers from 1 the ops in `op` that passes can run on.
void NumberNestedOps(Operation* op, bool deep, llvm::DenseMap<Operation*, uint32_t>& ordinals) {
  for (mlir::Region& region : op->getRegions()) {
    for (Operation& nested : region.getOps()) {
      if (nested.getNumRegions() == 0) continue;
      ordinals.try_emplace(&nested, ordinals.size() + 1);
      if (deep) NumberNestedOps(&nested, deep, ordinals);
    }
  }
}

// For an op that was made after its neighbours were numbered. By now other threads may be changing
// them, so it goes behind them all, in an order that only its name decides.
uint32_t LateOrdinal(Operation* op) {
  const auto symbol = op->getAttrOfType<mlir::StringAttr>("sym_name");
  const llvm::StringRef name = symbol ? symbol.getValue() : op->getName().getStringRef();
  return static_cast<uint32_t>(XXH3_64bits(name.data(), name.size())) | (1U << 31);
}

}  // namespace

class PassTracker::Instrumentation : public mlir::PassInstrumentation {
 public:
  explicit Instrumentation(PassTracker& tracker) : tracker_(tracker) {}

  void runBeforePass(mlir::Pass* pass, Operation* op) override {
    PassFrame& frame = tracker_.Open(op, pass, nullptr);
    if (frame.kind == Kind::kPass) tracker_.PassStarting(frame);
  }
  void runAfterPass(mlir::Pass* pass, Operation* op) override { Finish(pass, op, true); }
  void runAfterPassFailed(mlir::Pass* pass, Operation* op) override { Finish(pass, op, false); }

 private:
  void Finish(mlir::Pass* pass, Operation* op, bool succeeded) {
    PassFrame* frame = tracker_.FindOpen(op, pass);
    if (frame == nullptr) return;
    if (frame->kind == Kind::kPass) tracker_.PassFinished(*frame, succeeded);
    tracker_.Close(*frame);
  }

  PassTracker& tracker_;
};

void PassTracker::Instrument(mlir::PassManager& manager) {
  manager.addInstrumentation(std::make_unique<Instrumentation>(*this));
}

void PassTracker::PipelineStarting(mlir::PassManager& manager, Operation* op, bool /*outermost*/) {
  PassFrame& run = Open(op, nullptr, &manager);
  if (!run.in_inner_manager) RunStarting(run);
}

void PassTracker::PipelineFinished(mlir::PassManager& /*manager*/, Operation* op,
                                   bool /*outermost*/, llvm::LogicalResult result) {
  if (PassFrame* run = FindOpen(op, nullptr)) {
    if (!run->in_inner_manager) RunFinished(*run, result.succeeded());
    Close(*run);
  }
}

void PassTracker::OpDestroying(Operation* op) {
  if (op->getNumRegions() == 0) return;
  const std::lock_guard lock(mutex_);
  known_.erase(op);
  for (const auto& [address, frame] : frames_) frame->ordinals_.erase(op);
}

PassFrame* PassTracker::FrameOfThread() { return frame_of_thread; }

void PassTracker::OpenTransform(Operation* transform) {
  if (frame_of_thread == nullptr) return;
  PassStarting(Open(frame_of_thread->op, nullptr, nullptr, transform));
}

void PassTracker::CloseTransform(bool succeeded) {
  if (frame_of_thread == nullptr || frame_of_thread->transform == nullptr) return;
  PassFinished(*frame_of_thread, succeeded);
  Close(*frame_of_thread);
}

PassFrame* PassTracker::CurrentPass() {
  PassFrame* frame = frame_of_thread;
  if (frame == nullptr) {
    const std::lock_guard lock(mutex_);
    if (root_ != nullptr) frame = innermost_.lookup(root_->op);
  }
  if (frame == nullptr) return nullptr;
  return frame->kind == Kind::kPass ? frame : frame->starter;
}

uint64_t PassTracker::IdOf(Operation* op) {
  const std::lock_guard lock(mutex_);
  return known_.lookup(op).id;
}

std::vector<uint32_t> PassTracker::CountDump(Operation* op) {
  const std::lock_guard lock(mutex_);
  std::vector<uint32_t> counters;
  for (Operation* at = op; at != nullptr; at = at->getParentOp()) {
    std::optional<uint32_t>& counter = known_[at].dump_counter;
    counter = counter ? *counter + (at == op ? 1 : 0) : 0;
    counters.push_back(*counter);
  }
  std::ranges::reverse(counters);
  return counters;
}

PassFrame& PassTracker::Open(Operation* op, mlir::Pass* pass, mlir::PassManager* manager,
                             Operation* transform) {
  auto owned = std::make_unique<PassFrame>();
  PassFrame& frame = *owned;
  frame.op = op;
  frame.pass = pass;
  frame.manager_ = manager;
  frame.transform = transform;
  if (manager == nullptr) {
    frame.kind = pass != nullptr && IsAdaptor(*pass) ? Kind::kAdaptor : Kind::kPass;
  }

  const std::lock_guard lock(mutex_);
  PassFrame* parent = FindParent(frame);
  if (parent == nullptr) {
    root_ = &frame;
    frame.continues = same_module_.IsContinuedBy(op);
    if (!frame.continues) {
      ++parts_;
      passes_ = last_epoch_ = 0;
    }
    frame.position = {parts_ - 1};
    frame.pipeline_index = passes_;
    frame.epoch_ = last_epoch_;
    outline_.clear();
  } else {
    frame.starter = parent->kind == Kind::kPass ? parent : parent->starter;
    frame.in_inner_manager = parent->in_inner_manager || pass == nullptr;
    Place(frame, *parent);
    FindInPipeline(frame, *parent);
  }
  Identify(frame, parent);
  frame.outer_on_op_ = std::exchange(innermost_[op], &frame);
  frame.outer_on_thread_ = std::exchange(frame_of_thread, &frame);
  frames_[&frame] = std::move(owned);
  return frame;
}

PassFrame* PassTracker::FindOpen(Operation* op, const mlir::Pass* pass) {
  const std::lock_guard lock(mutex_);
  PassFrame* frame = innermost_.lookup(op);
  while (frame != nullptr && (frame->pass != pass || frame->transform != nullptr)) {
    frame = frame->outer_on_op_;
  }
  return frame;
}

void PassTracker::Close(PassFrame& frame) {
  const std::lock_guard lock(mutex_);
  frame_of_thread = frame.outer_on_thread_;
  if (&frame == root_) {
    // Others are left only where stock's crash recovery jumped out of a pass.
    root_ = nullptr;
    last_epoch_ = frame.epoch_;
    innermost_.clear();
  } else if (frame.outer_on_op_ != nullptr) {
    innermost_[frame.op] = frame.outer_on_op_;
  } else {
    innermost_.erase(frame.op);
  }
  frames_.erase(&frame);
}

PassFrame* PassTracker::FindParent(const PassFrame& frame) const {
  // A pass's own manager may run on a copy, which is in no op.
  if (frame.kind == Kind::kRun && frame_of_thread != nullptr) return frame_of_thread;
  for (Operation* at = frame.op; at != nullptr; at = at->getParentOp()) {
    if (PassFrame* parent = innermost_.lookup(at)) return parent;
  }
  return root_;
}

void PassTracker::Place(PassFrame& frame, PassFrame& parent) {
  PassFrame::Progress& progress = parent.progress_[frame.op];
  frame.follows_pass = progress.after_pass && parent.kind != Kind::kPass;
  progress.after_pass = frame.kind == Kind::kPass;

  frame.position = parent.position;
  if (frame.kind == Kind::kRun || frame.op == parent.op) {
    frame.position.insert(frame.position.end(), {parent.epoch_ + 1, 0, 0});
    parent.epoch_ += 2;
    parent.ordinals_.clear();
    return;
  }
  // The first child of an epoch gets here before any of them can change the IR.
  if (parent.ordinals_.empty()) {
    parent.ordinals_[parent.op] = 0;
    NumberNestedOps(parent.op, /*deep=*/parent.kind == Kind::kPass, parent.ordinals_);
  }
  const auto [entry, is_late] = parent.ordinals_.try_emplace(frame.op);
  if (is_late) entry->second = LateOrdinal(frame.op);
  const uint32_t ordinal = entry->second;
  frame.position.insert(frame.position.end(), {parent.epoch_, ordinal, parent.turns_[ordinal]++});
}

void PassTracker::FindInPipeline(PassFrame& frame, PassFrame& parent) {
  frame.pipeline_index = parent.pipeline_index;
  if (frame.starter != nullptr || frame.in_inner_manager) return;
  if (&parent == root_ && outline_.empty()) {
    // Only now has the manager merged its adaptors.
    std::string text;
    llvm::raw_string_ostream stream(text);
    root_->manager_->printAsTextualPipeline(stream);
    root_->nests_ = outline_ = OutlinePipeline(text, passes_);
  }
  auto nest = std::ranges::find(parent.nests_, frame.op->getName().getStringRef().str(),
                                &OutlineItem::text);
  if (nest == parent.nests_.end())
    nest = std::ranges::find(parent.nests_, "any", &OutlineItem::text);
  if (nest == parent.nests_.end()) return;

  size_t& next = parent.progress_[frame.op].next_item;
  uint32_t ignored = 0;
  const size_t count =
      frame.kind == Kind::kPass ? 1 : OutlinePipeline(PassText(*frame.pass), ignored).size();
  if (count == 0 || next + count > nest->items.size()) return;
  frame.nests_ = std::span(nest->items).subspan(next, count);
  frame.pipeline_index = frame.nests_.front().index;
  next += count;
}

void PassTracker::Identify(const PassFrame& frame, const PassFrame* parent) {
  uint64_t depth = 0;
  for (Operation* at = frame.op; at != nullptr; at = at->getParentOp()) {
    uint64_t& id = known_[at].id;
    if (id != 0) continue;
    // Which of its nested ops is reached first depends on the threads, and so must not matter.
    const uint32_t ordinal = parent == nullptr ? 0 : parent->ordinals_.lookup(at);
    id = ordinal != 0 ? Hash(parent->position, (uint64_t{parent->epoch_} << 32) | ordinal)
                      : Hash(frame.position, --depth);
  }
}

std::string PassText(mlir::Pass& pass) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  pass.printAsTextualPipeline(stream);
  return text;
}

std::string PassName(const mlir::Pass& pass) {
  return ValidUtf8(pass.getArgument().empty() ? pass.getName() : pass.getArgument());
}

llvm::StringRef PatternName(const mlir::Pattern& pattern) {
  return pattern.getDebugName().empty() ? "(unnamed)" : pattern.getDebugName();
}

}  // namespace mlird
