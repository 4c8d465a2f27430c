#include "worker/driver/serve.h"

#include <array>

#include "lib/base/process.h"
#include "lib/job/plugins.h"
#include "lib/wire/zygote_protocol.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/raw_ostream.h"
#include "worker/driver/guard.h"
#include "worker/driver/capabilities.h"
#include "worker/driver/memory.h"
#include "worker/driver/plugins.h"
#include "worker/driver/task.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/runtime/plain_pipeline.h"
#include "worker/runtime/zygote.h"

namespace mlird {
namespace {

[[gnu::used, gnu::retain, gnu::section(MLIRD_WORKER_SECTION)]]
constexpr std::array kMark = std::to_array(kWorkerProtocol);

}  // namespace

void LoadToolchain(mlir::DialectRegistry* registry) {
  static bool is_loaded = false;
  if (std::exchange(is_loaded, true)) return;
  if (llvm::Error error = LoadPlugins(PluginFlags(ReceiveToolchain()), registry)) {
    FailToStart(llvm::toString(std::move(error)));
  }
}

std::vector<char*>& AwaitCommand(const Driver& driver) {
  LoadToolchain(driver.registry);
  internal::WorkerHello hello = FindCapabilities(driver);
  hello.set_mlir_version(LLVM_VERSION_STRING);
  PrepareMemoryForForking();
  Child& child = ForkForEachJob(std::move(hello), UseFreshMemory);

  StartWatch(child);
  if (child.request().has_task()) EndJob(child, RunTask(child, driver));
  // LLVM keeps pointers into the command line.
  auto& words = *new std::vector(child.request().argv().begin(), child.request().argv().end());
  if (child.request().pipeline_argument() != 0 && !child.request().plugins().empty()) {
    // Ahead of the driver, so that the pipeline's check knows their passes.
    if (llvm::Error error = LoadPlugins(words, driver.registry)) {
      llvm::errs() << "error: " << llvm::toString(std::move(error)) << "\n";
      EndJob(child, 1);
    }
    std::erase_if(words, IsPluginFlag);
  }
  if (driver.registry == nullptr) {
    if (!SpellPipelineForStock(child, words)) EndJob(child, 1);
  } else if (const std::optional<int> exit_code = check::GuardPipeline(driver, words)) {
    EndJob(child, *exit_code);
  }
  return *new std::vector(CStrings(words));
}

void ServeJobs(const Driver& driver, RunTool run) {
  std::vector<char*>& argv = AwaitCommand(driver);
  EndJob(*CurrentWatch().child,
         run(static_cast<int>(argv.size() - 1), argv.data()).failed() ? 1 : 0);
}

void EndJob(Child& child, int exit_code) {
  for (const auto& probe : CurrentWatch().probes) probe->DriverReturned(exit_code);
  llvm::outs().flush();
  if (llvm::outs().has_error()) {  // As its destructor, which a child does not reach, would do.
    llvm::reportFatalUsageError("IO failure on output stream: " +
                                llvm::Twine(llvm::outs().error().message()));
  }
  child.Finish(exit_code);
}

}  // namespace mlird
