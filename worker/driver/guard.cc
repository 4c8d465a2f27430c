#include "worker/driver/guard.h"

#include "lib/job/pipeline_problems.h"
#include "lib/wire/fields.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlird/internal/pipeline.pb.h"
#include "mlird/v1/pipeline_service.pb.h"
#include "worker/check/catalog.h"
#include "worker/check/idle_nests.h"
#include "worker/check/pattern_names.h"
#include "worker/check/placement.h"
#include "worker/check/scripts.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/probes/diagnostics.h"
#include "worker/runtime/child.h"

namespace mlird::check {
namespace {

bool HasImplicitModule(const std::vector<std::string>& words) {
  bool is_implicit = true;
  for (const llvm::StringRef word : words) {
    const auto [flag, value] = word.ltrim('-').split('=');
    if (!word.starts_with("-") || flag != "no-implicit-module") continue;
    is_implicit = value == "0" || value.equals_insensitive("false");
  }
  return is_implicit;
}

// What a compile and `mlird check` have in common: the plan, and the telling of its problems.
class Guard : public Intervention {
 public:
  explicit Guard(Child& child) : child_(child) {}

  std::optional<int> Start(const mlir::DialectRegistry& registry, std::vector<std::string>& words) {
    std::string& argument = words[child_.request().pipeline_argument()];
    const std::string flag = argument.substr(0, argument.find('=') + 1);
    llvm::StringRef text = llvm::StringRef(argument).substr(flag.size());
    text.consume_front("\uFEFF");  // It would push the first line's carets aside.
    text_ = text;
    registry_ = &registry;
    if (HasImplicitModule(words)) root_op_ = kModuleOp;

    root_ = MakePlan(text_, !root_op_.empty(), problems_);
    if (!problems_.has_errors()) CheckPatternNames(root_, registry, problems_);
    const std::string pipeline = root_.Print();
    if (problems_.has_errors() || Judge(nullptr) == Verdict::kWrong) Settle();
    const std::optional<std::string> for_driver = Prepare(pipeline);
    if (!for_driver) return problems_.has_errors() ? 1 : 0;
    if (!problems_.has_errors() && flag + pipeline != argument) {
      internal::ChildEvent event;
      event.set_pipeline(ValidUtf8(pipeline));
      child_.Report(event);
    }
    argument = flag + *for_driver;
    return std::nullopt;
  }

  GuardedPipeline pipeline() {
    return has_plan() ? GuardedPipeline{&root_, &idle_nests_} : GuardedPipeline();
  }

 protected:
  // Returns the pipeline that the driver is to get, or nothing if it is not to run.
  virtual std::optional<std::string> Prepare(const std::string& pipeline) = 0;

  // Not in a worker that does not know its dialects.
  bool has_plan() const { return registry_ != nullptr; }

  Verdict Judge(mlir::MLIRContext* context) const {
    return JudgePlacement(root_, root_op_, context);
  }

  void Settle() {
    CheckPlacement(root_, root_op_, *registry_, problems_);
    is_settled_ = true;
  }

  // With --no-implicit-module, each part of the input may have another root.
  void SetRoot(mlir::Operation* op) {
    const llvm::StringRef name = op->getName().getStringRef();
    if (name != root_op_) is_settled_ = false;
    root_op_ = name;
  }

  std::string Corrected() const {
    return problems_.has_errors() && problems_.all_corrected() ? ValidUtf8(root_.Print()) : "";
  }

  void Report(bool with_notes) {
    std::vector<PipelineProblem> problems = problems_.Take();
    if (!with_notes) {
      std::erase_if(problems,
                    [](const PipelineProblem& p) { return p.level == Problems::Level::kNote; });
    }
    for (v1::Diagnostic& diagnostic : ToDiagnostics(problems, text_, Corrected())) {
      ReportDiagnostic(child_, std::move(diagnostic));
    }
  }

  Child& child_;
  Problems problems_;
  Step root_;
  IdleNests idle_nests_{root_};
  bool is_settled_ = false;

 private:
  std::string text_;
  std::string root_op_;
  const mlir::DialectRegistry* registry_ = nullptr;
};

// A correct pipeline is confirmed from the job's own context, which costs next to nothing.
class CompileGuard : public Guard {
 public:
  using Guard::Guard;

  void PipelineStarting(mlir::PassManager& manager, mlir::Operation* op, bool outermost) override {
    if (!outermost || !has_plan()) return;
    SetRoot(op);
    Confirm(*op->getContext(), /*may_wait=*/true);
    if (!is_settled_) manager.addInstrumentation(std::make_unique<FirstPass>(*this));
    // A script's unused sequence may name any pass, and mlir-opt runs it all the same.
    if (RunsScripts(root_) && !IsVerifyingDiagnostics()) CheckScripts(op, /*as_errors=*/false);
    idle_nests_.Watch(manager);
    has_started_ = true;
  }

