// Takes from a failing job, as it is run once more, what its reproducers are made of.

#include "lib/pipeline/syntax.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlird/internal/replay.pb.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/probes/weights.h"
#include "worker/runtime/child.h"
#include "worker/runtime/fault_handlers.h"

namespace mlird {
namespace {

constexpr uint64_t kMinWeightBytes = 16 << 10;

template <typename Printable>
std::string AsPipeline(Printable& printable) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  printable.printAsTextualPipeline(stream);
  return text;
}

// The options that MLIR prints for the pass called `name` when it is given none.
std::vector<PipelineOption> DefaultOptions(llvm::StringRef name) {
  const mlir::PassInfo* info = mlir::PassInfo::lookup(name);
  mlir::OpPassManager manager;
  const auto ignore = [](const llvm::Twine&) { return llvm::failure(); };
  if (info == nullptr || info->addToPipeline(manager, "", ignore).failed() || manager.empty()) {
    return {};
  }
  ParsedPipeline parsed = ParsePipeline(AsPipeline(*manager.begin()));
  if (parsed.elements.empty()) return {};
  return std::move(parsed.elements.front().options);
}

void DropDefaults(std::vector<PipelineElement>& elements) {
  for (PipelineElement& element : elements) {
    DropDefaults(element.children);
    if (element.options.empty()) continue;
    for (const PipelineOption& plain : DefaultOptions(element.name)) {
      std::erase_if(element.options, [&](const PipelineOption& option) {
        return option.name == plain.name && option.value == plain.value;
      });
    }
  }
}

// MLIR prints every option of a pass, which buries the few that were set.
std::string WithoutDefaults(const std::string& pipeline) {
  ParsedPipeline parsed = ParsePipeline(pipeline);
  if (!parsed.ok()) return pipeline;
  DropDefaults(parsed.elements);
  return PrintPipeline(parsed.elements);
}

// Wraps `passes` so that they run on ops that are nested as `op` is.
std::string AnchoredOn(mlir::Operation* op, std::string passes) {
  for (; op != nullptr; op = op->getParentOp()) {
    passes = (op->getName().getStringRef() + "(" + passes + ")").str();
  }
  return WithoutDefaults(passes);
}

bool IsAt(const Step& step, const internal::PassPlace& place) {
  return step.pass.Get() == place.pass() && step.position == place.position() &&
         step.op.Get() == place.op() && step.symbol.Get() == place.symbol() &&
         step.line == place.line() && step.column == place.column();
}

// A replay that asks for snapshots before passes has threading switched off, so the whole IR can be
// printed from within a nested pass.
class ReplayProbe : public Probe {
 public:
  ReplayProbe(Child& child, internal::ReplayRequest request)
      : child_(child), record_(child.flight_record()), request_(std::move(request)) {}

  void FileOpened(const llvm::MemoryBuffer& file) override {
    if (!request_.copy_input()) return;
    internal::InputCopy copy;
    copy.set_contents(file.getBufferStart(), file.getBufferSize());
    ReportAndStop(copy);
  }

  void ActivityStarting(Activity activity, mlir::Operation* op) override {
    if (activity == Activity::kTranslate && request_.at_start()) ReportAndStop(Take(op));
  }

  void ActivityFinished(Activity /*activity*/, bool succeeded) override {
    if (succeeded || !request_.stop_at_failure()) return;
    // Within a pass or the printer, such a failure may be expected.
    const Step& step = record_.steps[current_step];
    if (step.parent == 0 || record_.steps[step.parent].kind == StepKind::kParse) RecordError();
  }

  void Instrument(mlir::PassManager& manager) override {
    manager.addInstrumentation(std::make_unique<Hooks>(*this));
  }

  void PipelineStarting(mlir::PassManager& manager, mlir::Operation* op, bool outermost) override {
    if (!outermost) return;
    outermost_ = &manager;
    if (request_.spell_pipeline()) ReportAndStop(Spell(manager));
    if (request_.at_start()) ReportAndStop(Take(op));
  }

  void PipelineFinished(mlir::PassManager& /*manager*/, mlir::Operation* op, bool outermost,
                        llvm::LogicalResult /*result*/) override {
    if (outermost && request_.at_end() && record_.part == request_.part()) ReportAndStop(Take(op));
  }

