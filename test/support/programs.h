// Files and processes for tests and benchmarks. Where these cannot do their work, they abort.

#ifndef MLIRD_TEST_SUPPORT_PROGRAMS_H_
#define MLIRD_TEST_SUPPORT_PROGRAMS_H_

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "lib/base/descriptor.h"

namespace mlird::testing {

// A sanitizer holds on to freed memory, so a test of a program's size means nothing under one.
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
inline constexpr bool kIsSanitized = true;
#else
inline constexpr bool kIsSanitized = false;
#endif

[[noreturn]] void Die(const std::string& why);

template <typename T>
T Must(absl::StatusOr<T> value) {
  if (!value.ok()) Die(value.status().ToString());
  return *std::move(value);
}

// Such as "mlird-opt", in the build's bin/.
std::string BuiltProgram(const std::string& name);
// Such as "mlir-opt", from LLVM's bin/.
std::string StockProgram(const std::string& name);
// The worker with the passes in test/worker/. Run by hand, it is an mlir-opt that has them.
std::string TestWorkerProgram();
// A path from the top of the project.
std::string SourcePath(const std::string& path);
// The folder with corpus/ and failures/ that MLIRD_SHARED names, or empty. Without it, a test that
// needs them skips itself.
std::string SharedFolder();

std::string Contents(const std::string& path);
bool Exists(const std::string& path);

// Polls until `condition` holds, and returns false if it does not within a minute.
bool Eventually(const std::function<bool()>& condition);

// A new folder, removed with all that is in it.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  ~TempFolder();

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  // Makes the folders on the way, and returns the file's path.
  std::string Write(const std::string& name, const std::string& contents) const;

 private:
  std::string path_;
};

struct RunSpec {
  std::vector<std::string> argv;
  std::string input;
  // Empty: this process's.
  std::string folder;
  // NAME=VALUE, on top of this process's environment without its MLIRD_ variables.
  std::vector<std::string> environment;
};

struct Finished {
  // The exit code, or minus the signal.
  int status = 0;
  std::string output;
  std::string error;
  uint64_t peak_memory_bytes = 0;
  absl::Duration cpu_time;

  bool operator==(const Finished& other) const {
    return status == other.status && output == other.output && error == other.error;
  }
};

std::ostream& operator<<(std::ostream& stream, const Finished& finished);

// A program that runs in the background, and is killed with this object.
class Process {
 public:
  explicit Process(const RunSpec& spec);
  Process(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  bool HasExited() const;
  std::string ErrorSoFar() const;
  Finished Wait();

 private:
  Descriptor output_;
  Descriptor error_;
  pid_t pid_ = 0;
  bool reaped_ = false;
};

Finished RunProgram(const RunSpec& spec);

// The processes whose parent is `pid`, zombies too.
std::vector<pid_t> ChildrenOf(pid_t pid);
int CountDescriptors(pid_t pid);
uint64_t ProportionalSetBytes(pid_t pid);
// The number after `field` in the text of a file of /proc, or zero.
uint64_t ProcField(const std::string& text, const std::string& field);
// Empty for a process that is gone.
std::string ProcFile(pid_t pid, const std::string& name);

// A port of loopback that was free a moment ago, for a program that cannot choose its own.
int FreePort();

}  // namespace mlird::testing

#endif  // MLIRD_TEST_SUPPORT_PROGRAMS_H_
