#include "worker/preload/fork_server.h"

#include <dlfcn.h>

#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "lib/base/process.h"
#include "worker/preload/dump_seams.h"
#include "worker/preload/input_seams.h"
#include "worker/preload/signal_seams.h"
#include "worker/runtime/plain_pipeline.h"
#include "worker/runtime/zygote.h"

namespace mlird {
namespace {

Child* child = nullptr;

std::string LlvmVersion() {
  using GetVersion = void (*)(unsigned* major, unsigned* minor, unsigned* patch);
  const auto get = reinterpret_cast<GetVersion>(dlsym(dlopen(nullptr, RTLD_NOW), "LLVMGetVersion"));
  if (get == nullptr) return "";
  unsigned version[3] = {};
  get(&version[0], &version[1], &version[2]);
  return absl::StrCat(version[0], ".", version[1], ".", version[2]);
}

}  // namespace

char** MlirdAwaitJob(int* argc) {
  LoadPluginsAhead(ReceiveToolchain());

  internal::WorkerHello hello;
  hello.set_mlir_version(LlvmVersion());
  for (int capability = v1::CAPABILITY_DIAGNOSTICS; capability <= v1::Capability_MAX;
       ++capability) {
    hello.add_lacks(static_cast<v1::Capability>(capability));
  }
  hello.set_lack_reason(
      "it is not on libMLIR.so, so no probes can be loaded into it; link it with mlird::worker");
  child = &ForkForEachJob(std::move(hello));
  WatchForFaultsBeforeProgram(child->flight_record());
  child->RecordFolder();
  if (child->request().has_open()) CopyStandardInput(*child);

  // LLVM keeps pointers into the command line.
  auto& words = *new std::vector(child->request().argv().begin(), child->request().argv().end());
  if (!SpellPipelineForStock(*child, words)) child->Finish(EXIT_FAILURE);
  ListenForDumps(*child, words);
  *argc = static_cast<int>(words.size());
  return (new std::vector(CStrings(words)))->data();
}

void MlirdFinishJob(int exit_code) {
  if (child == nullptr) return;
  FinishListening();
  child->Finish(exit_code);
}

}  // namespace mlird
