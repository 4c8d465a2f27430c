// The probe behind TraceService.Trace. It holds no IR: each text is sent as soon as it is printed,
// and only its hash stays.

#include <atomic>
#include <chrono>
#include <set>

#include "lib/wire/fields.h"
#include "llvm/ADT/DenseSet.h"
#include "mlir/Pass/Pass.h"
#include "mlird/v1/trace_service.pb.h"
#include "worker/mlir_abi/versions.h"
#include "worker/probes/diagnostics.h"
#include "worker/probes/trace/op_summary.h"
#include "worker/probes/trace/pass_tracker.h"
#include "worker/runtime/child.h"
#include "xxhash.h"
#include "zstd.h"

namespace mlird {
namespace {

using Clock = std::chrono::steady_clock;
using mlir::Operation;

constexpr int kMaxDiagnostics = 100;
// On IR, the levels from 2 to 5 are both slower and worse.
constexpr int kZstdLevel = 1;

// What is kept of a pass while it runs.
struct Notes {
  v1::TraceStep step;
  OpSummary before;
  std::vector<int64_t> statistics;
  mlir::DiagnosticEngine::HandlerID handler = 0;
  // Those of the passes that it started, which MLIR emits once more when their threads are joined.
  std::multiset<std::string> inner_diagnostics;
  Clock::time_point start;
};

// The last call of the verifier on this thread.
struct Verified {
  Operation* op = nullptr;
  std::optional<Clock::time_point> passed_at;
};

thread_local Verified verified;
// Of the op as the last pass on this thread left it.
thread_local std::optional<OpSummary> last_summary;

uint32_t ThreadNumber() {
  static std::atomic<uint32_t> threads = 0;
  thread_local const uint32_t number = threads++;
  return number;
}

Notes& NotesOf(PassFrame& frame) { return *std::any_cast<Notes>(&frame.notes); }

v1::Diagnostic Describe(const mlir::Diagnostic& diagnostic) {
  constexpr v1::Severity kSeverities[] = {v1::SEVERITY_NOTE, v1::SEVERITY_WARNING,
                                          v1::SEVERITY_ERROR, v1::SEVERITY_REMARK};
  v1::Diagnostic result;
  result.set_severity(kSeverities[static_cast<int>(diagnostic.getSeverity())]);
  result.set_message(ValidUtf8(diagnostic.str()));
  if (const auto place = FileLocation(diagnostic.getLocation()))
    *result.mutable_location() = *place;
  for (const mlir::Diagnostic& note : diagnostic.getNotes()) *result.add_notes() = Describe(note);
  return result;
}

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

class TraceProbe : public PassTracker {
 public:
  TraceProbe(Child& child, v1::TraceOptions options)
      : child_(child),
        options_(std::move(options)),
        always_verifies_(!MaySkipVerifier(child.request())) {}

  void ActivityStarting(Activity activity, Operation* op) override {
    if (activity == Activity::kVerify) verified = {.op = op};
  }
  void ActivityFinished(Activity activity, bool succeeded) override {
    if (activity == Activity::kVerify && succeeded) verified.passed_at = Clock::now();
  }

 private:
  void RunStarting(PassFrame& run) override {
    // Here the command line has been parsed, and the job's --mlir-print-* flags apply.
    flags_ = mlir::OpPrintingFlags();
    if (options_.elide_constants()) flags_.elideLargeElementsAttrs().elideLargeResourceString();
    if (options_.locations()) flags_.enableDebugInfo();
    printed_.clear();
    if (run.continues) return;

    v1::TraceStep step = NewStep(run, v1::STEP_STATE_INPUT);
    const OpSummary summary = SummaryOf(run.op);
    step.set_ops_after(summary.op_count);
    if (options_.ir_before() || options_.ir_after()) {
      step.set_ir_after(SendIr(run.op, summary, always_verifies_));
    }
    Send(step);
  }

