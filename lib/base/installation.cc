#include "lib/base/installation.h"

#include <pwd.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "lib/base/process.h"

namespace mlird {
namespace {

namespace fs = std::filesystem;

// The XDG specification has relative paths ignored.
std::string AbsoluteFromEnvironment(const char* name) {
  std::string value = GetEnvironment(name);
  return value.starts_with('/') ? value : "";
}

}  // namespace

const char* Version() { return MLIRD_VERSION; }

std::string ProgramFolder() {
  std::error_code error;
  return fs::read_symlink("/proc/self/exe", error).parent_path();
}

std::string LibraryFolder() { return fs::path(ProgramFolder()).parent_path() / "lib/mlird"; }

std::string BuildStamp(const std::string& folder) {
  std::string stamp;
  for (const char* program : {kServerProgram, kOptWorkerProgram, kTranslateWorkerProgram}) {
    struct stat info = {};
    stat(absl::StrCat(folder, "/", program).c_str(), &info);
    absl::StrAppend(&stamp, info.st_size, "-", info.st_mtim.tv_sec, ".", info.st_mtim.tv_nsec, " ");
  }
  return stamp;
}

absl::StatusOr<Home> Home::Find() {
  if (const std::string home = GetEnvironment("MLIRD_HOME"); !home.empty()) {
    std::error_code error;
    std::string folder = fs::absolute(home, error);
    while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
    return Home{.runtime_folder = folder, .state_folder = folder};
  }
  std::string state = AbsoluteFromEnvironment("XDG_STATE_HOME");
  if (state.empty()) {
    std::string user_home = AbsoluteFromEnvironment("HOME");
    if (user_home.empty()) {
      const passwd* user = getpwuid(geteuid());
      if (user == nullptr) {
        return absl::FailedPreconditionError("this user has no home folder; set MLIRD_HOME");
      }
      user_home = user->pw_dir;
    }
    state = user_home + "/.local/state";
  }
  // After `su`, the variable still names the first user's folder.
  const std::string runtime = AbsoluteFromEnvironment("XDG_RUNTIME_DIR");
  struct stat info = {};
  const bool is_ours = stat(runtime.c_str(), &info) == 0 && info.st_uid == geteuid();
  return Home{.runtime_folder = (is_ours ? runtime : state) + "/mlird",
              .state_folder = state + "/mlird"};
}

std::string Home::machine_socket() const {
  utsname machine = {};
  uname(&machine);
  return absl::StrCat(runtime_folder, "/server-",
                      absl::StrReplaceAll(machine.nodename, {{"/", "_"}}), ".sock");
}

}  // namespace mlird
