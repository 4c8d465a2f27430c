#include "worker/driver/serve.h"

#include <array>

#include "lib/base/process.h"
#include "lib/job/plugins.h"
#include "lib/wire/zygote_protocol.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/raw_ostream.h"
#include "worker/driver/guard.h"
#include "worker/driver/lists.h"
#include "worker/driver/plugins.h"
#include "worker/mlir_abi/self_test.h"
#include "worker/mlir_abi/start.h"
#include "worker/runtime/heap.h"
#include "worker/runtime/huge_pages.h"
#include "worker/runtime/imports.h"
#include "worker/runtime/plain_pipeline.h"
#include "worker/runtime/zygote.h"

namespace mlird {
namespace {

[[gnu::used, gnu::retain, gnu::section(MLIRD_WORKER_SECTION)]]
constexpr std::array kMark = std::to_array(kWorkerProtocol);

// Before the options are registered, so that a plugin's passes get flags too.
void LoadToolchain(mlir::DialectRegistry* registry) {
  static bool is_loaded = false;
  if (std::exchange(is_loaded, true)) return;
  if (llvm::Error error = LoadPlugins(PluginFlags(ReceiveToolchain()), registry)) {
    FailToStart(llvm::toString(std::move(error)));
  }
}

void AddValueFlags(internal::WorkerHello& hello) {
  for (const auto& entry : llvm::cl::getRegisteredOptions()) {
    const llvm::cl::Option& option = *entry.second;
    if (option.getValueExpectedFlag() == llvm::cl::ValueRequired) {
      hello.add_value_flags(option.ArgStr.str());
    }
  }
}

}  // namespace

Child& AwaitJob(internal::WorkerHello hello) {
  hello.set_mlir_version(LLVM_VERSION_STRING);
  PrepareHeaps();
  PreparePagesForForking();
  abi::TakeProvenDetours();  // The step before would undo them.
  Child& child = ForkForEachJob(std::move(hello));
  StartHooks(child);
  return child;
}

std::vector<std::string> PrepareCommand(Child& child, mlir::DialectRegistry* registry) {
  if (child.request().has_task()) EndJob(child, RunTask(child, registry));
  std::vector words(child.request().argv().begin(), child.request().argv().end());
  if (registry == nullptr || !HasPartFor(v1::CAPABILITY_CHECK)) {
    if (!SpellPipelineForStock(child, words)) EndJob(child, 1);
    return words;
  }
  if (child.request().pipeline_argument() != 0 && !child.request().plugins().empty()) {
    // Ahead of the driver, so that the pipeline's check knows their passes.
    if (llvm::Error error = LoadPlugins(words, registry)) {
      llvm::errs() << "error: " << llvm::toString(std::move(error)) << "\n";
      EndJob(child, 1);
    }
    std::erase_if(words, IsPluginFlag);
  }
  if (const std::optional<int> exit_code = GuardPipeline(*registry, words))
    EndJob(child, *exit_code);
  return words;
}

void GiveWayToAsIs(const std::string& why) {
  internal::WorkerHello hello;
  hello.add_lacks(v1::CAPABILITY_PASS_REPRODUCERS);
  hello.set_lack_reason(why);
  ForkForEachJob(std::move(hello)).Finish(EXIT_FAILURE);
}

std::vector<char*>& AwaitCommand(const Driver& driver) {
  abi::start_hooks = {};
  LoadToolchain(driver.registry);
  internal::WorkerHello hello =
      FindCapabilities(/*knows_dialects=*/driver.registry != nullptr || driver.translates);
  // mlir-translate registers most of its flags later, and half a table is worse than none.
  if (!driver.translates) AddValueFlags(hello);
  Child& child = AwaitJob(std::move(hello));
  // LLVM keeps pointers into the command line.
  return *new std::vector(CStrings(*new std::vector(PrepareCommand(child, driver.registry))));
}

void ForkWhenMainIsReady() {
  RedirectImports();
  abi::start_hooks = {
      .registered = LoadToolchain,
      .await_command = [](mlir::DialectRegistry* registry, std::span<const char* const> /*given*/)
          -> std::vector<char*>& { return AwaitCommand({.registry = registry}); },
      .ends_with_driver = true};
}

}  // namespace mlird
