#include "client/drop_in/lit_link.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/base/descriptor.h"
#include "lib/base/text.h"

namespace mlird {

std::optional<LitLink> LitLink::OfThisProcess() {
  // Unlike argv[0], this has the folder also where the link was found on the PATH.
  const auto* started =
      reinterpret_cast<const char*>(getauxval(AT_EXECFN));  // NOLINT(*-int-to-ptr)
  if (started == nullptr || !absl::StrContains(started, "/mlird-lit-")) return std::nullopt;
  const std::filesystem::path path = started;
  LitLink link;
  link.folder_ = path.parent_path();
  link.name_ = path.filename();
  std::error_code error;
  link.program_ = std::filesystem::read_symlink(link.folder_ + "/." + link.name_, error);
  return link;
}

void LitLink::Settle(const absl::Status& served, char** argv) const {
  // After any other error, the program may have run.
  const bool runs_directly =
      !program_.empty() && (absl::IsFailedPrecondition(served) || absl::IsPermissionDenied(served));
  if (!served.ok() && !runs_directly) return;
  const Descriptor tally(open((folder_ + "/.tally").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  // One write, so that the lines of several calls do not mix.
  WriteAll(tally.get(), absl::StrCat(name_, "\t", OneLine(served.message(), 500), "\n"))
      .IgnoreError();
  if (!runs_directly) return;
  std::string program = program_;
  argv[0] = program.data();
  execv(argv[0], argv);
}

}  // namespace mlird
