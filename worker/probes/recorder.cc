// Keeps the flight record up to date with what each thread is doing. It runs in every job, so it
// does little: no lock, no allocation, and no copy of a pattern's name.

#include <unistd.h>

#include <atomic>

#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Signals.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlird/internal/replay.pb.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/mlir_abi/locations.h"
#include "worker/mlir_abi/pass_internals.h"
#include "worker/runtime/child.h"
#include "worker/runtime/fault_handlers.h"

// The linker defines these around what the program's file holds.
extern const char kProgramStart asm("__executable_start");
extern const char kProgramCodeEnd asm("etext");

namespace mlird {
namespace {

// What only the recorder needs to know of a step.
struct StepNotes {
  std::atomic<const mlir::Pass*> pass;
  // The op that the step's fields describe.
  const mlir::Operation* op;
  // What its thread did before it or, while it is free, the thread's next free step.
  StepId previous;
};

struct ThreadState {
  // A thread reuses its own steps, last out first, which keeps them in its cache.
  StepId free = 0;
  // How many of its steps found the record full.
  int unrecorded = 0;
  // Where its next pass stands.
  StepId pipeline_parent = 0;
  uint32_t position = 0;
};

constinit thread_local ThreadState thread_state;

// The steps of the flight record. Thread-safe.
class Steps {
 public:
  explicit Steps(FlightRecord& record) : record_(record) {}

  // False if the step is not recorded. It needs its End() all the same.
  bool Begin(StepKind kind, StepId parent) {
    if (IsFrozen()) return false;
    StepId id = thread_state.free;
    if (id != 0) {
      thread_state.free = notes_[id].previous;
    } else {
      id = taken_ < FlightRecord::kMaxSteps ? ++taken_ : FlightRecord::kMaxSteps;
    }
    if (id >= FlightRecord::kMaxSteps) {
      ++thread_state.unrecorded;
      return false;
    }
    notes_[id].previous = current_step;
    Step& step = record_.steps[id];
    step.parent = parent;
    step.serial = serial_.fetch_add(1, std::memory_order_relaxed);
    step.pattern_address = 0;
    step.kind = kind;
    current_step = id;
    return true;
  }

  void End() {
    if (IsFrozen()) return;
    if (thread_state.unrecorded > 0) {
      --thread_state.unrecorded;
      return;
    }
    const StepId id = current_step;
    Step& step = record_.steps[id];
    if (step.kind == StepKind::kPass) {
      thread_state.pipeline_parent = step.parent;
      thread_state.position = step.position + 1;
    }
    current_step = notes_[id].previous;
    step.kind = StepKind::kNone;
    notes_[id].pass.store(nullptr, std::memory_order_relaxed);
    notes_[id].previous = std::exchange(thread_state.free, id);
  }

  void BeginPass(const mlir::Pass& pass, mlir::Operation& op) {
    if (!Begin(StepKind::kPass, thread_state.pipeline_parent)) return;
    StepNotes& notes = notes_[current_step];
    Step& step = record_.steps[current_step];
    notes.pass.store(&pass, std::memory_order_relaxed);
    step.position = thread_state.position;
    llvm::StringRef name = pass.getArgument();
    if (name.empty() && !IsAdaptor(pass)) name = pass.getName();
    step.pass.Set(name);
    if (std::exchange(notes.op, &op) == &op && step.position > 0) return;

    step.op.Set(op.getName().getStringRef());
    const auto symbol = op.getAttrOfType<mlir::StringAttr>("sym_name");
    step.symbol.Set(symbol ? symbol.getValue() : "");
    auto place = llvm::dyn_cast<mlir::FileLineColLoc>(op.getLoc());
    if (!place) place = op.getLoc()->findInstanceOf<mlir::FileLineColLoc>();
    step.file.Set(place ? abi::PeekAtFileName(place) : "");
    step.line = place ? place.getLine() : 0;
    step.column = place ? place.getColumn() : 0;
  }

