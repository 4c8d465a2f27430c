// The probe behind TraceService.Trace.

#include <atomic>
#include <chrono>

#include "lib/wire/fields.h"
#include "llvm/ADT/StringMap.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Pass/Pass.h"
#include "mlird/v1/trace_service.pb.h"
#include "worker/mlir_abi/self_test.h"
#include "worker/mlir_abi/versions.h"
#include "worker/probes/diagnostics.h"
#include "worker/probes/trace/input_lines.h"
#include "worker/probes/trace/ir_sender.h"
#include "worker/probes/trace/op_summary.h"
#include "worker/probes/trace/pass_tracker.h"
#include "worker/probes/trace/step_diagnostics.h"

namespace mlird {
namespace {

using Clock = std::chrono::steady_clock;
using llvm::LogicalResult;
using mlir::Operation;

// An op between two steps.
struct State {
  OpSummary summary;
  // See IrSender::Version.
  uint64_t numbers = 0;
};

struct PatternTime {
  Clock::duration time = {};
  uint64_t runs = 0;
  uint64_t changes = 0;
};

// What is kept of a pass while it runs.
struct Notes {
  v1::TraceStep step;
  State before;
  StepLog log;
  std::vector<int64_t> statistics;
  mlir::DiagnosticEngine::HandlerID handler = 0;
  Clock::time_point start;

  // Other threads may work for the pass.
  std::mutex mutex;
  StepDiagnostics diagnostics;
  llvm::StringMap<PatternTime> patterns;
  bool has_started_others = false;
};

// The last call of the verifier on this thread.
struct Verified {
  Operation* op = nullptr;
  std::optional<Clock::time_point> passed_at;
};

thread_local Verified verified;
// Of the op as the last pass on this thread left it.
thread_local std::optional<State> last_state;
// The last op on which this thread has tried all patterns in vain.
thread_local const Operation* last_declined = nullptr;

uint32_t ThreadNumber() {
  static std::atomic<uint32_t> threads = 0;
  thread_local const uint32_t number = threads++;
  return number;
}

Notes& NotesOf(PassFrame& frame) { return **std::any_cast<std::shared_ptr<Notes>>(&frame.notes); }

void AddCount(llvm::StringRef name, int64_t count,
              google::protobuf::RepeatedPtrField<v1::TraceCount>& counts) {
  if (count == 0) return;
  v1::TraceCount& entry = *counts.Add();
  entry.set_name(ValidUtf8(name));
  entry.set_count(count);
}

void SetChanges(const OpSummary& before, const OpSummary& after, v1::TraceStep& step) {
  step.set_changed(before.fingerprint != after.fingerprint);
  step.set_ops_after(after.op_count);
  llvm::DenseMap<llvm::StringRef, int64_t> changes = after.counts;
  for (const auto& [name, count] : before.counts) changes[name] -= count;
  for (const auto& [name, count] : changes) AddCount(name, count, *step.mutable_op_changes());
  std::sort(step.mutable_op_changes()->begin(), step.mutable_op_changes()->end(),
            [](const v1::TraceCount& a, const v1::TraceCount& b) {
              const int64_t larger = std::abs(a.count()) - std::abs(b.count());
              return larger != 0 ? larger > 0 : a.name() < b.name();
            });
}

// Whether a flag, or a file of them, may have switched the verifier off.
bool MaySkipVerifier(const internal::ChildRequest& request) {
  return llvm::any_of(request.argv(), [](llvm::StringRef word) {
    return word.starts_with("@") || word.contains("-verify-each") ||
           word.contains("-disable-verifier") || word.contains("-run-reproducer");
  });
}

void SetNames(const PassFrame& frame, v1::TraceStep& step) {
  if (frame.transform == nullptr) {
    step.set_pass_name(PassName(*frame.pass));
    step.set_pass_class(ValidUtf8(frame.pass->getName()));
    const std::string text = PassText(*frame.pass);
    step.set_options(
        ValidUtf8(llvm::StringRef(text).split('{').second.drop_back(text.ends_with('}')).trim()));
    return;
  }
  step.set_pass_name(ValidUtf8(frame.transform->getName().getStringRef()));
  step.set_pass_class("TransformOp");
  std::string text;
  llvm::raw_string_ostream stream(text);
  frame.transform->print(
      stream,
      mlir::OpPrintingFlags().useLocalScope().assumeVerified().skipRegions().enableDebugInfo(
          false));
  step.mutable_script_op()->set_text(ValidUtf8(text));
  if (const auto place = FileLocation(frame.transform->getLoc())) {
    *step.mutable_script_op()->mutable_location() = *place;
  }
}

void SetPatternTimes(const llvm::StringMap<PatternTime>& patterns, v1::TraceStep& step) {
  for (const auto& [name, spent] : patterns) {
    v1::TraceTime& entry = *step.add_pattern_times();
    entry.set_name(ValidUtf8(name));
    *entry.mutable_time() = ToProto(absl::FromChrono(spent.time));
    entry.set_runs(spent.runs);
    entry.set_changes(spent.changes);
  }
}

bool SeesRewrites() { return std::ranges::all_of(abi::kRewriteSeams, abi::IsProven); }

class TraceProbe : public PassTracker {
 public:
  TraceProbe(Child& child, v1::TraceOptions options)
      : child_(child),
        options_(std::move(options)),
        always_verifies_(!MaySkipVerifier(child.request())),
        history_(options_.lineage() && SeesRewrites() ? std::make_unique<OpHistory>() : nullptr),
        sender_(child, history_.get()) {}

