#include "worker/driver/lists.h"

#include "llvm/Support/raw_ostream.h"
#include "worker/driver/plugins.h"
#include "worker/mlir_abi/seam.h"
#include "worker/runtime/child.h"

namespace mlird {

// Each returns null where the job has no use for it.
using ProbeFactory = std::unique_ptr<Probe>(Child&);
using InterventionFactory = std::unique_ptr<Intervention>(Child&);
// Returns its exit code, or nothing if the child's `request().task()` is not of its type.
using Task = std::optional<int>(Child&, mlir::DialectRegistry*);

// In worker/probes.
MLIRD_MAY_LACK ProbeFactory CreateRecorder, CreateReplayProbe, CreateTraceProbe, CreateBlameProbe,
    CreateExportProbe, CreateFailedPassProbe, CreateWhyProbe;
// In worker/driver.
MLIRD_MAY_LACK InterventionFactory CreateInputTidier, CreateDiagnosticsAsMessages,
    CreatePipelineGuard, CreateEmitter, CreateLargeJob, CreateMainAdder, CreatePassCutter,
    CreateProgramMaker, CreateResumer, CreateOutputDropper;
MLIRD_MAY_LACK ProbeFactory CreateTrialProbe, CreateAuditProbe;
// In worker/check and worker/edit.
MLIRD_MAY_LACK ProbeFactory CreateOpNameProbe;
MLIRD_MAY_LACK Task ListPasses, ListDialects, EditModule;

// In worker/runner, which only one worker has.
[[gnu::weak]] Task RunProgram, LocateInProgram;

namespace {

template <typename Hook>
void Add(std::unique_ptr<Hook> (*create)(Child&)) {
  if (create == nullptr) return;
  Watch& watch = CurrentWatch();
  std::unique_ptr<Hook> hook = create(*watch.child);
  if (hook == nullptr) return;
  if constexpr (std::is_same_v<Hook, Intervention>) watch.interventions.push_back(hook.get());
  if (hook->WatchesPatterns()) watch.pattern_watchers.push_back(hook.get());
  watch.probes.push_back(std::move(hook));
}

}  // namespace

// Hooks are called in this order.
void StartHooks(Child& child) {
  CurrentWatch().child = &child;
  Add(CreateRecorder);     // What the rest do within a pass counts as part of it.
  Add(CreateReplayProbe);  // It reads the recorder's steps.
  Add(CreateInputTidier);
  Add(CreateDiagnosticsAsMessages);
  Add(CreatePipelineGuard);  // The rest see no pipeline start that is then refused.
  Add(CreateTraceProbe);
  Add(CreateBlameProbe);
  Add(CreateExportProbe);
  Add(CreateAuditProbe);
  Add(CreateWhyProbe);
  Add(CreateOpNameProbe);
  Add(CreateFailedPassProbe);  // It hears of a failure before any that prints, and so verifies.
  Add(CreateTrialProbe);
  Add(CreateMainAdder);
  Add(CreatePassCutter);
  Add(CreateProgramMaker);  // It may spare the emitter a module that is not lowered.
  Add(CreateResumer);       // It keeps diagnostics as the probes have left them, and the IR as the
                            // passes have.
  Add(CreateEmitter);
  Add(CreateOutputDropper);
  Add(CreateLargeJob);  // The emitter still has ops to erase.
}

bool HasPartFor(v1::Capability capability) {
  const auto has = [](auto*... parts) { return ((parts != nullptr) && ...); };
  switch (capability) {
    case v1::CAPABILITY_DIAGNOSTICS:
      return has(CreateDiagnosticsAsMessages);
    case v1::CAPABILITY_PASS_REPRODUCERS:
      return has(CreateRecorder, CreateReplayProbe);
    case v1::CAPABILITY_REDUCE:
      return has(EditModule);
    case v1::CAPABILITY_TRACE:
      return has(CreateTraceProbe, CreateExportProbe);
    case v1::CAPABILITY_BLAME:
      return has(CreateBlameProbe);
    case v1::CAPABILITY_WHY:
      return has(CreateWhyProbe);
    case v1::CAPABILITY_CHECK:
      return has(CreatePipelineGuard, ListPasses, ListDialects);
    case v1::CAPABILITY_EMIT:
      return has(CreateEmitter);
    default:
      return true;
  }
}

int RunTask(Child& child, mlir::DialectRegistry* registry) {
  child.flight_record().at_work = 1;
  const auto& argv = child.request().argv();
  if (llvm::Error error = LoadPlugins({argv.begin(), argv.end()}, registry)) {
    llvm::errs() << "error: " << llvm::toString(std::move(error)) << "\n";
    return 1;
  }
  for (Task* task : {ListPasses, ListDialects, EditModule, RunProgram, LocateInProgram}) {
    if (task == nullptr) continue;
    if (const std::optional<int> exit_code = task(child, registry)) return *exit_code;
  }
  llvm::errs() << "error: this worker cannot do " << child.request().task().type_url() << "\n";
  return 1;
}

}  // namespace mlird