  // A pass object runs on one op at a time, since each thread has a clone of its own.
  StepId StepOf(const mlir::Pass* pass) const {
    const StepId last = std::min<StepId>(taken_, FlightRecord::kMaxSteps - 1);
    for (StepId id = 1; id <= last; ++id) {
      if (notes_[id].pass.load(std::memory_order_relaxed) == pass) return id;
    }
    return current_step;
  }

  bool IsFrozen() const {
    return std::atomic_ref(record_.failure).load(std::memory_order_relaxed) != Failure::kNone;
  }

 private:
  FlightRecord& record_;
  std::atomic<StepId> taken_ = 0;
  std::atomic<uint64_t> serial_ = 0;
  // Static, so that the pages of those that are never used are never touched.
  static inline StepNotes notes_[FlightRecord::kMaxSteps];
};

class PassRecorder : public mlir::PassInstrumentation {
 public:
  PassRecorder(Steps& steps, bool is_stock) : steps_(steps), leaves_recovery_alone_(is_stock) {}

  void runBeforePipeline(std::optional<mlir::OperationName> /*name*/,
                         const PipelineParentInfo& parent) override {
    thread_state.pipeline_parent = steps_.StepOf(parent.parentPass);
    thread_state.position = 0;
  }

  void runBeforePass(mlir::Pass* pass, mlir::Operation* op) override {
    // --mlir-pass-pipeline-crash-reproducer installs handlers that turn a crash into an error.
    if (!std::exchange(leaves_recovery_alone_, true) &&
        llvm::CrashRecoveryContext::GetCurrent() != nullptr) {
      ReinstallFaultHandlers(/*hand_on=*/true);
    }
    steps_.BeginPass(*pass, *op);
  }
  void runAfterPass(mlir::Pass* /*pass*/, mlir::Operation* /*op*/) override { steps_.End(); }
  void runAfterPassFailed(mlir::Pass* /*pass*/, mlir::Operation* /*op*/) override { steps_.End(); }

 private:
  Steps& steps_;
  // MLIR holds a lock around these calls.
  bool leaves_recovery_alone_;
};

void NotePattern(Step& step, llvm::StringRef name) {
  step.pattern_size = name.size();
  // Constants lie before the code.
  if (name.data() >= &kProgramStart && name.data() < &kProgramCodeEnd) {
    step.pattern_address = reinterpret_cast<uint64_t>(name.data());
  } else {
    step.copied_pattern.Set(name);
    step.pattern_address = kPatternIsCopied;
  }
}

// With a handler installed, LLVM leaves the printing to it.
void Say(std::initializer_list<const char*> pieces) {
  for (const char* piece : pieces) {
    if (write(STDERR_FILENO, piece, strlen(piece)) < 0) return;
  }
}

void OnFatalError(void* /*data*/, const char* reason, bool /*aborts*/) {
  RecordFailure(Failure::kFatalError, {reason});
  Say({"LLVM ERROR: ", reason, "\n"});
}

void OnFailedAllocation(void* /*data*/, const char* reason, bool /*aborts*/) {
  RecordFailure(Failure::kFailedAllocation);
  Say({"LLVM ERROR: out of memory\n", reason, "\n"});
  abort();
}

class Recorder : public Probe {
 public:
  explicit Recorder(Child& child) : child_(child), record_(child.flight_record()), steps_(record_) {
    // As LLVM's own handler does, this removes the output files that were being written.
    WatchForFaults(record_, llvm::sys::RunInterruptHandlers);
    llvm::install_fatal_error_handler(OnFatalError);
    llvm::install_bad_alloc_error_handler(OnFailedAllocation);
  }

  void FileOpened(const llvm::MemoryBuffer& file) override {
    if (child_.request().has_open()) CopyIfFleeting(file);
    BeginWork();
  }

  void ActivityStarting(Activity activity, mlir::Operation* /*op*/) override {
    if (activity == Activity::kParse && current_step == 0 && !steps_.IsFrozen()) {
      ++record_.part;
      record_.phase = StepKind::kParse;
    }
    steps_.Begin(activity == Activity::kParse    ? StepKind::kParse
                 : activity == Activity::kVerify ? StepKind::kVerify
                                                 : StepKind::kTranslate,
                 current_step);
  }
  void ActivityFinished(Activity /*activity*/, bool /*succeeded*/) override { steps_.End(); }

