#ifndef MLIRD_SERVER_SCHEDULER_LOADED_CODE_H_
#define MLIRD_SERVER_SCHEDULER_LOADED_CODE_H_

#include <sys/types.h>

#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "lib/base/descriptor.h"

namespace mlird {

// Whether a file's name, without its folder, is that of the C library or the like. An update
// of one does not restart a worker.
bool IsSystemLibrary(absl::string_view name);

// The program and libraries of a worker. They are held open, so they stay what the worker runs when
// a build replaces them. Thread-safe but for Watch(). Runs in the server.
class LoadedCode {
 public:
  // `program` may be a link, such as /proc/PID/exe.
  LoadedCode(const std::string& program, const std::vector<std::string>& libraries);

  // From now on, a change to what `path` names makes the code outdated. So does one since
  // `loaded_after`, for then nobody knows which file was loaded.
  void Watch(const std::string& path, absl::Time loaded_after);
  bool IsOutdated() const;

  // Names are without their folder.
  const std::string& program_name() const { return files_.front().name; }
  // A descriptor that this owns, or -1.
  int Find(absl::string_view name) const;
  // The system's libraries too: libm decides the last bit of a folded sine.
  std::vector<int> Files() const;

 private:
  struct File {
    std::string name;
    Descriptor descriptor;
  };
  using Stamp = std::tuple<dev_t, ino_t, off_t, absl::Time>;

  static Stamp StampOf(const std::string& path);

  std::vector<File> files_;
  std::vector<std::pair<std::string, Stamp>> watched_;
  bool changed_while_loading_ = false;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_LOADED_CODE_H_
