// Starts a pipeline after its first passes, and keeps the IR from which later jobs can.
//
// The driver gets the job's whole pipeline, so that it loads the dialects and sets up the passes as
// it always does. But it starts with an empty module, the first passes are skipped, and the module
// of the checkpoint is put in where they end.

#include <unistd.h>

#include <cstdio>
#include <mutex>

#include "absl/time/clock.h"
#include "lib/wire/fields.h"
#include "llvm/Support/MemoryBuffer.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "worker/check/idle_nests.h"
#include "worker/driver/guard.h"
#include "worker/driver/resume/checkpoint.h"
#include "worker/driver/resume/pass_order.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/mlir_abi/pass_internals.h"
#include "worker/mlir_abi/resources.h"
#include "worker/probes/diagnostics.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

using internal::Checkpoint;
using internal::Resuming;
using mlir::Operation;

// Passes that have taken this long are worth sparing the next job.
constexpr absl::Duration kSlow = absl::Milliseconds(100);
// What keeping the IR before every pass may cost: this, and a fiftieth of the job's time.
constexpr absl::Duration kCheap = absl::Milliseconds(3);
constexpr int kShareOfTime = 50;
constexpr absl::Duration kTimeToKeepOp = absl::Nanoseconds(500);

constinit thread_local bool has_just_skipped = false;

bool HasInnerNests(mlir::Pass& nest) {
  return llvm::any_of(NestedManagers(nest), [](mlir::OpPassManager& manager) {
    return llvm::any_of(manager.getPasses(), IsAdaptor);
  });
}

// Then a nest's passes run one after the other, as if there were no nest.
bool HasOneOpToNestOn(Operation* root) {
  return llvm::count_if(root->getRegion(0).getOps(),
                        [](Operation& op) { return op.getNumRegions() > 0; }) == 1;
}

class Resumer : public Intervention {
 public:
  Resumer(Child& child, internal::ResumeRequest request)
      : child_(child), request_(std::move(request)), is_skipping_(request_.has_from()) {}

  void Parsing(const llvm::MemoryBuffer& file, llvm::StringRef /*part*/) override {
    if (root_ != nullptr) return;
    input_ = file.getBuffer();
    outside_uses_ = child_.outside_uses();
  }

  bool TakesOverParsing(const mlir::ParserConfig& config) override {
    if (root_ != nullptr) return false;
    unclaimed_ = abi::UnclaimedResources(config);
    return is_skipping_;
  }

  // Before the guard's, which then sees the module that the pass gets.
  void Instrument(mlir::PassManager& manager) override {
    if (root_ == nullptr) manager.addInstrumentation(std::make_unique<Watcher>(*this));
  }

  void PipelineStarting(mlir::PassManager& manager, Operation* op, bool outermost) override {
    if (!outermost) return;
    root_ = op;
    if (pipeline_ = CurrentPipeline(); pipeline_.plan != nullptr) {
      order_ = PassOrder::Of(*pipeline_.plan, manager);
    }
    if (order_ && order_->written_passes() != request_.passes()) order_.reset();
    if (is_skipping_) BeginSkipping(manager);
    if (!order_) return;
    *so_far_.mutable_input_dialects() = LoadedDialects(context());
    so_far_.set_pipeline(pipeline_.plan->Print());
    Resuming said;
    said.set_began(true);
    child_.ReportExtension(said);
  }

  void PipelineFinished(mlir::PassManager& /*manager*/, Operation* /*op*/, bool outermost,
                        llvm::LogicalResult result) override {
    if (!outermost || !order_) return;
    if (is_skipping_ && (result.failed() || !has_begun_)) Decline("failed");
    const uint32_t end = order_->StartAfter(order_->written_passes());
    if (result.succeeded()) AtTopLevel({end, end + 1}, nullptr);
    context().registerActionHandler(nullptr);
    order_.reset();
  }

