#include "server/scheduler/probes.h"

#include <fcntl.h>

#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/base/descriptor.h"
#include "lib/base/elf_file.h"
#include "lib/base/installation.h"
#include "lib/base/text.h"
#include "lib/job/named_paths.h"
#include "lib/wire/fields.h"
#include "lib/wire/zygote_protocol.h"

namespace mlird {
namespace {

namespace fs = std::filesystem;

constexpr char kSharedMlir[] = "libMLIR.so.";

}  // namespace

std::optional<Probes> FindProbes(const internal::WorkerHello& hello) {
  const auto loaded = std::ranges::find_if(hello.libraries(), [](const std::string& path) {
    return absl::StartsWith(BaseName(path), kSharedMlir);
  });
  if (loaded == hello.libraries().end()) return std::nullopt;
  std::error_code error;
  const fs::path mlir = fs::canonical(*loaded, error);
  const std::string prefix = mlir.parent_path().parent_path();

  Probes probes;
  probes.remedy = ValidUtf8(absl::StrCat("run mlird-build-probes ", ShellQuote(prefix),
                                         ", or link it with mlird::worker"));
  if (const absl::StatusOr<Home> home = Home::Find(); home.ok()) {
    probes.built = absl::StrCat(home->state_folder, "/probes", prefix, "/libmlird-probes.so");
  }
  const std::string own = absl::StrCat(LibraryFolder(), "/libmlird-probes-",
                                       BaseName(*loaded).substr(strlen(kSharedMlir)), ".so");
  const Descriptor built(open(probes.built.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (built.valid() && HasCurrentWorker(built.get()) == true &&
      fs::last_write_time(probes.built, error) >= fs::last_write_time(mlir, error)) {
    probes.library = probes.built;
  } else if (built.valid()) {
    probes.lack_reason =
        "its probes were built for an earlier libMLIR.so or another release of mlird; " +
        probes.remedy;
  } else if (fs::exists(own, error)) {
    probes.library = own;
  } else {
    probes.lack_reason =
        ValidUtf8("mlird has no probes for " + mlir.string()) + "; " + probes.remedy;
  }
  return probes;
}

std::optional<bool> HasCurrentWorker(int file) {
  const ElfFile elf(file);
  const std::optional<Elf64_Shdr> mark = elf.FindSection(MLIRD_WORKER_SECTION);
  if (!mark) return std::nullopt;
  return elf.Text(mark->sh_offset, sizeof kWorkerProtocol) == kWorkerProtocol;
}

}  // namespace mlird
