// Where probes attach to MLIR. MLIR's own calls of these functions come here through the
// linker or, where it is a shared library, through worker/runtime/imports.h. A member function is
// declared as a free one with the object first, which is how the ABI passes it.

#include <atomic>
#include <mutex>

#include "lib/base/seam.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/MemoryBuffer.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "worker/probes/diagnostics.h"
#include "worker/probes/input_text.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/probes/verify_aside.h"
#include "worker/runtime/child.h"

namespace mlir {
class ParserConfig;
}  // namespace mlir

namespace mlird {
namespace {

using llvm::LogicalResult;
using Buffer = std::unique_ptr<llvm::MemoryBuffer>;

bool Succeeded(LogicalResult result) { return result.succeeded(); }
bool Succeeded(const std::unique_ptr<llvm::Module>& module) { return module != nullptr; }

template <typename Call>
auto Watched(Activity activity, mlir::Operation* op, Call call) {
  for (const auto& probe : CurrentWatch().probes) probe->ActivityStarting(activity, op);
  auto result = call();
  for (const auto& probe : llvm::reverse(CurrentWatch().probes)) {
    probe->ActivityFinished(activity, Succeeded(result));
  }
  return result;
}

bool StandsInForStock() {
  const Child* child = CurrentWatch().child;
  return child == nullptr || child->request().streams().stock();
}

Buffer Opened(Buffer file, std::string* error) {
  if (Child* child = CurrentWatch().child) child->flight_record().at_work = 1;
  if (file != nullptr && !StandsInForStock()) file = TidyInputText(std::move(file), error);
  if (file == nullptr) return nullptr;
  for (const auto& probe : CurrentWatch().probes) probe->FileOpened(*file);
  return file;
}

// Knows for as long as a manager lives that it has been instrumented. It is itself added as an
// instrumentation, since nothing else tells when a manager goes and its address is free again.
class InstrumentedMark : public mlir::PassInstrumentation {
 public:
  // False if `manager` has its mark already.
  static bool Add(mlir::PassManager& manager) {
    const std::lock_guard lock(mutex_);
    if (!marked_.insert(&manager).second) return false;
    manager.addInstrumentation(std::make_unique<InstrumentedMark>(&manager));
    return true;
  }

  explicit InstrumentedMark(const mlir::PassManager* manager) : manager_(manager) {}
  ~InstrumentedMark() override {
    const std::lock_guard lock(mutex_);
    marked_.erase(manager_);
  }