  bool TakesOverVerifying(Operation* /*op*/, bool /*recursively*/,
                          llvm::function_ref<llvm::LogicalResult()> /*verify*/) override {
    return std::exchange(has_just_skipped, false);
  }

  void Diagnosed(const mlir::Diagnostic& /*diagnostic*/, v1::Diagnostic& structured) override {
    const std::lock_guard lock(mutex_);
    *so_far_.add_diagnostics() = structured;
  }

 private:
  class Watcher : public mlir::PassInstrumentation {
   public:
    explicit Watcher(Resumer& resumer) : resumer_(resumer) {}

    void runBeforePass(mlir::Pass* pass, Operation* op) override { resumer_.BeforePass(*pass, op); }

   private:
    Resumer& resumer_;
  };

  mlir::MLIRContext& context() { return *root_->getContext(); }

  [[noreturn]] void Decline(const char* reason) {
    Resuming said;
    said.set_declined(reason);
    child_.ReportExtension(said);
    child_.Finish(EXIT_FAILURE);
  }

  void BeginSkipping(mlir::PassManager& manager) {
    const Checkpoint& from = request_.from();
    if (!order_ || from.passes() > request_.passes()) Decline("nest");
    if (!LoadDialects(from.input_dialects(), context()) ||
        (!request_.is_forced() && !ExtendsDialectsAlike(manager, from.pipeline()))) {
      Decline("dialects");
    }
    first_to_run_ = order_->StartAfter(from.passes());
    context().registerActionHandler([this, &order = *order_](llvm::function_ref<void()> run,
                                                             const mlir::tracing::Action& action) {
      const auto* step = llvm::dyn_cast<mlir::PassExecutionAction>(&action);
      auto* pass = step == nullptr ? nullptr : const_cast<mlir::Pass*>(&step->getPass());
      const auto range = pass == nullptr ? std::nullopt : order.RangeOf(*pass);
      if (range && range->end <= first_to_run_) {
        has_just_skipped = true;
      } else {
        run();
      }
    });
  }

  // MLIR holds a lock around this.
  void BeforePass(mlir::Pass& pass, Operation* op) {
    has_just_skipped = false;
    if (!order_ || (op != root_ && (!is_in_plain_nest_ || op->getParentOp() != root_))) return;
    if (!std::exchange(has_begun_, true)) {
      *so_far_.mutable_first_dialects() = LoadedDialects(context());
      if (is_skipping_ && !request_.is_forced() &&
          !llvm::equal(so_far_.first_dialects(), request_.from().first_dialects())) {
        Decline("dialects");
      }
    }
    const std::optional<PassOrder::Range> range = order_->RangeOf(pass);
    if (!range) return;
    if (op == root_) return AtTopLevel(*range, &pass);
    MaybeKeep(*range);
  }

  // `pass` is null at the pipeline's end.
  void AtTopLevel(PassOrder::Range range, mlir::Pass* pass) {
    is_in_plain_nest_ = false;
    if (range.end <= first_to_run_) return;
    if (std::exchange(is_skipping_, false)) Restore(range, pass);
    if (range.first >= first_to_run_) context().registerActionHandler(nullptr);
    is_in_plain_nest_ =
        range.end > range.first + 1 && !HasInnerNests(*pass) && HasOneOpToNestOn(root_);
    MaybeKeep(is_in_plain_nest_ ? PassOrder::Range{range.first, range.first + 1} : range);
  }

  void Restore(PassOrder::Range range, mlir::Pass* pass) {
    const Checkpoint& from = request_.from();
    if (!RestoreModule(from, input_, root_)) Decline("failed");
    // In a whole run, each op goes through all of a nest before the next op's diagnostics come.
    if (range.first < first_to_run_ &&
        (HasInnerNests(*pass) || (!from.diagnostics().empty() && !HasOneOpToNestOn(root_)))) {
      Decline("nest");
    }
    pipeline_.nests->GoOnFrom(from.nests());
    for (const v1::Diagnostic& said : from.diagnostics()) ReportDiagnostic(child_, said);
    *so_far_.mutable_diagnostics() = from.diagnostics();
    last_kept_ = from.passes();
  }

