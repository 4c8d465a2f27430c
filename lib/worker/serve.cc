#include "lib/worker/serve.h"

#include <sys/prctl.h>

#include "lib/base/process.h"
#include "lib/probe/probe.h"
#include "lib/worker/memory.h"
#include "lib/worker/pipeline/guard.h"
#include "lib/worker/task.h"
#include "lib/zygote/zygote.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/raw_ostream.h"

namespace mlird {
namespace {

int RunCommand(const Child& child, const Driver& driver) {
  // LLVM keeps pointers into the command line.
  auto& words = *new std::vector(child.request().argv().begin(), child.request().argv().end());
  if (const std::optional<int> exit_code = check::GuardPipeline(driver, words)) return *exit_code;
  auto& argv = *new std::vector(CStrings(words));
  return driver.run(static_cast<int>(words.size()), argv.data()).failed() ? 1 : 0;
}

}  // namespace

void ServeJobs(const Driver& driver) {
  PrepareMemoryForForking();
  Child& child = ForkForEachJob(LLVM_VERSION_STRING);

  prctl(PR_SET_NAME, driver.name);  // --log-actions-to prints it.
  StartWatch(child);
  EndJob(child, child.request().has_task() ? RunTask(child, driver) : RunCommand(child, driver));
}

void EndJob(Child& child, int exit_code) {
  for (const auto& probe : CurrentWatch().probes) probe->DriverReturned(exit_code);
  llvm::outs().flush();
  if (llvm::outs().has_error()) {  // As its destructor, which a child does not reach, would do.
    llvm::reportFatalUsageError("IO failure on output stream: " +
                                llvm::Twine(llvm::outs().error().message()));
  }
  child.Finish(exit_code);
}

}  // namespace mlird
