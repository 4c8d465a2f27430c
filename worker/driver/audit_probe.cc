// One run of an audit: it sets the conditions, says what each pass leaves, and checks that IR.

#include <unistd.h>

#include "lib/wire/fields.h"
#include "llvm/Support/xxhash.h"
#include "mlir/IR/Verifier.h"
#include "mlird/internal/audit.pb.h"
#include "mlird/v1/audit_service.pb.h"
#include "worker/mlir_abi/versions.h"
#include "worker/probes/round_trip.h"
#include "worker/probes/trace/op_summary.h"
#include "worker/probes/trace/pass_tracker.h"
#include "worker/runtime/heap.h"

namespace mlird {
namespace {

using mlir::Operation;

std::string SymbolOf(Operation* op) {
  const auto name = op->getAttrOfType<mlir::StringAttr>("sym_name");
  return name ? ValidUtf8(name.getValue()) : "";
}

// What the verifier says. Nothing if `op` is valid.
std::optional<std::string> FindInvalid(Operation* op) {
  std::string said;
  const mlir::ScopedDiagnosticHandler handler(op->getContext(), [&](mlir::Diagnostic& diagnostic) {
    if (said.empty()) said = diagnostic.str();
  });
  return mlir::verify(op).failed() ? std::optional(said) : std::nullopt;
}

// With threads it only reports steps, and then is thread-safe.
class AuditProbe : public PassTracker {
 public:
  AuditProbe(Child& child, internal::AuditOptions options)
      : child_(child), options_(std::move(options)) {
    CurrentWatch().is_without_threads = !options_.with_threads();
    const auto& heap = options_.heap();
    if (options_.has_heap() && !UseCheckedHeap({.fill = static_cast<uint8_t>(heap.fill()),
                                                .scatter = heap.scatter(),
                                                .poison = heap.poison(),
                                                .guard = heap.guard()})) {
      internal::AuditLack lack;
      lack.set_lacks_heap(true);
      child_.ReportExtension(lack);
    }
  }

  void ActivityStarting(Activity activity, Operation* op) override {
    if (options_.check_ir() && activity == Activity::kVerify && verifiers_++ == 0) rejected_ = op;
  }

  void ActivityFinished(Activity activity, bool succeeded) override {
    if (options_.check_ir() && activity == Activity::kVerify && --verifiers_ == 0 && succeeded)
      rejected_ = nullptr;
  }

  void Diagnosed(const mlir::Diagnostic& /*diagnostic*/, v1::Diagnostic& structured) override {
    if (!options_.with_threads()) Hear(structured.SerializeAsString());
  }

  void DriverReturned(int /*exit_code*/) override {
    internal::AuditLack lack;
    lack.set_is_past_guard(IsPastGuard());
    child_.ReportExtension(lack);
  }

 private:
  void RunStarting(PassFrame& run) override {
    root_ = run.op;
    last_pass_.clear();
    checked_.clear();  // Fingerprints hold within one context.
    ReportStep(run, /*succeeded=*/true);
    if (!options_.check_ir()) return;
    // A job can switch the verifier off for an input that is meant to be invalid.
    is_checking_ = !FindInvalid(run.op);
    Check(run.op, /*succeeded=*/true);
  }

  void PassStarting(PassFrame& /*frame*/) override {
    if (options_.check_ir()) rejected_ = nullptr;
  }

  void PassFinished(PassFrame& frame, bool succeeded) override {
    if (frame.starter != nullptr) return;  // What a pass does on its way is its own affair.
    ReportStep(frame, succeeded);
    if (!options_.check_ir()) return;
    last_pass_ = PassName(*frame.pass);
    Check(frame.op, succeeded);
  }

  // A pass on a function can leave a module that is invalid as a whole.
  void RunFinished(PassFrame& run, bool succeeded) override { Check(run.op, succeeded); }

  void Hear(llvm::StringRef text) {
    said_hash_ = llvm::xxh3_64bits(std::to_string(said_hash_) + text.str());
  }

  void ReportStep(const PassFrame& frame, bool succeeded) {
    if (!options_.steps()) return;
    internal::AuditStep step;
    step.mutable_position()->Add(frame.position.begin(), frame.position.end());
    step.set_pipeline_index(frame.pipeline_index);
    if (frame.pass != nullptr) step.set_pass_name(PassName(*frame.pass));
    step.set_symbol(SymbolOf(frame.op));
    if (succeeded) {
      const std::string text =
          Print(frame.op, WholeText().printGenericOpForm().assumeVerified().useLocalScope());
      step.set_ir_hash(llvm::xxh3_64bits(text));
      if (std::ranges::equal(frame.position, options_.show())) step.set_text(text);
    }
    if (!options_.with_threads()) {
      llvm::outs().flush();
      for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
        char bytes[4096];
        for (ssize_t size = 0; (size = pread(fd, bytes, sizeof bytes, heard_[fd])) > 0;) {
          heard_[fd] += size;
          Hear({bytes, static_cast<size_t>(size)});
        }
      }
      step.set_said_hash(said_hash_);
    }
    child_.ReportExtension(step);
  }

  void Check(Operation* op, bool succeeded) {
    // A pass that gives up may leave anything.
    if (!succeeded && rejected_ != op) is_checking_ = false;
    if (!is_checking_) return;
    const uint64_t fingerprint = Summarize(op, /*with_locations=*/false).fingerprint;
    if (succeeded && !checked_.insert(fingerprint).second) return;
    if (const std::optional<std::string> said = FindInvalid(op)) {
      is_checking_ = false;
      return Find(v1::FINDING_KIND_INVALID_IR, op, *said);
    }
    if (has_failed_round_trip_) return;
    const mlir::OpPrintingFlags flags = abi::WithoutLocalScope(WholeText().assumeVerified());
    // On its own, a nested op is quick to check. But its text may need the ops around it.
    if (op != root_ &&
        !round_trip_.FindFault(op, Print(op, mlir::OpPrintingFlags(flags).useLocalScope()))) {
      return;
    }
    if (op != root_ && FindInvalid(root_)) return;
    if (const std::optional<std::string> fault =
            round_trip_.FindFault(root_, Print(root_, flags))) {
      has_failed_round_trip_ = true;
      Find(v1::FINDING_KIND_ROUND_TRIP, op, *fault);
    }
  }

  void Find(v1::FindingKind kind, Operation* op, const std::string& detail) {
    v1::Finding finding;
    finding.set_kind(kind);
    finding.set_pass_name(last_pass_);
    finding.set_symbol(SymbolOf(op));
    finding.set_detail(ValidUtf8(detail));
    child_.ReportExtension(finding);
  }

  Child& child_;
  const internal::AuditOptions options_;

  uint64_t said_hash_ = 0;
  // How far each standard stream has been read.
  off_t heard_[3] = {};

  Operation* root_ = nullptr;
  std::string last_pass_;
  bool is_checking_ = false;
  // The op that the verifier is at, or has last found invalid.
  const Operation* rejected_ = nullptr;
  // An op's verifier may start another.
  int verifiers_ = 0;
  bool has_failed_round_trip_ = false;
  std::set<uint64_t> checked_;
  RoundTrip round_trip_{RoundTrip::Compare::kByMeaning};
};

}  // namespace

std::unique_ptr<Probe> CreateAuditProbe(Child& child) {
  return CreateIfAskedFor<AuditProbe, internal::AuditOptions>(child);
}

}  // namespace mlird
