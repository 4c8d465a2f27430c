// How the rest of the worker attaches to MLIR: the seams in this folder call these hooks, in the
// order of the list in worker/driver/lists.cc. Runs in a child.

#ifndef MLIRD_WORKER_MLIR_ABI_HOOKS_H_
#define MLIRD_WORKER_MLIR_ABI_HOOKS_H_

#include <memory>
#include <string>
#include <vector>

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/LogicalResult.h"

namespace llvm {
class MemoryBuffer;
class Module;
class SourceMgr;
class TargetMachine;
}  // namespace llvm

namespace mlir {
class Diagnostic;
class MLIRContext;
class Operation;
class ParserConfig;
class PassManager;
class Pattern;
class PatternApplicator;
class PatternRewriter;
}  // namespace mlir

namespace mlird {

class Child;

namespace v1 {
class Diagnostic;
}  // namespace v1

// Calls that can nest in one another, and in a pass.
enum class Activity { kParse, kVerify, kTranslate };

// The arguments of one PatternApplicator::matchAndRewrite. The callbacks may be null.
struct PatternCall {
  mlir::PatternApplicator& applicator;
  mlir::Operation* op;
  mlir::PatternRewriter& rewriter;
  llvm::function_ref<bool(const mlir::Pattern&)> can_apply;
  llvm::function_ref<void(const mlir::Pattern&)> on_failure;
  llvm::function_ref<llvm::LogicalResult(const mlir::Pattern&)> on_success;
};

// An observer. It never changes what a compile gives, though it may cut short a run that is made
// only for its sake. Every hook can be called on any of MLIR's threads, and on several at once.
class Probe {
 public:
  virtual ~Probe() = default;

  // The driver's input comes first. Files such as a transform library follow. The driver may free
  // `file` at once.
  virtual void FileOpened(const llvm::MemoryBuffer& /*file*/) {}

  // Just before a kParse, for the length of which `file` lives. `part` is what is read of it.
  virtual void Parsing(const llvm::MemoryBuffer& /*file*/, llvm::StringRef /*part*/) {}

  // `op` is null for kParse.
  virtual void ActivityStarting(Activity /*activity*/, mlir::Operation* /*op*/) {}
  virtual void ActivityFinished(Activity /*activity*/, bool /*succeeded*/) {}

  // Once for each manager, before its first run: the place to add instrumentation.
  virtual void Instrument(mlir::PassManager& /*manager*/) {}

  // Around each run. `outermost` is false where a pass runs a manager of its own. With
  // --split-input-file, there is an outermost run for each part.
  virtual void PipelineStarting(mlir::PassManager& /*manager*/, mlir::Operation* /*op*/,
                                bool /*outermost*/) {}
  virtual void PipelineFinished(mlir::PassManager& /*manager*/, mlir::Operation* /*op*/,
                                bool /*outermost*/, llvm::LogicalResult /*result*/) {}

  // Calls `next` exactly once, and may give it other callbacks. This one is hot, so it is called
  // only for a probe that says it watches patterns.
  virtual bool WatchesPatterns() const { return false; }
  virtual llvm::LogicalResult MatchAndRewrite(
      const PatternCall& call, llvm::function_ref<llvm::LogicalResult(const PatternCall&)> next) {
    return next(call);
  }

  // Around each op of a transform script, but for its entry point and the ops of its matchers.
  // `silenceable` says why it failed, where the script may yet go on.
  virtual void TransformStarting(mlir::Operation* /*transform*/) {}
  virtual void TransformFinished(bool /*succeeded*/,
                                 llvm::ArrayRef<const mlir::Diagnostic*> /*silenceable*/) {}

  // A diagnostic is about to be reported as `structured`. Not called for a job with
  // `streams.stock`, nor under --verify-diagnostics.
  virtual void Diagnosed(const mlir::Diagnostic& /*diagnostic*/, v1::Diagnostic& /*structured*/) {}

  // The driver has returned, and its MLIRContext is gone.
  virtual void DriverReturned(int /*exit_code*/) {}
};

// What changes a run. These live in worker/driver.
class Intervention : public Probe {
 public:
  // Before any probe sees the file. To refuse it, set `error`, if that is given, and reset `file`.
  virtual void ChangeInput(std::unique_ptr<llvm::MemoryBuffer>& /*file*/, std::string* /*error*/) {}

  // True if it has constructed, at `place`, a handler that stands in for the driver's
  // SourceMgrDiagnosticHandler and is of that size.
  virtual bool ReplacesHandler(void* /*place*/, llvm::SourceMgr& /*sources*/,
                               mlir::MLIRContext* /*context*/) {
    return false;
  }