  void PassStarting(PassFrame& frame) override {
    Notes& notes = frame.notes.emplace<Notes>();
    v1::TraceStep& step = notes.step = NewStep(frame, v1::STEP_STATE_RUNNING);
    step.set_pass_name(PassName(*frame.pass));
    step.set_pass_class(ValidUtf8(frame.pass->getName()));
    const std::string text = PassText(*frame.pass);
    step.set_options(
        ValidUtf8(llvm::StringRef(text).split('{').second.drop_back(text.ends_with('}')).trim()));
    step.set_filtered_out(!IsWanted(step));
    if (!step.filtered_out()) {
      notes.before =
          frame.follows_pass && last_summary ? *std::move(last_summary) : SummaryOf(frame.op);
      step.set_ops_before(notes.before.op_count);
      if (options_.ir_before()) {
        // A pass that starts another need not have left the IR valid.
        step.set_ir_before(
            SendIr(frame.op, notes.before, always_verifies_ && frame.starter == nullptr));
      }
    }
    last_summary.reset();
    *step.mutable_start_time() = ToProto(absl::FromChrono(Clock::now() - job_start_));
    Send(step);

#if LLVM_ENABLE_STATS
    for (const auto* statistic : frame.pass->getStatistics())
      notes.statistics.push_back(*statistic);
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
    const bool is_valid =
        succeeded && always_verifies_ && verified.op == frame.op && verified.passed_at;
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
    for (const auto& [statistic, before] :
         llvm::zip(frame.pass->getStatistics(), notes.statistics)) {
      AddCount(statistic->getName(), statistic->getValue() - before, *step.mutable_statistics());
    }
#endif
    last_summary.reset();
    if (!step.filtered_out()) {
      last_summary = SummaryOf(frame.op);
      SetChanges(notes.before, *last_summary, step);
      step.set_filtered_out(options_.changed_only() && succeeded && !step.changed());
    }
    if (!step.filtered_out() && options_.ir_after()) {
      step.set_ir_after(SendIr(frame.op, *last_summary, is_valid));
    }
    Send(step);
    if (frame.starter != nullptr) {
      const std::lock_guard lock(mutex_);
      std::multiset<std::string>& inner = NotesOf(*frame.starter).inner_diagnostics;
      for (const v1::Diagnostic& said : step.diagnostics()) inner.insert(said.SerializeAsString());
    }
  }

  static void Note(const mlir::Diagnostic& diagnostic, Notes& notes) {
    if (notes.step.diagnostics_size() == kMaxDiagnostics) return;
    v1::Diagnostic described = Describe(diagnostic);
    if (notes.inner_diagnostics.extract(described.SerializeAsString()).empty()) {
      *notes.step.add_diagnostics() = std::move(described);
    }
  }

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

  // Returns the id of the op's text. Unless `is_valid`, the printer runs the verifier, to fall back
  // on the generic form.
  uint64_t SendIr(Operation* op, const OpSummary& summary, bool is_valid) {
    const std::pair version(IdOf(op), summary.fingerprint);
    {
      const std::lock_guard lock(mutex_);
      if (const uint64_t id = printed_.lookup(version)) return id;
    }
    std::string text;
    llvm::raw_string_ostream stream(text);
    stream.SetBufferSize(64 << 10);
    mlir::OpPrintingFlags flags = flags_;
    if (is_valid) flags.assumeVerified();
    // Aliases would be collected from the whole module, which other threads are changing.
    if (op->getBlock() != nullptr) flags.useLocalScope();
    op->print(stream, flags);
    stream.flush();

    const uint64_t id = std::max<uint64_t>(XXH3_64bits(text.data(), text.size()), 1);
    // Held until the text is sent, so that no step that refers to it can come first.
    const std::lock_guard lock(mutex_);
    printed_[version] = id;
    if (sent_.insert(id).second) {
      v1::TraceResponse response;
      response.mutable_ir()->set_id(id);
      std::string& packed = *response.mutable_ir()->mutable_zstd_text();
      packed.resize(ZSTD_compressBound(text.size()));
      const size_t size = ZSTD_compressCCtx(zstd_.get(), packed.data(), packed.size(), text.data(),
                                            text.size(), kZstdLevel);
      if (ZSTD_isError(size) != 0) llvm::report_bad_alloc_error("cannot compress the IR");
      packed.resize(size);
      child_.ReportExtension(response);
    }
    return id;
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

  std::mutex mutex_;
  // From an op's id and fingerprint to the id of its text.
  llvm::DenseMap<std::pair<uint64_t, uint64_t>, uint64_t> printed_;
  llvm::DenseSet<uint64_t> sent_;
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_{ZSTD_createCCtx(),
                                                                   ZSTD_freeCCtx};
};

}  // namespace

std::unique_ptr<Probe> CreateTraceProbe(Child& child) {
  return CreateIfAskedFor<TraceProbe, v1::TraceOptions>(child);
}

}  // namespace mlird