 private:
  class Hooks : public mlir::PassInstrumentation {
   public:
    explicit Hooks(ReplayProbe& probe) : probe_(probe) {}

    void runBeforePass(mlir::Pass* pass, mlir::Operation* op) override {
      probe_.BeforePass(*pass, op);
    }
    void runAfterPassFailed(mlir::Pass* /*pass*/, mlir::Operation* /*op*/) override {
      if (probe_.request_.stop_at_failure()) RecordError();
    }

   private:
    ReplayProbe& probe_;
  };

  // The index of the running pass in the request's, or -1 if it is not one of those.
  int CurrentLevel() const {
    llvm::SmallVector<const Step*> passes;
    for (StepId id = current_step; id != 0; id = record_.steps[id].parent) {
      if (record_.steps[id].kind == StepKind::kPass) passes.push_back(&record_.steps[id]);
    }
    if (record_.part != request_.part() || std::ssize(passes) > request_.passes_size()) return -1;
    int level = -1;
    for (const Step* step : llvm::reverse(passes)) {
      if (!IsAt(*step, request_.passes(++level))) return -1;
    }
    return level;
  }

  void BeforePass(mlir::Pass& pass, mlir::Operation* op) {
    const int level = CurrentLevel();
    if (level < 0) return;
    const internal::PassPlace& place = request_.passes(level);
    const bool has_rest = level == 0 && place.position() > 0;
    if (has_rest || !place.pass().empty()) {
      internal::Snapshot snapshot = Take(op);
      snapshot.set_level(level);
      if (!place.pass().empty()) snapshot.set_pass_alone(AnchoredOn(op, AsPipeline(pass)));
      if (has_rest) {
        std::vector<std::string> rest;
        for (mlir::Pass& later : llvm::drop_begin(outermost_->getPasses(), place.position())) {
          rest.push_back(AsPipeline(later));
        }
        snapshot.set_rest_of_pipeline(AnchoredOn(op, llvm::join(rest, ",")));
      }
      child_.ReportExtension(snapshot);
    }
    if (request_.stop_at_first() && level + 1 == request_.passes_size()) child_.Finish(0);
  }

  internal::Snapshot Take(mlir::Operation* op) const {
    while (op->getParentOp() != nullptr) op = op->getParentOp();
    std::optional<WeightsAside> aside;
    if (request_.without_weights()) {
      if (WeightBytes(*op->getContext()) < kMinWeightBytes) child_.Finish(0);
      aside.emplace(*op->getContext());
    }
    mlir::OpPrintingFlags flags;
    flags.enableDebugInfo().printGenericOpForm(request_.generic_form());
    internal::Snapshot snapshot;
    llvm::raw_string_ostream stream(*snapshot.mutable_ir());
    op->print(stream, flags);
    return snapshot;
  }

  internal::SpelledPipeline Spell(mlir::PassManager& manager) const {
    internal::SpelledPipeline spelled;
    spelled.set_pipeline(WithoutDefaults(AsPipeline(manager)));
    for (const std::string& word : child_.request().argv()) {
      const llvm::StringRef name = llvm::StringRef(word).ltrim('-').split('=').first;
      if (word.starts_with('-') &&
          (mlir::PassInfo::lookup(name) || mlir::PassPipelineInfo::lookup(name))) {
        spelled.add_flags(word);
      }
    }
    return spelled;
  }

  [[noreturn]] void ReportAndStop(const google::protobuf::Message& message) {
    child_.ReportExtension(message);
    child_.Finish(0);
  }

  Child& child_;
  const FlightRecord& record_;
  const internal::ReplayRequest request_;
  mlir::PassManager* outermost_ = nullptr;
};

}  // namespace

std::unique_ptr<Probe> CreateReplayProbe(Child& child) {
  for (const google::protobuf::Any& probe : child.request().probes()) {
    if (internal::ReplayRequest request; probe.UnpackTo(&request)) {
      return std::make_unique<ReplayProbe>(child, std::move(request));
    }
  }
  return nullptr;
}

}  // namespace mlird