  void Parsing(const llvm::MemoryBuffer& file, llvm::StringRef part) override {
    if (history_ && CurrentPass() == nullptr) input_lines_.Note(file, part);
  }

  void ActivityStarting(Activity activity, Operation* op) override {
    if (activity == Activity::kVerify) verified = {.op = op};
  }
  void ActivityFinished(Activity activity, bool succeeded) override {
    if (activity == Activity::kVerify && succeeded) verified.passed_at = Clock::now();
  }

  void TransformStarting(Operation* transform) override {
    if (abi::IsProven("ApplyTransform")) OpenTransform(transform);
  }
  void TransformFinished(bool succeeded, llvm::ArrayRef<const mlir::Diagnostic*> reasons) override {
    PassFrame* frame = FrameOfThread();
    if (frame == nullptr || frame->transform == nullptr) return;
    for (const mlir::Diagnostic* reason : reasons) Note(*reason, NotesOf(*frame));
    CloseTransform(succeeded);
  }

  void OpCreated(Operation* op) override {
    if (history_ && CurrentPass() != nullptr) history_->Created(op);
  }
  void OpCloned(Operation* original, Operation* copy) override {
    if (history_ && CurrentPass() != nullptr) history_->Cloned(original, copy);
  }
  void OpConverted(Operation* op, Operation* replacement) override {
    if (history_) history_->Converted(op, replacement);
  }
  void OpDestroying(Operation* op) override {
    PassTracker::OpDestroying(op);
    if (!history_) return;
    PassFrame* frame = CurrentPass();
    history_->Destroying(op, frame == nullptr ? nullptr : &NotesOf(*frame).log);
  }

  bool WatchesPatterns() const override { return history_ || options_.pattern_times(); }

  LogicalResult MatchAndRewrite(
      const PatternCall& call,
      llvm::function_ref<LogicalResult(const PatternCall&)> next) override {
    PassFrame* frame = CurrentPass();
    if (frame == nullptr) return next(call);
    std::optional<OpHistory::Rewrite> rewrite;
    if (history_) rewrite.emplace(*history_, call.op);
    std::optional<Clock::time_point> start;
    const auto can_apply = [&](const mlir::Pattern& pattern) {
      if (call.can_apply && !call.can_apply(pattern)) return false;
      if (rewrite) rewrite->Start(PatternName(pattern));
      start = Clock::now();
      return true;
    };
    // Before the driver hears of it, since a conversion then goes on to the ops that it made.
    const auto stop = [&](const mlir::Pattern& pattern, bool applied) {
      if (!start) return;
      const Clock::duration time = Clock::now() - *start;
      start.reset();
      if (rewrite) rewrite->Stop(applied);
      if (!options_.pattern_times()) return;
      Notes& notes = NotesOf(*frame);
      const std::lock_guard lock(notes.mutex);
      PatternTime& spent = notes.patterns[PatternName(pattern)];
      spent = {spent.time + time, spent.runs + 1, spent.changes + (applied ? 1 : 0)};
    };
    const auto on_failure = [&](const mlir::Pattern& pattern) {
      stop(pattern, false);
      if (call.on_failure) call.on_failure(pattern);
    };
    const auto on_success = [&](const mlir::Pattern& pattern) {
      stop(pattern, true);
      return call.on_success ? call.on_success(pattern) : llvm::success();
    };
    const LogicalResult result =
        next({call.applicator, call.op, call.rewriter, can_apply, on_failure, on_success});
    // A debugger's action handler can skip a pattern, of which the driver then hears nothing.
    if (start && rewrite) rewrite->Stop(false);
    if (result.failed()) last_declined = call.op;
    return result;
  }

