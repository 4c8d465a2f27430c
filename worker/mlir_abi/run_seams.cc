// The seams on a job's way through a driver: reading, parsing, verifying and running passes.

#include <atomic>
#include <mutex>

#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/FileUtilities.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/mlir_abi/seam.h"
#include "worker/runtime/child.h"

namespace mlird::abi {
namespace {

using llvm::LogicalResult;
using Buffer = std::unique_ptr<llvm::MemoryBuffer>;

Buffer Opened(Buffer file, std::string* error) {
  if (Child* child = CurrentWatch().child) child->flight_record().at_work = 1;
  for (Intervention* intervention : CurrentWatch().interventions) {
    if (file != nullptr) intervention->ChangeInput(file, error);
  }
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

MLIRD_MLIR_SEAM(Buffer, OpenInput, (llvm::StringRef name, std::string* error),
                "_ZN4mlir13openInputFileEN4llvm9StringRefEPNSt7__cxx1112basic_stringIcSt11char_"
                "traitsIcESaIcEEE") {
  return Opened(RealOpenInput(name, error), error);
}
MLIRD_CHECK_SEAM(OpenInput, &mlir::openInputFile);

MLIRD_MLIR_SEAM(Buffer, OpenAligned, (llvm::StringRef name, llvm::Align align, std::string* error),
                "_ZN4mlir13openInputFileEN4llvm9StringRefENS0_5AlignEPNSt7__cxx1112basic_"
                "stringIcSt11char_traitsIcESaIcEEE") {
  return Opened(RealOpenAligned(name, align, error), error);
}
MLIRD_CHECK_SEAM(OpenAligned, &mlir::openInputFile);

// The constructor of the handler with which the drivers print diagnostics.
using ShouldShow = mlir::SourceMgrDiagnosticHandler::ShouldShowLocFn;
MLIRD_MLIR_SEAM(
    void, MakeHandler,
    (void* self, llvm::SourceMgr& sources, mlir::MLIRContext* context, ShouldShow&& filter),
    "_ZN4mlir26SourceMgrDiagnosticHandlerC1ERN4llvm9SourceMgrEPNS_11MLIRContextEONS1_"
    "15unique_functionIFbNS_8LocationEEEE") {
  for (Intervention* intervention : CurrentWatch().interventions) {
    if (!filter && intervention->ReplacesHandler(self, sources, context)) return;
  }
  RealMakeHandler(self, sources, context, std::move(filter));
}

MLIRD_MLIR_SEAM(LogicalResult, Parse,
                (const std::shared_ptr<llvm::SourceMgr>& sources, mlir::Block* block,
                 const mlir::ParserConfig& config, mlir::LocationAttr* location),
                "_ZN4mlir15parseSourceFileERKSt10shared_ptrIN4llvm9SourceMgrEEPNS_5BlockERKNS_"
                "12ParserConfigEPNS_12LocationAttrE") {
  const llvm::MemoryBuffer& file = *sources->getMemoryBuffer(sources->getMainFileID());
  // From MLIR 21 on, a part of a split file is a last buffer that lies within the first.
  llvm::StringRef part = sources->getMemoryBuffer(sources->getNumBuffers())->getBuffer();
  if (part.begin() < file.getBufferStart() || part.end() > file.getBufferEnd())
    part = file.getBuffer();
  for (const auto& probe : CurrentWatch().probes) probe->Parsing(file, part);
  return Watched(Activity::kParse, nullptr, [&] {
    for (Intervention* intervention : CurrentWatch().interventions) {
      if (!intervention->TakesOverParsing(config)) continue;
      if (location != nullptr) *location = mlir::UnknownLoc::get(config.getContext());
      return llvm::success();
    }
    return RealParse(sources, block, config, location);
  });
}
MLIRD_CHECK_SEAM(Parse, &mlir::parseSourceFile);

MLIRD_MLIR_SEAM(LogicalResult, Verify, (mlir::Operation* op, bool recursively),
                "_ZN4mlir6verifyEPNS_9OperationEb") {
  const auto verify = [&] { return RealVerify(op, recursively); };
  return Watched(Activity::kVerify, op, [&] {
    for (Intervention* intervention : llvm::reverse(CurrentWatch().interventions)) {
      if (intervention->TakesOverVerifying(op, recursively, verify)) return llvm::success();
    }
    return verify();
  });
}
MLIRD_CHECK_SEAM(Verify, &mlir::verify);

MLIRD_MLIR_SEAM(bool, HasThreads, (mlir::MLIRContext& context),
                "_ZN4mlir11MLIRContext23isMultithreadingEnabledEv") {
  return !CurrentWatch().is_without_threads && RealHasThreads(context);
}
MLIRD_CHECK_SEAM(HasThreads, &mlir::MLIRContext::isMultithreadingEnabled);

MLIRD_MLIR_SEAM(LogicalResult, Run, (mlir::PassManager& manager, mlir::Operation* op),
                "_ZN4mlir11PassManager3runEPNS_9OperationE") {
  const auto& probes = CurrentWatch().probes;
  if (probes.empty()) return RealRun(manager, op);

  static std::atomic<int> running = 0;
  const bool outermost = running++ == 0;
  if (InstrumentedMark::Add(manager)) {
    for (const auto& probe : probes) probe->Instrument(manager);
  }
  for (const auto& probe : probes) probe->PipelineStarting(manager, op, outermost);
  LogicalResult result = RealRun(manager, op);
  for (const auto& probe : probes) probe->PipelineFinished(manager, op, outermost, result);
  for (Intervention* intervention : CurrentWatch().interventions) {
    if (outermost) result = intervention->AfterPipeline(op, result);
  }
  --running;
  return result;
}
MLIRD_CHECK_SEAM(Run, &mlir::PassManager::run);

}  // namespace mlird::abi