  void PipelineFinished(mlir::PassManager& /*manager*/, mlir::Operation* op, bool outermost,
                        llvm::LogicalResult result) override {
    if (!outermost || !has_plan()) return;
    Confirm(*op->getContext(), /*may_wait=*/false);
    has_failed_ |= result.failed();
  }

  void DriverReturned(int /*exit_code*/) override {
    if (!has_started_ || has_failed_ || problems_.has_errors()) return;
    idle_nests_.Warn("never ran", problems_);
    Report(/*with_notes=*/false);
  }

 private:
  // By the first pass, MLIR has loaded the dialects that the passes declare, and so most anchors.
  class FirstPass : public mlir::PassInstrumentation {
   public:
    explicit FirstPass(CompileGuard& guard) : guard_(guard) {}

    void runBeforePass(mlir::Pass* /*pass*/, mlir::Operation* op) override {
      guard_.Confirm(*op->getContext(), /*may_wait=*/false);
    }

   private:
    CompileGuard& guard_;
  };

  std::optional<std::string> Prepare(const std::string& pipeline) override {
    Report(/*with_notes=*/false);
    if (problems_.has_errors()) return std::nullopt;
    return pipeline;
  }

  void Confirm(mlir::MLIRContext& context, bool may_wait) {
    if (is_settled_) return;
    const Verdict verdict = Judge(&context);
    is_settled_ = verdict == Verdict::kFine;
    if (is_settled_ || (verdict == Verdict::kUnknown && may_wait)) return;
    Settle();
    if (!problems_.has_errors()) return;
    Report(/*with_notes=*/false);
    EndJob(child_, 1);
  }

  // Then a warning that the input does not expect would fail the job.
  bool IsVerifyingDiagnostics() const {
    return llvm::any_of(child_.request().argv(), [](llvm::StringRef word) {
      return word.ltrim('-').starts_with("verify-diagnostics");
    });
  }

  bool has_started_ = false;
  bool has_failed_ = false;
};

// The driver reads the input, as for a compile with the same flags, and is given no pass.
class CheckGuard : public Guard {
 public:
  CheckGuard(Child& child, bool has_input) : Guard(child), has_input_(has_input) {}

  llvm::LogicalResult AfterPipeline(mlir::Operation* op, llvm::LogicalResult result) override {
    SetRoot(op);
    if (!is_settled_ && !problems_.has_errors()) Settle();
    if (!problems_.has_errors()) idle_nests_.Foresee(op, problems_);
    const bool runs_scripts = RunsScripts(root_);
    bool ok = CheckScripts(op, /*as_errors=*/runs_scripts);
    if (runs_scripts) ok &= CheckScriptLibraries(root_, op);
    has_read_input_ = true;
    if (op->getName().getStringRef() == kModuleOp) op->getRegion(0).front().clear();  // For speed.
    return llvm::success(ok && result.succeeded() && !problems_.has_errors());
  }

  void DriverReturned(int exit_code) override {
    if (!problems_.has_errors()) {
      if (!has_read_input_) idle_nests_.Foresee(nullptr, problems_);
      idle_nests_.Warn(has_read_input_ ? "will not run" : "is unlikely to run", problems_);
    }
    Report(/*with_notes=*/true);
    v1::CheckPipelineResponse response;
    if (exit_code == 0 && !problems_.has_errors()) response.set_pipeline(ValidUtf8(root_.Print()));
    response.set_corrected_pipeline(Corrected());
    child_.ReportExtension(response);
  }

 private:
  std::optional<std::string> Prepare(const std::string& /*pipeline*/) override {
    if (!is_settled_) Settle();
    if (!has_input_) return std::nullopt;
    return "any()";
  }

  const bool has_input_;
  bool has_read_input_ = false;
};

Guard* current_guard = nullptr;

}  // namespace
}  // namespace mlird::check

namespace mlird {

std::unique_ptr<Intervention> CreatePipelineGuard(Child& child) {
  const internal::ChildRequest& request = child.request();
  if (request.pipeline_argument() == 0 || request.has_task() || request.streams().stock()) {
    return nullptr;
  }
  std::unique_ptr<check::Guard> guard = std::make_unique<check::CompileGuard>(child);
  for (const google::protobuf::Any& probe : request.probes()) {
    internal::OnlyCheckPipeline only;
    if (probe.UnpackTo(&only)) guard = std::make_unique<check::CheckGuard>(child, only.has_input());
  }
  check::current_guard = guard.get();
  return guard;
}

GuardedPipeline CurrentPipeline() {
  return check::current_guard == nullptr ? GuardedPipeline() : check::current_guard->pipeline();
}

std::optional<int> GuardPipeline(const mlir::DialectRegistry& registry,
                                 std::vector<std::string>& words) {
  check::Guard* guard = check::current_guard;
  return guard == nullptr ? std::nullopt : guard->Start(registry, words);
}

}  // namespace mlird