 private:
  void RunStarting(PassFrame& run) override {
    // Here the command line has been parsed, and the job's --mlir-print-* flags apply.
    flags_ = mlir::OpPrintingFlags();
    if (options_.elide_constants()) flags_.elideLargeElementsAttrs().elideLargeResourceString();
    if (options_.elide_resources()) flags_.elideLargeResourceString(0);
    if (options_.locations()) flags_.enableDebugInfo();
    sender_.Start(flags_);
    // Then what the compiler has done since the last run goes to the next pass.
    if (run.continues) return;

    v1::TraceStep step = NewStep(run, v1::STEP_STATE_INPUT);
    StepLog log;
    const State state = {SummaryOf(run.op), history_ ? history_->Settle(run.op, log) : 0};
    step.set_ops_after(state.summary.op_count);
    if (history_) SetInputLineage(run.op, log, *step.mutable_lineage());
    if (options_.ir_before() || options_.ir_after()) {
      SendAfter(run.op, state, always_verifies_, step);
    }
    Send(step);
  }

  void SetInputLineage(Operation* root, const StepLog& log, v1::Lineage& lineage) {
    const std::vector<Operation*> ops = OpsIn(root);
    input_names_.clear();
    for (Operation* op : ops) input_names_.try_emplace(op->getLoc(), op->getName().getStringRef());
    const InputLines::Found found = input_lines_.Find(ops);
    llvm::DenseMap<OpNumber, uint32_t> lines;
    for (const auto& [op, line] : llvm::zip(history_->NumbersOf(ops), found.lines))
      lines[op] = line;
    log.CopyTo(lineage);
    lineage.set_input_file(ValidUtf8(found.file));
    for (v1::OpGroup& group : *lineage.mutable_made()) {
      group.clear_sources();
      for (const OpNumber op : group.ops()) group.add_input_lines(lines.lookup(op));
    }
  }

  void PassStarting(PassFrame& frame) override {
    Notes& notes = *frame.notes.emplace<std::shared_ptr<Notes>>(std::make_shared<Notes>());
    v1::TraceStep& step = notes.step = NewStep(frame, v1::STEP_STATE_RUNNING);
    SetNames(frame, step);
    step.set_filtered_out(!IsWanted(step));
    if (frame.follows_pass && last_state) {
      notes.before = *std::move(last_state);
    } else {
      // What is new by now is the work of the pass that starts this one.
      StepLog& log = frame.starter == nullptr ? notes.log : NotesOf(*frame.starter).log;
      notes.before = {SummaryOf(frame.op), history_ ? history_->Settle(frame.op, log) : 0};
    }
    last_state.reset();
    step.set_ops_before(notes.before.summary.op_count);
    if (!step.filtered_out() && options_.ir_before()) {
      // A pass that starts another need not have left the IR valid.
      const IrSender::Sent sent =
          SendIr(frame.op, notes.before, always_verifies_ && frame.starter == nullptr);
      step.set_ir_before(sent.text);
      if (history_) step.mutable_lineage()->set_listing_before(sent.listing);
    }
    *step.mutable_start_time() = ToProto(absl::FromChrono(Clock::now() - job_start_));
    Send(step);

#if LLVM_ENABLE_STATS
    for (const auto* statistic : StatisticsOf(frame)) notes.statistics.push_back(*statistic);
#endif
    // The newest handler is asked first, so this one comes before that which holds diagnostics
    // back until the threads are joined.
    notes.handler = frame.op->getContext()->getDiagEngine().registerHandler(
        [&frame](mlir::Diagnostic& diagnostic) {
          if (FrameOfThread() == &frame) Note(diagnostic, NotesOf(frame));
          return llvm::failure();
        });
    verified = {};
    notes.start = Clock::now();
  }

