#include "lib/base/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "lib/base/descriptor.h"

namespace mlird {

absl::StatusOr<pid_t> Spawn(const SpawnOptions& options) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  };

  // Copies above the targets, so that placing one descriptor cannot overwrite another.
  const int count = static_cast<int>(options.descriptors.size());
  std::vector<Descriptor> copies;
  for (int i = 0; i < count; ++i) {
    if (options.descriptors[i] < 0) {
      posix_spawn_file_actions_addopen(&actions, i, "/dev/null", O_RDWR, 0);
    } else {
      copies.emplace_back(fcntl(options.descriptors[i], F_DUPFD_CLOEXEC, count));
      if (!copies.back().valid()) return absl::ErrnoToStatus(errno, "cannot copy a descriptor");
      posix_spawn_file_actions_adddup2(&actions, copies.back().get(), i);
    }
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, count);
  if (!options.working_directory.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, options.working_directory.c_str());
  }

  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                            (options.new_session ? POSIX_SPAWN_SETSID : 0));

  const std::vector<std::string> environment = options.environment.value_or(CurrentEnvironment());
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, options.argv[0].c_str(), &actions, &attributes,
                                 CStrings(options.argv).data(), CStrings(environment).data());
  if (error != 0) return absl::ErrnoToStatus(error, absl::StrCat("cannot run ", options.argv[0]));
  return pid;
}

std::vector<std::string> CurrentEnvironment() {
  std::vector<std::string> environment;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    environment.emplace_back(*entry);
  }
  return environment;
}

std::string GetEnvironment(const char* name) {
  const char* value = getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<char*> CStrings(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::string SignalName(int signal) {
  const char* name = sigabbrev_np(signal);
  return name == nullptr ? absl::StrCat("signal ", signal) : absl::StrCat("SIG", name);
}

}  // namespace mlird
