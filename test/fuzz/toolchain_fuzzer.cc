// The files of a toolchain: its entry in toolchains.json, and its program.

#include <google/protobuf/stubs/logging.h>

#include "absl/strings/str_cat.h"
#include "lib/base/descriptor.h"
#include "lib/base/elf_file.h"
#include "server/cache/code_identity.h"
#include "server/scheduler/toolchain_file.h"
#include "test/fuzz/fuzz.h"

void mlird::testing::Fuzz(const std::string& input) {
  const google::protobuf::LogSilencer silencer;
  const Descriptor json = *CreateMemoryFile();
  Require(WriteAll(json.get(), R"({"toolchains": [{"name": ")" + input + "}]}").ok());
  ReadToolchainFile(absl::StrCat("/proc/self/fd/", json.get())).IgnoreError();

  const Descriptor program = *CreateMemoryFile();
  Require(WriteAll(program.get(), ELFMAG "\2\1\1" + input).ok());
  ElfFile(program.get()).FindSection(".dynamic");
  Require(CodeIdentity({program.get()}).ok());
}