  void PassFinished(PassFrame& frame, bool succeeded) override {
    Notes& notes = NotesOf(frame);
    v1::TraceStep& step = notes.step;
    const bool is_valid = succeeded && always_verifies_ && frame.pass != nullptr &&
                          verified.op == frame.op && verified.passed_at;
    // Since the verifier ended, this thread has only waited for the others' instrumentation.
    const Clock::time_point end = is_valid ? *verified.passed_at : Clock::now();
    frame.op->getContext()->getDiagEngine().eraseHandler(notes.handler);

    *step.mutable_run_time() = ToProto(absl::FromChrono(end - notes.start));
    step.set_state(succeeded ? v1::STEP_STATE_SUCCEEDED : v1::STEP_STATE_FAILED);
    SetOps(frame.op, step);  // The pass may have renamed its op.
    if (!frame.in_inner_manager) {
      for (const uint32_t counter : CountDump(frame.op)) step.add_stock_counters(counter);
    }
#if LLVM_ENABLE_STATS
    for (const auto& [statistic, before] : llvm::zip(StatisticsOf(frame), notes.statistics)) {
      AddCount(statistic->getName(), statistic->getValue() - before, *step.mutable_statistics());
    }
#endif
    SetPatternTimes(notes.patterns, step);
    State after = {SummaryOf(frame.op), notes.before.numbers};
    SetChanges(notes.before.summary, after.summary, step);
    if (history_) {
      // A pass can replace an op with its equal.
      if (step.changed() || !notes.log.removed.empty() || notes.has_started_others) {
        after.numbers = history_->Settle(frame.op, notes.log);
      }
      notes.log.CopyTo(*step.mutable_lineage());
      for (const OpNumber op :
           history_->NumbersOf(notes.diagnostics.FindOps(frame.op, step, input_names_))) {
        step.mutable_lineage()->add_diagnosed_ops(op);
      }
    }
    if (options_.changed_only() && succeeded && !step.changed()) step.set_filtered_out(true);
    if (!step.filtered_out() && options_.ir_after()) SendAfter(frame.op, after, is_valid, step);
    Send(step);
    last_state = std::move(after);
    verified = {};  // The printer's verifier does not count for the pass that started this one.
    if (frame.starter == nullptr) return;
    Notes& outer = NotesOf(*frame.starter);
    const std::lock_guard lock(outer.mutex);
    outer.has_started_others = true;
    if (frame.pass != nullptr) outer.diagnostics.Expect(step);
  }

  static void Note(const mlir::Diagnostic& diagnostic, Notes& notes) {
    const std::lock_guard lock(notes.mutex);
    notes.diagnostics.Add(diagnostic, last_declined, notes.step);
  }

#if LLVM_ENABLE_STATS
  static llvm::ArrayRef<mlir::Pass::Statistic*> StatisticsOf(const PassFrame& frame) {
    if (frame.pass == nullptr) return {};
    return frame.pass->getStatistics();
  }
#endif

  v1::TraceStep NewStep(const PassFrame& frame, v1::StepState state) {
    v1::TraceStep step;
    step.mutable_position()->Add(frame.position.begin(), frame.position.end());
    step.set_state(state);
    step.set_pipeline_index(frame.pipeline_index);
    step.set_thread(ThreadNumber());
    SetOps(frame.op, step);
    return step;
  }

  void SetOps(Operation* op, v1::TraceStep& step) {
    step.clear_ops();
    for (; op != nullptr; op = op->getParentOp()) {
      v1::TraceOp& entry = *step.add_ops();
      entry.set_name(ValidUtf8(op->getName().getStringRef()));
      entry.set_id(IdOf(op));
      if (const auto symbol = op->getAttrOfType<mlir::StringAttr>("sym_name")) {
        entry.set_symbol(ValidUtf8(symbol.getValue()));
      }
    }
    std::reverse(step.mutable_ops()->pointer_begin(), step.mutable_ops()->pointer_end());
  }

  bool IsWanted(const v1::TraceStep& step) const {
    const auto is_named = [&](const v1::TraceOp& op) {
      return op.has_symbol() && llvm::is_contained(options_.symbols(), op.symbol());
    };
    return (options_.passes().empty() || llvm::is_contained(options_.passes(), step.pass_name())) &&
           (options_.symbols().empty() || llvm::any_of(step.ops(), is_named));
  }

  OpSummary SummaryOf(Operation* op) const {
    return Summarize(op, flags_.shouldPrintDebugInfo() || abi::NamesValuesByLocation(flags_));
  }

  IrSender::Sent SendIr(Operation* op, const State& state, bool is_valid) {
    return sender_.Send(op, {IdOf(op), state.summary.fingerprint, state.numbers}, is_valid);
  }

  void SendAfter(Operation* op, const State& state, bool is_valid, v1::TraceStep& step) {
    const IrSender::Sent sent = SendIr(op, state, is_valid);
    step.set_ir_after(sent.text);
    if (history_) step.mutable_lineage()->set_listing_after(sent.listing);
  }

  void Send(const v1::TraceStep& step) {
    v1::TraceResponse response;
    *response.mutable_step() = step;
    child_.ReportExtension(response);
  }

  Child& child_;
  const v1::TraceOptions options_;
  const bool always_verifies_;
  const Clock::time_point job_start_ = Clock::now();
  mlir::OpPrintingFlags flags_;
  // Null without lineage.
  const std::unique_ptr<OpHistory> history_;
  IrSender sender_;
  InputLines input_lines_;
  NamesByLocation input_names_;
};

}  // namespace

std::unique_ptr<Probe> CreateTraceProbe(Child& child) {
  return CreateIfAskedFor<TraceProbe, v1::TraceOptions>(child);
}

}  // namespace mlird