  // No place in `range` but its start can be kept.
  bool IsWanted(PassOrder::Range range, const PassOrder& order) const {
    const auto is_in_range = [&](uint32_t written) {
      return written <= request_.passes() && order.StartAfter(written) >= range.first &&
             order.StartAfter(written) < range.end;
    };
    const absl::Duration elapsed = absl::Now() - start_;
    if (llvm::any_of(request_.keep_after(), is_in_range) ||
        (request_.keep_if_slow() && elapsed >= kSlow && is_in_range(request_.passes() - 1))) {
      return true;
    }
    if (!request_.keep_if_cheap()) return false;
    int64_t ops = (kCheap + elapsed / kShareOfTime - keeping_time_) / kTimeToKeepOp;
    return !root_
                ->walk<mlir::WalkOrder::PreOrder>(
                    [&](Operation* /*op*/) { return mlir::WalkResult(llvm::success(--ops > 0)); })
                .wasInterrupted();
  }

  // Null if the passes so far have left nothing behind but IR and diagnostics.
  const char* Obstacle() {
    if (child_.outside_uses() != outside_uses_) return "files";
    fflush(stdout);
    if (FileSize(STDOUT_FILENO) + FileSize(STDERR_FILENO) + llvm::outs().tell() > 0)
      return "output";
    return unclaimed_ != nullptr && !unclaimed_->getPrinters().empty() ? "bytecode" : nullptr;
  }

  void MaybeKeep(PassOrder::Range range) {
    if (!order_ || request_.max_bytes() == 0) return;
    const uint32_t passes = order_->WrittenBefore(range.first).value_or(0);
    if (passes <= last_kept_ || !IsWanted(range, *order_)) return;
    last_kept_ = passes;
    Resuming said;
    const char* obstacle = Obstacle();
    if (obstacle == nullptr) {
      const absl::Time start = absl::Now();
      said.set_keeping(true);
      child_.ReportExtension(said);
      Checkpoint& kept = *said.mutable_kept() = so_far_;
      kept.set_passes(passes);
      *kept.mutable_run_time() = ToProto(FromProto(request_.from().run_time()) + (start - start_));
      *kept.mutable_nests() = pipeline_.nests->SoFar();
      obstacle = SaveModule(root_, input_, request_.max_bytes(), kept);
      if (obstacle == nullptr) request_.set_max_bytes(request_.max_bytes() - kept.ByteSizeLong());
      keeping_time_ += absl::Now() - start;
    }
    if (obstacle != nullptr) said.set_not_kept(obstacle);
    child_.ReportExtension(said);
  }

  Child& child_;
  internal::ResumeRequest request_;
  const absl::Time start_ = absl::Now();
  llvm::StringRef input_;
  mlir::FallbackAsmResourceMap* unclaimed_ = nullptr;
  uint64_t outside_uses_ = 0;

  Operation* root_ = nullptr;
  GuardedPipeline pipeline_;
  // Set while the job's pipeline runs, unless that is not as it was planned.
  std::optional<PassOrder> order_;
  bool has_begun_ = false;
  // The module is still the empty one.
  bool is_skipping_;
  uint32_t first_to_run_ = 0;
  bool is_in_plain_nest_ = false;

  // What every checkpoint of this run starts from.
  Checkpoint so_far_;
  std::mutex mutex_;
  uint32_t last_kept_ = 0;
  absl::Duration keeping_time_;
};

}  // namespace

std::unique_ptr<Intervention> CreateResumer(Child& child) {
  for (const google::protobuf::Any& aid : child.request().aids()) {
    if (internal::ResumeRequest request; aid.UnpackTo(&request)) {
      return std::make_unique<Resumer>(child, std::move(request));
    }
  }
  return nullptr;
}

}  // namespace mlird
