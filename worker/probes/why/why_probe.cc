// The probes behind `mlird why`: one reports the ops that did not convert, and one counts the ops
// that another pass leaves.

#include "lib/base/units.h"
#include "lib/wire/fields.h"
#include "llvm/Support/MemoryBuffer.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlird/internal/why.pb.h"
#include "worker/probes/why/match_log.h"
#include "worker/probes/why/translatable.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

using internal::WhyOptions;

constexpr size_t kMaxModuleBytes = 64 * kMiB;

internal::WhyCensus TakeCensus(mlir::Operation* root) {
  llvm::DenseMap<mlir::OperationName, uint64_t> counts;
  root->walk([&](mlir::Operation* op) { ++counts[op->getName()]; });
  internal::WhyCensus census;
  for (const auto& [name, count] : counts) {
    (*census.mutable_counts())[ValidUtf8(name.getStringRef())] = count;
  }
  return census;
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
    root_ = op;
    reported_blockers_ = 0;
    failed_pass_.clear();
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
    if (options_.want_module() && !module_sent_ && !findings.empty()) SendModule();
    log_.Clear();
    if (!findings.empty()) SendInterim(finished_);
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

  void SendModule() {
    module_sent_ = true;
    internal::WhyModule module;
    *module.mutable_census() = TakeCensus(root_);
    mlir::BytecodeWriterConfig config;
    config.setElideResourceDataFlag();
    llvm::raw_string_ostream stream(*module.mutable_bytecode());
    if (mlir::writeBytecodeToFile(root_, stream, config).failed() ||
        module.bytecode().size() > kMaxModuleBytes) {
      module.clear_bytecode();
    }
    child_.ReportExtension(module);
  }

  Child& child_;
  const WhyOptions options_;
  MatchLog log_;
  std::once_flag input_seen_;
  std::optional<SourceLines> source_;

  // Of the parts of the input whose pipeline is over.
  internal::WhyFindings finished_;
  bool module_sent_ = false;
  int interim_reports_ = 0;

  // Of the part at work. Other threads touch only `failed_pass_`, and only under the mutex.
  mlir::Operation* root_ = nullptr;
  size_t reported_blockers_ = 0;
  std::mutex mutex_;
  std::string failed_pass_;
};

class CensusProbe : public Probe {
 public:
  explicit CensusProbe(Child& child) : child_(child) {}

  void PipelineFinished(mlir::PassManager& /*manager*/, mlir::Operation* op, bool outermost,
                        llvm::LogicalResult result) override {
    if (!outermost || result.failed()) return;
    child_.ReportExtension(TakeCensus(op));
    child_.Finish(0);  // Nobody wants the module printed.
  }

 private:
  Child& child_;
};

}  // namespace

std::unique_ptr<Probe> CreateWhyProbe(Child& child) {
  for (const google::protobuf::Any& wanted : child.request().probes()) {
    if (wanted.Is<internal::WhyCensus>()) return std::make_unique<CensusProbe>(child);
    if (WhyOptions options; wanted.UnpackTo(&options)) {
      return std::make_unique<WhyProbe>(child, std::move(options));
    }
  }
  return nullptr;
}

}  // namespace mlird