  // True if the parser need not run, and the driver is to go on with an empty module.
  virtual bool TakesOverParsing(const mlir::ParserConfig& /*config*/) { return false; }

  // True if the verifier need not run here, and its caller is to go on as if it had succeeded. The
  // last in the list is asked first.
  virtual bool TakesOverVerifying(mlir::Operation* /*op*/, bool /*recursively*/,
                                  llvm::function_ref<llvm::LogicalResult()> /*verify*/) {
    return false;
  }

  // After an outermost run, and after every PipelineFinished(). Returns what the driver, or the
  // next intervention, takes for the result.
  virtual llvm::LogicalResult AfterPipeline(mlir::Operation* /*op*/, llvm::LogicalResult result) {
    return result;
  }

  // With --emit, between the translation and LLVM's passes. `machine` may be null.
  virtual void ChangeLlvmModule(llvm::Module& /*module*/, llvm::TargetMachine* /*machine*/) {}

  // Calls `fold`, or fails. This one is hot, so it is called only for Watch::fold_keeper.
  virtual llvm::LogicalResult Fold(mlir::Operation* /*op*/,
                                   llvm::function_ref<llvm::LogicalResult()> fold) {
    return fold();
  }
};

// Is told of every op that comes and goes, on any thread. An op's address alone does not identify
// it, since the next op can get the same.
class OpObserver {
 public:
  virtual ~OpObserver() = default;

  // So far `op` may have only its name, location and attributes. It may be told of twice.
  virtual void OpCreated(mlir::Operation* /*op*/) {}
  // After OpCreated(copy).
  virtual void OpCloned(mlir::Operation* /*original*/, mlir::Operation* /*copy*/) {}
  // A dialect conversion replaced or erased `op`. It is destroyed when the conversion ends, unless
  // that is rolled back. `replacement` gives its first result, and may be null.
  virtual void OpConverted(mlir::Operation* /*op*/, mlir::Operation* /*replacement*/) {}
  virtual void OpDestroying(mlir::Operation* /*op*/) {}
};

class RewriteObserver;

// The job that this process runs, and its hooks. While it is empty, the seams change nothing.
struct Watch {
  Child* child = nullptr;
  // Interventions too.
  std::vector<std::unique_ptr<Probe>> probes;
  std::vector<Probe*> pattern_watchers;
  std::vector<Intervention*> interventions;
  OpObserver* op_observer = nullptr;
  RewriteObserver* rewrite_observer = nullptr;
  Intervention* fold_keeper = nullptr;
  // A sealed job can load no library. This gives the path of an equal one that is loaded, or null.
  const char* (*find_equal_library)(const char* path) = nullptr;

  // Once it is set, neither this op nor a context is destroyed: the process is about to end.
  const mlir::Operation* finished_module = nullptr;
  // For a run that has to be steady, and for work that threads would only slow down.
  bool is_without_threads = false;
  // No seam sees the program's main return, so exit() is also how a job ends well.
  bool ends_by_exit = false;
};

// Change it only while one thread runs. It is never destroyed, as threads may still be in a seam
// when a job calls exit().
inline Watch& CurrentWatch() {
  static Watch& watch = *new Watch;
  return watch;
}

// Tells the probes of an activity, which is `call`. That returns a pointer or a LogicalResult.
template <typename Call>
auto Watched(Activity activity, mlir::Operation* op, Call call) {
  const auto& probes = CurrentWatch().probes;
  for (const auto& probe : probes) probe->ActivityStarting(activity, op);
  auto result = call();
  bool succeeded = false;
  if constexpr (std::is_same_v<decltype(result), llvm::LogicalResult>) {
    succeeded = result.succeeded();
  } else {
    succeeded = result != nullptr;
  }
  for (auto probe = probes.rbegin(); probe != probes.rend(); ++probe) {
    (*probe)->ActivityFinished(activity, succeeded);
  }
  return result;
}

// For a hook that a message of the type `Options` switches on. Null if the job has none.
template <typename Hook, typename Options>
std::unique_ptr<Hook> CreateIfAskedFor(auto& child) {
  for (const auto& probe : child.request().probes()) {
    if (Options options; probe.UnpackTo(&options)) {
      return std::make_unique<Hook>(child, std::move(options));
    }
  }
  return nullptr;
}

// Tells the hooks that the job is over, and ends the process.
[[noreturn]] void EndJob(Child& child, int exit_code);

}  // namespace mlird

#endif  // MLIRD_WORKER_MLIR_ABI_HOOKS_H_
