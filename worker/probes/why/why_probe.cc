// The probe behind `mlird why`, which reports the ops that did not convert.

#include "lib/base/mlir_text.h"
#include "llvm/Support/MemoryBuffer.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlird/internal/why.pb.h"
#include "worker/probes/same_module.h"
#include "worker/probes/why/match_log.h"
#include "worker/probes/why/translatable.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

using internal::WhyOptions;

bool WorksOnTensors(mlir::Operation* op) {
  return llvm::any_of(op->getOperandTypes(), llvm::IsaPred<mlir::TensorType>) ||
         llvm::any_of(op->getResultTypes(), llvm::IsaPred<mlir::TensorType>);
}

// Causes come before their consequences.
int RankOf(const Finding& finding) {
  switch (finding.cause) {
    case v1::UNCONVERTED_CAUSE_NO_PATTERN:
      return 1;
    case v1::UNCONVERTED_CAUSE_NEVER_LOWERED:
    case v1::UNCONVERTED_CAUSE_NOT_TRIED:
      return 2;
    case v1::UNCONVERTED_CAUSE_LEFTOVER_CAST:
      return 3;
    default:
      return 0;
  }
}

class WhyProbe : public Probe {
 public:
  WhyProbe(Child& child, WhyOptions options)
      : child_(child), options_(std::move(options)), log_(options_.op_name(), GoesOn()) {}

  void FileOpened(const llvm::MemoryBuffer& file) override {
    std::call_once(input_seen_, [&] {
      if (!mlir::isBytecode(file)) source_.emplace(file.getBufferIdentifier(), file.getBuffer());
    });
  }

  void Instrument(mlir::PassManager& manager) override {
    manager.addInstrumentation(std::make_unique<PassWatcher>(*this));
  }

  bool WatchesPatterns() const override { return true; }
  llvm::LogicalResult MatchAndRewrite(
      const PatternCall& call,
      llvm::function_ref<llvm::LogicalResult(const PatternCall&)> next) override {
    return log_.Match(call, next);
  }

  void PipelineStarting(mlir::PassManager& /*manager*/, mlir::Operation* op,
                        bool outermost) override {
    if (!outermost) return;
    if (same_module_.IsContinuedBy(op)) {
      // What the last manager left over is no finding yet.
      finished_ = earlier_parts_;
    } else {
      earlier_parts_ = finished_;
      log_.Clear();
    }
    root_ = op;
    reported_blockers_ = 0;
    failed_pass_.clear();
    not_bufferized_.reset();
  }

  void PipelineFinished(mlir::PassManager& /*manager*/, mlir::Operation* /*op*/, bool outermost,
                        llvm::LogicalResult result) override {
    if (!outermost) return;
    // A pass may shrug off a conversion that failed.
    const bool blocked = log_.CountBlockers() > 0 && (result.failed() || GoesOn());
    std::vector<Finding> findings = blocked ? Blockers() : std::vector<Finding>();
    if (findings.empty() && !(blocked && GoesOn())) findings = Leftovers(result.succeeded());

    finished_.set_blocked(finished_.blocked() || blocked);
    finished_.set_pipeline_failed(finished_.pipeline_failed() || result.failed());
    Add(findings, finished_);
    if (!findings.empty()) SendInterim(finished_);
  }

  void Diagnosed(const mlir::Diagnostic& diagnostic, v1::Diagnostic& structured) override {
    if (!not_bufferized_ && IsBufferizationFailure(structured.message()))
      not_bufferized_ = diagnostic.getLocation();
  }

  void DriverReturned(int /*exit_code*/) override { child_.ReportExtension(finished_); }

 private:
  class PassWatcher : public mlir::PassInstrumentation {
   public:
    explicit PassWatcher(WhyProbe& probe) : probe_(probe) {}

    void runBeforePass(mlir::Pass* pass, mlir::Operation* op) override {
      probe_.log_.EnterPass(*pass, op);
    }
    void runAfterPass(mlir::Pass* /*pass*/, mlir::Operation* op) override {
      if (MatchLog::LeavePass() && op == probe_.root_) probe_.StepFinished();
    }
    void runAfterPassFailed(mlir::Pass* pass, mlir::Operation* op) override {
      probe_.PassFailed(pass->getArgument());
      runAfterPass(pass, op);
    }

   private:
    WhyProbe& probe_;
  };

  bool GoesOn() const { return options_.reach() != WhyOptions::REACH_FIRST_FAILURE; }

  void PassFailed(llvm::StringRef name) {
    const std::lock_guard lock(mutex_);
    if (failed_pass_.empty()) failed_pass_ = name;
  }

  // Later passes get IR that they were never meant to see, and may crash on it or hang. So what is
  // known by now is sent now.
  void StepFinished() {
    if (!GoesOn() || log_.CountBlockers() == reported_blockers_) return;
    reported_blockers_ = log_.CountBlockers();
    internal::WhyFindings so_far = finished_;
    so_far.set_blocked(true);
    Add(Blockers(), so_far);
    SendInterim(so_far);
    if (options_.reach() == WhyOptions::REACH_FAILING_STEP) child_.Finish(1);
  }

  void Add(const std::vector<Finding>& findings, internal::WhyFindings& to) {
    AddToReport(findings, options_.max_ops(), source_ ? &*source_ : nullptr, *to.mutable_report());
  }

  // For the case that the driver never returns. There is a bound, since an input of thousands of
  // parts would otherwise send the whole report for each.
  void SendInterim(const internal::WhyFindings& findings) {
    constexpr int kMaxInterimReports = 32;
    if (interim_reports_++ < kMaxInterimReports) child_.ReportExtension(findings);
  }