  void Instrument(mlir::PassManager& manager) override {
    manager.addInstrumentation(std::make_unique<PassRecorder>(steps_, IsStock()));
  }

  void PipelineStarting(mlir::PassManager& /*manager*/, mlir::Operation* /*op*/,
                        bool /*outermost*/) override {
    BeginWork();
    steps_.Begin(StepKind::kPipeline, current_step);
    thread_state.pipeline_parent = current_step;
    thread_state.position = 0;
  }

  void PipelineFinished(mlir::PassManager& /*manager*/, mlir::Operation* /*op*/, bool outermost,
                        llvm::LogicalResult /*result*/) override {
    steps_.End();
    if (outermost && !steps_.IsFrozen()) {
      const bool generates_code = child_.request().emit() >= v1::EMIT_LLVM;
      record_.phase = generates_code ? StepKind::kTranslate : StepKind::kPrint;
    }
  }

  bool WatchesPatterns() const override { return true; }

  llvm::LogicalResult MatchAndRewrite(
      const PatternCall& call,
      llvm::function_ref<llvm::LogicalResult(const PatternCall&)> next) override {
    if (current_step == 0) return next(call);
    Step& step = record_.steps[current_step];
    const uint64_t outer_address = step.pattern_address;
    const uint32_t outer_size = step.pattern_size;
    const auto can_apply = [&](const mlir::Pattern& pattern) {
      if (call.can_apply && !call.can_apply(pattern)) return false;
      NotePattern(step, pattern.getDebugName());
      return true;
    };
    const llvm::LogicalResult result = next(
        {call.applicator, call.op, call.rewriter, can_apply, call.on_failure, call.on_success});
    step.pattern_address = outer_address;
    step.pattern_size = outer_size;
    return result;
  }

  // The server reads the record only if the driver does not seem to return.
  void DriverReturned(int exit_code) override {
    if (!steps_.IsFrozen() || exit_code == 0 || IsStock()) return;
    llvm::outs().flush();
    DieOfRecordedFailure(exit_code);
  }

 private:
  bool IsStock() const { return child_.request().streams().stock(); }

  // At the first file or, in a compiler that reads its input in a way of its own, the first
  // pipeline.
  void BeginWork() {
    if (has_begun_.exchange(true)) return;
    record_.at_work = 1;
    ReinstallFaultHandlers(/*hand_on=*/false);  // The driver has installed LLVM's by now.
    atexit([] {
      if (current_step != 0 || !CurrentWatch().ends_by_exit) RecordFailure(Failure::kExit);
    });
    child_.RecordFolder();
  }

  // After a crash, the server reads an open job's files itself. It cannot where one was a pipe or
  // a descriptor, or is also the output.
  void CopyIfFleeting(const llvm::MemoryBuffer& file) {
    const llvm::StringRef name = file.getBufferIdentifier();
    const auto names_it = [&](llvm::StringRef word) { return word.ends_with(name); };
    const bool lasts = !name.starts_with("/dev/") && !name.starts_with("/proc/") &&
                       llvm::count_if(child_.request().argv(), names_it) < 2 &&
                       llvm::sys::fs::is_regular_file(name);
    if (lasts || file.getBufferSize() > Child::kMaxCopiedInputBytes) return;
    internal::InputCopy copy;
    copy.set_name(name == "<stdin>" ? "-" : name.str());
    copy.set_contents(file.getBufferStart(), file.getBufferSize());
    child_.ReportExtension(copy);
  }

  Child& child_;
  FlightRecord& record_;
  Steps steps_;
  std::atomic<bool> has_begun_ = false;
};

// Set in a worker's own environment, this is for measuring what the recorder costs.
const bool kIsSwitchedOff = getenv("MLIRD_NO_RECORDER") != nullptr;

}  // namespace

std::unique_ptr<Probe> CreateRecorder(Child& child) {
  if (kIsSwitchedOff) return nullptr;
  return std::make_unique<Recorder>(child);
}

}  // namespace mlird
