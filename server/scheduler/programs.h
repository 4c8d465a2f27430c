#ifndef MLIRD_SERVER_SCHEDULER_PROGRAMS_H_
#define MLIRD_SERVER_SCHEDULER_PROGRAMS_H_

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "server/scheduler/supervisor.h"

namespace mlird {

// Compilers that go by their path and were never added. Each is a toolchain of that name for as
// long as it is among the last ones used. Thread-safe. Runs in the server.
class ProgramsByPath {
 public:
  // Without `library_path`, it keeps the one that it had.
  std::shared_ptr<Supervisor> Get(const std::string& path,
                                  const std::optional<std::string>& library_path)
      ABSL_LOCKS_EXCLUDED(mutex_);
  std::vector<std::shared_ptr<Supervisor>> All() const ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  mutable absl::Mutex mutex_;
  // The last used first.
  std::list<std::shared_ptr<Supervisor>> programs_ ABSL_GUARDED_BY(mutex_);
};

// The mlir-translate or mlir-runner that was built or installed with `program`. Empty if there is
// none.
std::string ToolBeside(Tool tool, const std::string& program);

// The *-opt that has the passes of `program`, where that is a compiler of another kind. Empty if
// there is none.
std::string OptBeside(const std::string& program);

// False for a compiler that is surely of another kind, such as tco or a *-translate.
bool IsOptTool(const std::string& path);

// Whether a command that starts with `path` means that very program: an *-opt or *-translate other
// than the stock ones, or anything on libMLIR.so. Any other program has to be asked for.
bool IsAnotherCompiler(const std::string& path);

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_PROGRAMS_H_
