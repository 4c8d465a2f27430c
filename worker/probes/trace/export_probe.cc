// The probe behind TraceService.ExportStep. It skips the passes from a point on, rather than cut
// the pipeline short, so it serves any command line, and the same dialects get loaded.

#include "lib/wire/fields.h"
#include "mlir/Pass/Pass.h"
#include "mlird/v1/trace_service.pb.h"
#include "worker/mlir_abi/versions.h"
#include "worker/probes/round_trip.h"
#include "worker/probes/trace/pass_tracker.h"

namespace mlird {
namespace {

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
      RoundTrip round_trip(RoundTrip::Compare::kExactly);
      if (round_trip.FindFault(run.op, Print(run.op, flags))) flags.printGenericOpForm();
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
