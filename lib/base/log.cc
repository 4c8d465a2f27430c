#include "lib/base/log.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "lib/base/descriptor.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace mlird {
namespace {

constexpr uint64_t kMaxLogBytes = 16 * kMiB;

ABSL_CONST_INIT absl::Mutex log_mutex(absl::kConstInit);
const std::string* log_path = nullptr;

void OpenLog() {
  Descriptor file(open(log_path->c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!file.valid()) file.Reset(open("/dev/null", O_WRONLY | O_CLOEXEC));
  dup2(file.get(), STDERR_FILENO);
}

}  // namespace

void Log(absl::string_view message) {
  const std::string line =
      absl::StrCat(absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ ", absl::Now(), absl::UTCTimeZone()),
                   OneLine(message), "\n");
  const absl::MutexLock lock(&log_mutex);
  if (log_path != nullptr && FileSize(STDERR_FILENO) >= kMaxLogBytes) {
    rename(log_path->c_str(), (*log_path + ".old").c_str());
    OpenLog();
  }
  WriteAll(STDERR_FILENO, line).IgnoreError();
}

void LogToFile(absl::string_view path) {
  const absl::MutexLock lock(&log_mutex);
  log_path = new std::string(path);
  OpenLog();
}

}  // namespace mlird