 private:
  static inline std::mutex mutex_;
  static inline llvm::SmallPtrSet<const mlir::PassManager*, 4> marked_;
  const mlir::PassManager* const manager_;
};

}  // namespace

// mlir::openInputFile, in its two forms.
Buffer RealOpenInput(llvm::StringRef name, std::string* error) MLIRD_REAL(
    "_ZN4mlir13openInputFileEN4llvm9StringRefEPNSt7__cxx1112basic_stringIcSt11char_"
    "traitsIcESaIcEEE");
Buffer WrapOpenInput(llvm::StringRef name, std::string* error) MLIRD_WRAP(
    "_ZN4mlir13openInputFileEN4llvm9StringRefEPNSt7__cxx1112basic_stringIcSt11char_"
    "traitsIcESaIcEEE");
Buffer WrapOpenInput(llvm::StringRef name, std::string* error) {
  return Opened(RealOpenInput(name, error), error);
}

Buffer RealOpenAligned(llvm::StringRef name, llvm::Align alignment, std::string* error) MLIRD_REAL(
    "_ZN4mlir13openInputFileEN4llvm9StringRefENS0_5AlignEPNSt7__cxx1112basic_stringIcSt11char_"
    "traitsIcESaIcEEE");
Buffer WrapOpenAligned(llvm::StringRef name, llvm::Align alignment, std::string* error) MLIRD_WRAP(
    "_ZN4mlir13openInputFileEN4llvm9StringRefENS0_5AlignEPNSt7__cxx1112basic_stringIcSt11char_"
    "traitsIcESaIcEEE");
Buffer WrapOpenAligned(llvm::StringRef name, llvm::Align alignment, std::string* error) {
  return Opened(RealOpenAligned(name, alignment, error), error);
}

// The constructor of the handler with which the drivers print diagnostics.
using ShouldShow = mlir::SourceMgrDiagnosticHandler::ShouldShowLocFn;
void RealMakeHandler(void* self, llvm::SourceMgr& sources, mlir::MLIRContext* context,
                     ShouldShow&& filter)
    MLIRD_REAL(
        "_ZN4mlir26SourceMgrDiagnosticHandlerC1ERN4llvm9SourceMgrEPNS_11MLIRContextEONS1_15unique_"
        "functionIFbNS_8LocationEEEE");
void WrapMakeHandler(void* self, llvm::SourceMgr& sources, mlir::MLIRContext* context,
                     ShouldShow&& filter)
    MLIRD_WRAP(
        "_ZN4mlir26SourceMgrDiagnosticHandlerC1ERN4llvm9SourceMgrEPNS_11MLIRContextEONS1_15unique_"
        "functionIFbNS_8LocationEEEE");
void WrapMakeHandler(void* self, llvm::SourceMgr& sources, mlir::MLIRContext* context,
                     ShouldShow&& filter) {
  if (StandsInForStock() || filter) {
    RealMakeHandler(self, sources, context, std::move(filter));
  } else {
    static_assert(sizeof(StructuredDiagnosticHandler) == sizeof(mlir::SourceMgrDiagnosticHandler));
    new (self) StructuredDiagnosticHandler(sources, context);
  }
}

// mlir::parseSourceFile, in the form that the drivers call.
LogicalResult RealParse(const std::shared_ptr<llvm::SourceMgr>& sources, mlir::Block* block,
                        const mlir::ParserConfig& config, mlir::LocationAttr* location)
    MLIRD_REAL(
        "_ZN4mlir15parseSourceFileERKSt10shared_ptrIN4llvm9SourceMgrEEPNS_5BlockERKNS_"
        "12ParserConfigEPNS_12LocationAttrE");
LogicalResult WrapParse(const std::shared_ptr<llvm::SourceMgr>& sources, mlir::Block* block,
                        const mlir::ParserConfig& config, mlir::LocationAttr* location)
    MLIRD_WRAP(
        "_ZN4mlir15parseSourceFileERKSt10shared_ptrIN4llvm9SourceMgrEEPNS_5BlockERKNS_"
        "12ParserConfigEPNS_12LocationAttrE");
LogicalResult WrapParse(const std::shared_ptr<llvm::SourceMgr>& sources, mlir::Block* block,
                        const mlir::ParserConfig& config, mlir::LocationAttr* location) {
  return Watched(Activity::kParse, nullptr,
                 [&] { return RealParse(sources, block, config, location); });
}

LogicalResult RealVerify(mlir::Operation* op, bool recursively)
    MLIRD_REAL("_ZN4mlir6verifyEPNS_9OperationEb");
LogicalResult WrapVerify(mlir::Operation* op, bool recursively)
    MLIRD_WRAP("_ZN4mlir6verifyEPNS_9OperationEb");
LogicalResult WrapVerify(mlir::Operation* op, bool recursively) {
  const auto verify = [&] { return RealVerify(op, recursively); };
  return Watched(Activity::kVerify, op, [&] {
    for (const auto& probe : llvm::reverse(CurrentWatch().probes)) {
      if (probe->TakesOverVerifying(op, recursively, verify)) return llvm::success();
    }
    return verify();
  });
}

bool RealHasThreads(mlir::MLIRContext& context)
    MLIRD_REAL("_ZN4mlir11MLIRContext23isMultithreadingEnabledEv");
bool WrapHasThreads(mlir::MLIRContext& context)
    MLIRD_WRAP("_ZN4mlir11MLIRContext23isMultithreadingEnabledEv");
bool WrapHasThreads(mlir::MLIRContext& context) {
  return !IsVerifyingCopy() && RealHasThreads(context);
}

std::unique_ptr<llvm::Module> RealTranslate(mlir::Operation* op, llvm::LLVMContext& context,
                                            llvm::StringRef name, bool unverified)
    MLIRD_REAL(
        "_ZN4mlir23translateModuleToLLVMIREPNS_9OperationERN4llvm11LLVMContextENS2_9StringRefEb");
std::unique_ptr<llvm::Module> WrapTranslate(mlir::Operation* op, llvm::LLVMContext& context,
                                            llvm::StringRef name, bool unverified)
    MLIRD_WRAP(
        "_ZN4mlir23translateModuleToLLVMIREPNS_9OperationERN4llvm11LLVMContextENS2_9StringRefEb");
std::unique_ptr<llvm::Module> WrapTranslate(mlir::Operation* op, llvm::LLVMContext& context,
                                            llvm::StringRef name, bool unverified) {
  return Watched(Activity::kTranslate, op,
                 [&] { return RealTranslate(op, context, name, unverified); });
}

LogicalResult RealRun(mlir::PassManager& manager, mlir::Operation* op)
    MLIRD_REAL("_ZN4mlir11PassManager3runEPNS_9OperationE");
LogicalResult WrapRun(mlir::PassManager& manager, mlir::Operation* op)
    MLIRD_WRAP("_ZN4mlir11PassManager3runEPNS_9OperationE");
LogicalResult WrapRun(mlir::PassManager& manager, mlir::Operation* op) {
  const auto& probes = CurrentWatch().probes;
  if (probes.empty()) return RealRun(manager, op);

  static std::atomic<int> running = 0;
  const bool outermost = running++ == 0;
  if (InstrumentedMark::Add(manager)) {
    for (const auto& probe : probes) probe->Instrument(manager);
  }
  for (const auto& probe : probes) probe->PipelineStarting(manager, op, outermost);
  LogicalResult result = RealRun(manager, op);
  for (const auto& probe : probes) result = probe->PipelineFinished(manager, op, outermost, result);
  --running;
  return result;
}

using CanApply = decltype(PatternCall::can_apply);
using OnFailure = decltype(PatternCall::on_failure);
using OnSuccess = decltype(PatternCall::on_success);
LogicalResult RealMatch(mlir::PatternApplicator& applicator, mlir::Operation* op,
                        mlir::PatternRewriter& rewriter, CanApply can_apply, OnFailure on_failure,
                        OnSuccess on_success)
    MLIRD_REAL(
        "_ZN4mlir17PatternApplicator15matchAndRewriteEPNS_9OperationERNS_"
        "15PatternRewriterEN4llvm12function_refIFbRKNS_7PatternEEEENS6_IFvS9_EEENS6_IFNS5_"
        "13LogicalResultES9_EEE");
LogicalResult WrapMatch(mlir::PatternApplicator& applicator, mlir::Operation* op,
                        mlir::PatternRewriter& rewriter, CanApply can_apply, OnFailure on_failure,
                        OnSuccess on_success)
    MLIRD_WRAP(
        "_ZN4mlir17PatternApplicator15matchAndRewriteEPNS_9OperationERNS_"
        "15PatternRewriterEN4llvm12function_refIFbRKNS_7PatternEEEENS6_IFvS9_EEENS6_IFNS5_"
        "13LogicalResultES9_EEE");

static LogicalResult MatchThrough(llvm::ArrayRef<Probe*> watchers, const PatternCall& call) {
  if (watchers.empty()) {
    return RealMatch(call.applicator, call.op, call.rewriter, call.can_apply, call.on_failure,
                     call.on_success);
  }
  return watchers.front()->MatchAndRewrite(
      call, [&](const PatternCall& next) { return MatchThrough(watchers.drop_front(), next); });
}

LogicalResult WrapMatch(mlir::PatternApplicator& applicator, mlir::Operation* op,
                        mlir::PatternRewriter& rewriter, CanApply can_apply, OnFailure on_failure,
                        OnSuccess on_success) {
  return MatchThrough(CurrentWatch().pattern_watchers,
                      {applicator, op, rewriter, can_apply, on_failure, on_success});
}

}  // namespace mlird
