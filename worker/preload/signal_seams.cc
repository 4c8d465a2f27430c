#include "worker/preload/signal_seams.h"

#include <atomic>
#include <csignal>

#include "lib/base/seam.h"
#include "worker/runtime/fault_handlers.h"

namespace mlird {

using SignalAction = struct sigaction;

int RealSigaction(int number, const SignalAction* action, SignalAction* old)
    MLIRD_REAL("sigaction");
int WrapSigaction(int number, const SignalAction* action, SignalAction* old)
    MLIRD_WRAP("sigaction");

namespace {

bool is_watching = false;
std::atomic<bool> is_cleaning_up = false;
constinit thread_local bool is_reinstalling = false;

// LLVM's handler of SIGTERM removes the output files that were being written, as that of a fault
// would, and prints no stack. It then raises the signal again, which is ignored by then.
void RemoveOutputFiles() {
  if (is_cleaning_up.exchange(true)) return;
  SignalAction ignore = {};
  ignore.sa_handler = SIG_IGN;
  SignalAction program = {};
  RealSigaction(SIGTERM, &ignore, &program);
  if (program.sa_handler != SIG_DFL && program.sa_handler != SIG_IGN) {
    siginfo_t info = {.si_signo = SIGTERM};
    program.sa_sigaction(SIGTERM, &info, nullptr);
  }
  is_watching = false;
  is_cleaning_up = false;
}

}  // namespace

void WatchForFaultsBeforeProgram(FlightRecord& record) {
  WatchForFaults(record, RemoveOutputFiles);
  is_watching = true;
}

int WrapSigaction(int number, const SignalAction* action, SignalAction* old) {
  if (is_cleaning_up) return 0;
  const int result = RealSigaction(number, action, old);
  if (!is_watching || is_reinstalling || action == nullptr || !IsFaultSignal(number)) return result;
  // LLVM's handler that only prints a stack runs once. That of its crash recovery turns the crash
  // into an error, and so has to run.
  const bool recovers = (action->sa_flags & SA_RESETHAND) == 0 && action->sa_handler != SIG_DFL &&
                        action->sa_handler != SIG_IGN;
  is_reinstalling = true;
  ReinstallFaultHandlers(/*hand_on=*/recovers);
  is_reinstalling = false;
  return result;
}

}  // namespace mlird