  std::vector<Finding> Blockers() {
    std::vector<Finding> blockers = log_.Blockers();
    if (options_.op_name().empty()) return blockers;
    std::erase_if(blockers, [&](const Finding& finding) {
      return finding.op.name.getStringRef() != options_.op_name();
    });
    return blockers;
  }

  std::vector<Finding> Leftovers(bool succeeded) {
    std::vector<Finding> findings;
    if (!options_.op_name().empty()) {
      AddOpsAskedFor(findings);
    } else if (succeeded) {
      AddOpsLeftBehind(findings);
    } else if (not_bufferized_) {
      AddOpsNotBufferized(findings);
    } else if (log_.HasVisitsOf(failed_pass_)) {
      AddOpsOfFailedPass(findings);
    }
    std::multimap<int, Finding> ranked;
    for (Finding& finding : findings) {
      const int rank = RankOf(finding);
      ranked.emplace(rank, std::move(finding));
    }
    findings.clear();
    for (auto& [rank, finding] : ranked) findings.push_back(std::move(finding));
    return findings;
  }

  void ForEachOp(llvm::function_ref<void(mlir::Operation*)> look) {
    root_->walk<mlir::WalkOrder::PreOrder>(look);
  }

  void AddOpsAskedFor(std::vector<Finding>& findings) {
    const TranslationCheck check;
    ForEachOp([&](mlir::Operation* op) {
      if (op->getName().getStringRef() != options_.op_name()) return;
      const bool is_in_the_way = options_.for_llvm() && !check.HasTranslation(op);
      findings.push_back(Finding::Of(
          op, log_.HistoryOf(op),
          is_in_the_way ? v1::UNCONVERTED_CAUSE_NEVER_LOWERED : v1::UNCONVERTED_CAUSE_NOT_TRIED));
    });
  }

  void AddOpsLeftBehind(std::vector<Finding>& findings) {
    std::optional<TranslationCheck> check;
    if (options_.for_llvm() || TranslationCheck::IsHeadedForLlvm(root_)) check.emplace();
    ForEachOp([&](mlir::Operation* op) {
      if (options_.for_llvm() && check->HasNewUnboundReference(op)) {
        findings.push_back(Finding::Of(op, {}, v1::UNCONVERTED_CAUSE_UNBOUND_DEBUG_REFERENCE));
      }
      const bool is_translatable = check && check->HasTranslation(op);
      if (is_translatable &&
          (options_.for_llvm() || op->getName().getDialectNamespace() == "llvm")) {
        return;
      }
      VisitHistory history = IsCast(op) ? VisitHistory() : log_.HistoryOf(op);
      if (history.empty() && !IsCast(op) && (!check || is_translatable)) return;
      findings.push_back(Finding::Of(op, std::move(history), v1::UNCONVERTED_CAUSE_NEVER_LOWERED));
    });
  }

  // Later passes never had their turn, so what the earlier ones left is no finding.
  void AddOpsOfFailedPass(std::vector<Finding>& findings) {
    ForEachOp([&](mlir::Operation* op) {
      VisitHistory history = log_.HistoryOf(op);
      history.remove_if([&](const auto& entry) { return entry.first->pass_name != failed_pass_; });
      if (history.empty()) return;
      findings.push_back(Finding::Of(op, std::move(history), v1::UNCONVERTED_CAUSE_UNSPECIFIED));
    });
  }

  // Bufferization stops at the first function that it cannot finish, and names one op of it. What
  // else it has left there would be next, and so would such ops in other functions.
  void AddOpsNotBufferized(std::vector<Finding>& findings) {
    const auto is_left = [](mlir::Operation* op) {
      const llvm::StringRef dialect = op->getName().getDialectNamespace();
      return WorksOnTensors(op) && dialect != "bufferization" && dialect != "func";
    };
    llvm::DenseSet<mlir::Operation*> functions;
    llvm::DenseSet<mlir::OperationName> names;
    ForEachOp([&](mlir::Operation* op) {
      if (op->getLoc() != *not_bufferized_ || !is_left(op)) return;
      names.insert(op->getName());
      mlir::Operation* function = op->getParentWithTrait<mlir::OpTrait::IsIsolatedFromAbove>();
      if (function == nullptr || !functions.insert(function).second) return;
      function->walk([&](mlir::Operation* other) {
        if (is_left(other) && !other->use_empty()) names.insert(other->getName());
      });
    });
    ForEachOp([&](mlir::Operation* op) {
      if (!names.contains(op->getName()) || !is_left(op)) return;
      Finding& finding =
          findings.emplace_back(Finding::Of(op, {}, v1::UNCONVERTED_CAUSE_NOT_BUFFERIZED));
      finding.pass_name = failed_pass_;
      finding.fails_pass = true;
    });
  }

  Child& child_;
  const WhyOptions options_;
  MatchLog log_;
  std::once_flag input_seen_;
  std::optional<SourceLines> source_;

  // Of the parts of the input whose pipeline is over.
  internal::WhyFindings finished_;
  // The same, without the latest part.
  internal::WhyFindings earlier_parts_;
  SameModule same_module_;
  int interim_reports_ = 0;

  // Of the part at work. Other threads touch only `failed_pass_`, and only under the mutex.
  mlir::Operation* root_ = nullptr;
  size_t reported_blockers_ = 0;
  std::optional<mlir::Location> not_bufferized_;
  std::mutex mutex_;
  std::string failed_pass_;
};

}  // namespace

std::unique_ptr<Probe> CreateWhyProbe(Child& child) {
  for (const google::protobuf::Any& wanted : child.request().probes()) {
    if (WhyOptions options; wanted.UnpackTo(&options)) {
      return std::make_unique<WhyProbe>(child, std::move(options));
    }
  }
  return nullptr;
}

}  // namespace mlird
