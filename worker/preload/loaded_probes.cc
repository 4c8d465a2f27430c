// The fork server that brings the whole worker into a program on libMLIR.so. It forks just before
// the program's main, which so gets the job's own arguments and environment, whatever it does with
// them.

#include <algorithm>
#include <cstdlib>

#include "lib/base/process.h"
#include "lib/job/plugins.h"
#include "llvm/Support/raw_ostream.h"
#include "worker/driver/plugins.h"
#include "worker/driver/serve.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/mlir_abi/start.h"
#include "worker/preload/fork_server.h"
#include "worker/runtime/fault_handlers.h"
#include "worker/runtime/imports.h"
#include "worker/runtime/zygote.h"

namespace mlird {
namespace {

using Words = std::vector<std::string>;

const Words* plugin_flags = nullptr;
bool is_opt = false;
bool has_returned = false;

// LLVM keeps pointers into the command line.
std::vector<char*>& Keep(Words words) {
  return *new std::vector(CStrings(*new Words(std::move(words))));
}

void RegisterPlugins(mlir::DialectRegistry* registry) {
  const Words* flags = std::exchange(plugin_flags, nullptr);
  if (flags == nullptr) return;
  if (llvm::Error error = LoadPlugins(*flags, registry)) {
    llvm::errs() << "error: " << llvm::toString(std::move(error)) << "\n";
    EndJob(*CurrentWatch().child, 1);
  }
}

// The main may have added or taken out words of its own.
std::vector<char*>& AmendCommand(mlir::DialectRegistry* registry,
                                 std::span<const char* const> given) {
  abi::start_hooks = {};
  RegisterPlugins(registry);
  Child& child = *CurrentWatch().child;
  const Words prepared = PrepareCommand(child, registry);
  Words words(given.begin(), given.end());
  if (const uint32_t index = child.request().pipeline_argument(); index != 0) {
    std::ranges::replace(words, child.request().argv(static_cast<int>(index)), prepared[index]);
    if (std::ranges::none_of(prepared, IsPluginFlag)) std::erase_if(words, IsPluginFlag);
  }
  return Keep(std::move(words));
}

// To call exit() is to return from the main, but not in a pass or after a fatal error.
void OnExit(int exit_code, void* /*argument*/) {
  Child& child = *CurrentWatch().child;
  if (current_step != 0 || child.flight_record().failure == Failure::kFatalError) return;
  // As a linked worker does, an mlir-opt spares itself the destructors of LLVM's options.
  if (is_opt) EndJob(child, exit_code);
  for (const auto& probe : CurrentWatch().probes) probe->DriverReturned(exit_code);
  has_returned = true;
}

}  // namespace

char** MlirdAwaitJob(int* argc) {
  const v1::Toolchain& toolchain = ReceiveToolchain();
  if (!abi::RunsOnSharedMlir()) {
    GiveWayToAsIs("it has its own copy of MLIR beside libMLIR.so; link it with mlird::worker");
  }
  LoadPluginsAhead(toolchain);
  RedirectImports();
  is_opt = abi::CallsStartSeams();
  plugin_flags = new Words(PluginFlags(toolchain));
  CurrentWatch().ends_by_exit = true;

  Child& child = AwaitJob(FindCapabilities(/*knows_dialects=*/is_opt));
  llvm::outs();  // So that it is destroyed after OnExit().
  on_exit(OnExit, nullptr);
  Words words(child.request().argv().begin(), child.request().argv().end());
  if (is_opt) {
    abi::start_hooks = {.registered = RegisterPlugins, .await_command = AmendCommand};
  } else {
    words = PrepareCommand(child, nullptr);
    words.insert(words.end(), plugin_flags->begin(), plugin_flags->end());
  }
  *argc = static_cast<int>(words.size());
  return Keep(std::move(words)).data();
}

void MlirdFinishJob(int exit_code) {
  if (has_returned) CurrentWatch().child->Finish(exit_code);
}

}  // namespace mlird
