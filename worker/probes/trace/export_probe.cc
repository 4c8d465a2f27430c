// The probe behind TraceService.ExportStep. It skips the passes from a point on, rather than cut
// the pipeline short, so it serves any command line, and the same dialects get loaded.

#include <limits>

#include "lib/wire/fields.h"
#include "mlir/IR/ExtensibleDialect.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/Pass.h"
#include "mlird/v1/trace_service.pb.h"
#include "worker/mlir_abi/versions.h"
#include "worker/probes/trace/pass_tracker.h"

namespace mlird {
namespace {

// Nothing is elided, whatever the job's own flags say, and there are no locations.
mlir::OpPrintingFlags WholeText() {
  constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();
  return mlir::OpPrintingFlags()
      .elideLargeElementsAttrs(kNoLimit)
      .elideLargeResourceString(kNoLimit)
      .skipRegions(false)
      .enableDebugInfo(false);
}

std::string Print(mlir::Operation* op, const mlir::OpPrintingFlags& flags) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, flags);
  return text;
}

bool ParsesBack(mlir::Operation* op, const std::string& text) {
  // Like that of a tool which reads the text, this loads only the dialects that the text names.
  mlir::MLIRContext& own = *op->getContext();
  mlir::MLIRContext fresh(own.getDialectRegistry(), mlir::MLIRContext::Threading::DISABLED);
  fresh.allowUnregisteredDialects(own.allowsUnregisteredDialects());
  const bool has_irdl = llvm::any_of(own.getLoadedDialects(), llvm::IsaPred<mlir::DynamicDialect>);
  mlir::MLIRContext* context = has_irdl ? &own : &fresh;

  const mlir::ScopedDiagnosticHandler silence(context, [](mlir::Diagnostic&) {});
  // The job may keep resources that no dialect knows, as those of a reproducer.
  mlir::FallbackAsmResourceMap resources;
  const mlir::ParserConfig config(context, /*verifyAfterParse=*/false, &resources);
  mlir::Block block;
  const mlir::OpPrintingFlags generic = WholeText().printGenericOpForm().useLocalScope();
  return mlir::parseSourceString(text, &block, config).succeeded() && !block.empty() &&
         Print(&block.front(), generic) == Print(op, generic);
}

class ExportProbe : public PassTracker {
 public:
  ExportProbe(Child& child, v1::ExportPoint point) : child_(child), point_(std::move(point)) {}

 private:
  void RunStarting(PassFrame& run) override {
    if (run.position[0] > point_.part()) child_.Finish(0);
    run.op->getContext()->registerActionHandler(
        [this](llvm::function_ref<void()> perform, const mlir::tracing::Action& action) {
          if (!llvm::isa<mlir::PassExecutionAction>(action) || !Skips(*FrameOfThread())) perform();
        });
  }

  bool Skips(const PassFrame& frame) const {
    return frame.position[0] != point_.part() || (frame.kind == PassFrame::Kind::kPass &&
                                                  frame.pipeline_index >= point_.pipeline_index());
  }

  void RunFinished(PassFrame& run, bool succeeded) override {
    if (run.position[0] != point_.part()) return;
    if (succeeded) {
      mlir::OpPrintingFlags flags = abi::WithoutLocalScope(WholeText());
      if (!ParsesBack(run.op, Print(run.op, flags))) flags.printGenericOpForm();
      v1::ExportStepResponse response;
      response.set_module(Print(run.op, flags.enableDebugInfo(point_.locations())));
      uint32_t unnamed = 0;
      const std::string rest = PipelineFrom(outline(), point_.pipeline_index(), unnamed);
      if (unnamed > 0) {
        response.mutable_module()->insert(
            0, "// The pipeline lacks " + std::to_string(unnamed) +
                   " of the compiler's passes, which cannot be named in one.\n");
      }
      response.set_pipeline(
          ValidUtf8(rest.empty() ? run.op->getName().getStringRef().str() + "()" : rest));
      child_.ReportExtension(response);
    }
    // The point may be in a later manager, whose module then takes the place of this one.
    if (succeeded && point_.pipeline_index() >= passes()) return;
    // What the driver would go on to print or check is that of half a pipeline.
    child_.Finish(succeeded ? 0 : 1);
  }

  Child& child_;
  const v1::ExportPoint point_;
};

}  // namespace

std::unique_ptr<Probe> CreateExportProbe(Child& child) {
  return CreateIfAskedFor<ExportProbe, v1::ExportPoint>(child);
}

}  // namespace mlird
