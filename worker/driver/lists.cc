#include "worker/driver/task.h"

#include <vector>

#include "llvm/Support/raw_ostream.h"
#include "worker/driver/plugins.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

std::vector<TaskRegistration::Function>& Tasks() {
  static auto& tasks = *new std::vector<TaskRegistration::Function>;
  return tasks;
}

}  // namespace

TaskRegistration::TaskRegistration(Function run) { Tasks().push_back(run); }

int RunTask(Child& child, const Driver& driver) {
  child.flight_record().at_work = 1;
  const auto& argv = child.request().argv();
  if (llvm::Error error = LoadPlugins({argv.begin(), argv.end()}, driver.registry)) {
    llvm::errs() << "error: " << llvm::toString(std::move(error)) << "\n";
    return 1;
  }
  for (const TaskRegistration::Function run : Tasks()) {
    if (const std::optional<int> exit_code = run(child, driver)) return *exit_code;
  }
  llvm::errs() << "error: this worker cannot do " << child.request().task().type_url() << "\n";
  return 1;
}

}  // namespace mlird
