#include "test/support/programs.h"

#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "lib/base/files.h"
#include "lib/base/installation.h"
#include "lib/base/process.h"
#include "lib/base/units.h"

namespace mlird::testing {

namespace fs = std::filesystem;

void Die(const std::string& why) {
  std::cerr << "cannot go on: " << why << "\n";
  abort();
}

std::string BuiltProgram(const std::string& name) {
  return fs::path(ProgramFolder()).parent_path() / "bin" / name;
}
std::string StockProgram(const std::string& name) { return MLIRD_LLVM_BIN "/" + name; }
std::string TestWorkerProgram() { return ProgramFolder() + "/mlird-test-worker"; }
std::string SourcePath(const std::string& path) { return MLIRD_SOURCE_FOLDER "/" + path; }
std::string SharedFolder() { return GetEnvironment("MLIRD_SHARED"); }

std::string Contents(const std::string& path) { return Must(ReadFile(path)); }
bool Exists(const std::string& path) { return fs::exists(fs::symlink_status(path)); }

bool Eventually(const std::function<bool()>& condition) {
  const absl::Time end = absl::Now() + absl::Minutes(1);
  while (!condition()) {
    if (absl::Now() > end) return false;
    absl::SleepFor(absl::Milliseconds(5));
  }
  return true;
}

TempFolder::TempFolder() : path_(fs::temp_directory_path() / "mlird-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) Die("cannot create " + path_);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TempFolder::Write(const std::string& name, const std::string& contents) const {
  std::string path = *this / name;
  fs::create_directories(fs::path(path).parent_path());
  const absl::Status status = WriteFileAtomically(path, contents);
  if (!status.ok()) Die(status.ToString());
  return path;
}

std::ostream& operator<<(std::ostream& stream, const Finished& finished) {
  return stream << "status " << finished.status << "\n-- output:\n"
                << finished.output.substr(0, 4000) << "\n-- error:\n"
                << finished.error.substr(0, 4000);
}

Process::Process(const RunSpec& spec)
    : output_(Must(CreateMemoryFile())), error_(Must(CreateMemoryFile())) {
  std::vector<std::string> environment = CurrentEnvironment();
  std::erase_if(environment, [](const std::string& entry) { return entry.starts_with("MLIRD_"); });
  for (const std::string& setting : spec.environment) {
    const std::string name = setting.substr(0, setting.find('=') + 1);
    std::erase_if(environment, [&](const std::string& entry) { return entry.starts_with(name); });
    environment.push_back(setting);
  }
  const Descriptor input = Must(CreateMemoryFile(spec.input));
  pid_ = Must(Spawn({.argv = spec.argv,
                     .environment = environment,
                     .descriptors = {input.get(), output_.get(), error_.get()},
                     .working_directory = spec.folder}));
}

Process::~Process() {
  if (reaped_) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Process::HasExited() const {
  siginfo_t info = {};
  return reaped_ ||
         (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0);
}

std::string Process::ErrorSoFar() const { return Must(ReadFromStart(error_.get())); }

Finished Process::Wait() {
  int status = 0;
  rusage usage = {};
  if (wait4(pid_, &status, 0, &usage) != pid_) Die("cannot wait for a process");
  reaped_ = true;
  return {.status = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status),
          .output = Must(ReadFromStart(output_.get())),
          .error = ErrorSoFar(),
          .peak_memory_bytes = usage.ru_maxrss * kKiB,
          .cpu_time = absl::DurationFromTimeval(usage.ru_utime) +
                      absl::DurationFromTimeval(usage.ru_stime)};
}

Finished RunProgram(const RunSpec& spec) { return Process(spec).Wait(); }

std::vector<pid_t> ChildrenOf(pid_t pid) {
  std::vector<pid_t> children;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
    pid_t other = 0;
    if (absl::SimpleAtoi(entry.path().filename().string(), &other) &&
        std::cmp_equal(ProcField(ProcFile(other, "status"), "PPid:"), pid)) {
      children.push_back(other);
    }
  }
  return children;
}

int CountDescriptors(pid_t pid) {
  return static_cast<int>(
      std::distance(fs::directory_iterator(absl::StrCat("/proc/", pid, "/fd")), {}));
}

uint64_t ProportionalSetBytes(pid_t pid) {
  return ProcField(ProcFile(pid, "smaps_rollup"), "Pss:") * kKiB;
}

uint64_t ProcField(const std::string& text, const std::string& field) {
  const size_t start = text.find("\n" + field);
  return start == std::string::npos ? 0 : strtoull(&text[start + 1 + field.size()], nullptr, 10);
}

std::string ProcFile(pid_t pid, const std::string& name) {
  return ReadFile(absl::StrCat("/proc/", pid, "/", name)).value_or("");
}

int FreePort() {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(probe.get(), generic, size) != 0 || getsockname(probe.get(), generic, &size) != 0) {
    Die("cannot find a free port");
  }
  return ntohs(address.sin_port);
}

}  // namespace mlird::testing
