// Names the pass in or after which a pipeline failed.

#include <mutex>

#include "lib/base/text.h"
#include "lib/wire/fields.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlird/internal/why.pb.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/mlir_abi/pass_internals.h"
#include "worker/probes/diagnostics.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

constexpr size_t kMaxNameBytes = 200;

// The op that this thread's verifier is at, or has last found invalid.
constinit thread_local const mlir::Operation* verified_op = nullptr;
constinit thread_local bool is_invalid = false;
// An op's verifier may start another.
constinit thread_local int verifiers = 0;

std::string NameOf(const mlir::Pass& pass) {
  const llvm::StringRef name = pass.getArgument().empty() ? pass.getName() : pass.getArgument();
  return ValidUtf8(OneLine(name.str(), kMaxNameBytes));
}

void AddPassesOf(mlir::Pass& pass, std::vector<std::string>& names) {
  if (!IsAdaptor(pass)) return names.push_back(NameOf(pass));
  for (mlir::OpPassManager& manager : NestedManagers(pass)) {
    for (mlir::Pass& inner : manager.getPasses()) AddPassesOf(inner, names);
  }
}

bool HasFlag(const Child& child, llvm::StringRef name) {
  return llvm::any_of(child.request().argv(), [&](llvm::StringRef word) {
    return word.starts_with("-") && word.ltrim('-').starts_with(name);
  });
}

class FailedPassProbe : public Probe {
 public:
  explicit FailedPassProbe(Child& child) : child_(child) {}

  void Instrument(mlir::PassManager& manager) override {
    manager.addInstrumentation(std::make_unique<Watcher>(*this));
  }

  void ActivityStarting(Activity activity, mlir::Operation* op) override {
    if (activity == Activity::kVerify && verifiers++ == 0) verified_op = op;
  }
  void ActivityFinished(Activity activity, bool succeeded) override {
    if (activity == Activity::kVerify && --verifiers == 0) is_invalid = !succeeded;
  }

  void Diagnosed(const mlir::Diagnostic& /*diagnostic*/, v1::Diagnostic& structured) override {
    if (structured.severity() == v1::SEVERITY_ERROR) has_error_ = true;
  }

  void PipelineStarting(mlir::PassManager& /*manager*/, mlir::Operation* /*op*/,
                        bool outermost) override {
    if (outermost) has_error_ = false;
  }

  void PipelineFinished(mlir::PassManager& /*manager*/, mlir::Operation* /*op*/, bool outermost,
                        llvm::LogicalResult result) override {
    if (!outermost) return;
    std::vector<Failure> failures = std::exchange(failures_, {});
    if (result.succeeded() || failures.empty() || HasFlag(child_, "verify-diagnostics")) return;
    llvm::sort(failures, [](const Failure& a, const Failure& b) { return a.place < b.place; });
    if (!has_error_) {
      v1::Diagnostic error;
      error.set_severity(v1::SEVERITY_ERROR);
      error.set_message("a pass failed, and reported no error");
      ReportDiagnostic(child_, std::move(error));
    }
    // Threads may have failed in different passes, on different functions.
    std::vector<std::string> sentences;
    for (const Failure& failure : failures) {
      std::string sentence = Describe(failure);
      if (!llvm::is_contained(sentences, sentence)) sentences.push_back(std::move(sentence));
    }
    internal::FailedPass report;
    report.set_name(failures[0].passes.back());
    report.set_note(llvm::join(sentences, "; for another op, "));
    child_.ReportExtension(report);
  }

 private:
  struct Failure {
    // Several, where it was the verifier after their nest that failed.
    std::vector<std::string> passes;
    bool left_invalid_ir = false;
    // The pass that ran it, if that is no mere nest.
    std::string runner;
    // Its op and those around that, which may be gone by now, and their places from the root down.
    std::vector<const mlir::Operation*> ops;
    std::vector<ptrdiff_t> place;
  };

  class Watcher : public mlir::PassInstrumentation {
   public:
    explicit Watcher(FailedPassProbe& probe) : probe_(probe) {}

    void runBeforePass(mlir::Pass* /*pass*/, mlir::Operation* /*op*/) override {
      is_invalid = false;
    }
    void runAfterPass(mlir::Pass* /*pass*/, mlir::Operation* op) override { probe_.Succeeded(op); }
    void runAfterPassFailed(mlir::Pass* pass, mlir::Operation* op) override {
      probe_.Failed(*pass, op);
    }

   private:
    FailedPassProbe& probe_;
  };

  // A pass may shrug off the failure of one that it ran.
  void Succeeded(const mlir::Operation* op) {
    const std::lock_guard lock(mutex_);
    std::erase_if(failures_,
                  [&](const Failure& failure) { return llvm::is_contained(failure.ops, op); });
  }

  void Failed(mlir::Pass& pass, mlir::Operation* op) {
    const std::lock_guard lock(mutex_);
    bool is_passed_on = false;
    for (Failure& inner : failures_) {
      if (!llvm::is_contained(inner.ops, op)) continue;
      is_passed_on = true;
      if (!IsAdaptor(pass)) inner.runner = NameOf(pass);
    }
    if (is_passed_on) return;
    Failure failure = {.left_invalid_ir = is_invalid && verified_op == op};
    AddPassesOf(pass, failure.passes);
    if (failure.passes.empty()) return;
    for (mlir::Operation* at = op; at != nullptr; at = at->getParentOp()) {
      failure.ops.push_back(at);
      if (at->getBlock() == nullptr) continue;
      failure.place.insert(failure.place.begin(),
                           std::distance(at->getBlock()->begin(), at->getIterator()));
    }
    failures_.push_back(std::move(failure));
  }

  std::string Describe(const Failure& failure) const {
    const bool is_one = failure.passes.size() == 1;
    std::string who =
        (is_one ? "the pass '" : "the passes '") + llvm::join(failure.passes, "', '") + "'";
    if (!failure.runner.empty()) who += " (run by '" + failure.runner + "')";
    if (!failure.left_invalid_ir) return "the error arose in " + who;
    if (HasFlag(child_, "mlir-very-unsafe-disable-verifier"))
      return "the IR is invalid after " + who;
    return "the IR was valid before " + who + " and is invalid after, which is a bug in " +
           (is_one ? "that pass" : "one of them");
  }

  Child& child_;
  std::atomic<bool> has_error_ = false;
  std::mutex mutex_;
  std::vector<Failure> failures_;
};

}  // namespace

std::unique_ptr<Probe> CreateFailedPassProbe(Child& child) {
  return child.request().streams().stock() ? nullptr : std::make_unique<FailedPassProbe>(child);
}

}  // namespace mlird
