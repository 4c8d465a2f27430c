#include "worker/runtime/fault_handlers.h"

#include <sys/auxv.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <ctime>

#include "lib/wire/zygote_protocol.h"
#include "worker/runtime/heap.h"
#include "worker/runtime/loaded_object.h"

namespace mlird {

constinit thread_local StepId current_step = 0;

namespace {

constexpr int kFaultSignals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT};
// A fault this near to the stack pointer means that the stack has run out.
constexpr uintptr_t kOverflowReach = 64 << 10;
// Half of the time that the watchdog allows.
constexpr int kLastWordsMilliseconds = 100;

FlightRecord* record = nullptr;
void (*clean_up)() = nullptr;

std::atomic<pid_t> threads[1024];
std::atomic<pid_t> failing_thread = 0;
std::atomic<int> recorded_signal = 0;
std::atomic<void (*)(int)> next_handler = nullptr;
std::atomic<uint32_t> libraries_taken = 0;
std::atomic<uint32_t> stacks_taken = 0;
std::atomic<uint32_t> stacks_done = 0;

// Set while this thread walks its stack, which can fault where the stack is broken.
constinit thread_local sigjmp_buf* unwinding = nullptr;

[[noreturn]] void Park() {
  for (;;) pause();
}

[[noreturn]] void DieOf(int number) {
  clean_up();
  signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  raise(number);
  _exit(128 + number);
}

void NoteLibraryOf(uint64_t address) {
  const auto [path, start, end, load_bias] = LoadedObjectAt(address);
  if (path.empty()) return;
  for (const RecordedLibrary& library : record->libraries) {
    if (library.start == start) return;
  }
  const uint32_t index = libraries_taken++;
  if (index >= std::size(record->libraries)) return;
  RecordedLibrary& library = record->libraries[index];
  library.start = start;
  library.end = end;
  library.load_bias = load_bias;
  library.name.Set(path.substr(path.rfind('/') + 1));
}

struct Walk {
  RecordedStack& stack;
  // True until the frame that the signal interrupted.
  bool in_handler;
};

_Unwind_Reason_Code AddFrame(_Unwind_Context* context, void* argument) {
  // Far more than a stack of 8 MiB can hold. A broken one can lead in a circle.
  constexpr uint32_t kMaxDepth = 2'000'000;
  Walk& walk = *static_cast<Walk*>(argument);
  int interrupted = 0;
  const uint64_t address = _Unwind_GetIPInfo(context, &interrupted);
  if (interrupted != 0) walk.in_handler = false;
  if (walk.in_handler || address == 0) return _URC_NO_REASON;
  walk.stack.addresses[RecordedStack::IndexOf(walk.stack.depth)] = address - (interrupted ? 0 : 1);
  return ++walk.stack.depth < kMaxDepth ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void RecordStack(RecordedStack& stack, bool in_handler) {
  stack.step = current_step;
  stack.depth = 0;
  Walk walk = {stack, in_handler};
  sigjmp_buf way_out;
  if (sigsetjmp(way_out, 1) == 0) {
    unwinding = &way_out;
    _Unwind_Backtrace(AddFrame, &walk);
  }
  unwinding = nullptr;
  for (size_t i = 0; i < std::min<size_t>(stack.depth, std::size(stack.addresses)); ++i) {
    NoteLibraryOf(stack.addresses[i]);
  }
}

// False if this thread's failure is recorded already, as when a fatal error goes on to abort().
bool BeginFailure(Failure failure) {
  pid_t first = 0;
  if (!failing_thread.compare_exchange_strong(first, gettid()) && first != gettid()) Park();
  if (record->failure != Failure::kNone && record->failure != Failure::kError) return false;
  record->failure = failure;
  return true;
}

// Returns the stack pointer. After a call to a wild address there is no code to unwind from, so it
// also makes `registers` look as they did in that call.
uintptr_t PrepareToUnwind(mcontext_t& registers, uintptr_t fault) {
#if defined(__x86_64__)
  greg_t& counter = registers.gregs[REG_RIP];
  greg_t& top = registers.gregs[REG_RSP];
  if (static_cast<uintptr_t>(counter) == fault) {
    counter = *reinterpret_cast<greg_t*>(top) - 1;  // NOLINT(performance-no-int-to-ptr)
    top += sizeof(greg_t);
  }
  return top;
#elif defined(__aarch64__)
  if (registers.pc == fault) registers.pc = registers.regs[30] - 4;
  return registers.sp;
#else
#error "The fault handlers know the registers of x86-64 and AArch64 only."
#endif
}

void OnFault(int number, siginfo_t* info, void* context) {
  if (unwinding != nullptr) siglongjmp(*unwinding, 1);
  const bool is_sent = info->si_code <= 0 && info->si_pid != getpid();
  if (BeginFailure(is_sent ? Failure::kSentSignal : Failure::kSignal)) {
    // Only a fault that the kernel sent has an address.
    if ((number == SIGSEGV || number == SIGBUS) && info->si_code > 0 &&
        info->si_code != SI_KERNEL) {
      const auto fault = reinterpret_cast<uintptr_t>(info->si_addr);
      const uintptr_t top = PrepareToUnwind(static_cast<ucontext_t*>(context)->uc_mcontext, fault);
      if (fault + kOverflowReach - top < 2 * kOverflowReach) {
        record->failure = Failure::kStackOverflow;
      }
      if (IsInFreedBlock(fault)) record->failure = Failure::kFreedMemory;
    }
    RecordStack(record->stacks[0], /*in_handler=*/true);
  }
  recorded_signal = number;
  if (const auto handler = next_handler.exchange(nullptr)) {
    failing_thread = 0;
    handler(number);
  }
  DieOf(number);
}

// The thread that gets the signal passes it to the others. The server picks the busy one.
void OnLastWords(int number, siginfo_t* /*info*/, void* /*context*/) {
  const uint32_t index = ++stacks_taken;
  uint32_t others = 0;
  if (index == 1) {
    for (const std::atomic<pid_t>& thread : threads) {
      const pid_t id = thread;
      if (id != 0 && id != gettid() && tgkill(getpid(), id, number) == 0) ++others;
    }
  }
  if (index < FlightRecord::kMaxStacks) RecordStack(record->stacks[index], /*in_handler=*/true);
  if (index != 1) {
    ++stacks_done;
    Park();
  }
  for (int waited = 0; stacks_done < others && waited < kLastWordsMilliseconds; ++waited) {
    const timespec millisecond = {.tv_nsec = 1'000'000};
    nanosleep(&millisecond, nullptr);
  }
  DieOf(SIGKILL);
}

}  // namespace

void WatchForFaults(FlightRecord& flight_record, void (*clean_up_function)()) {
  record = &flight_record;
  clean_up = clean_up_function;
  record->load_bias = LoadedObjectAt(getauxval(AT_ENTRY)).load_bias;

  static char handler_stack[WatchedThread::kStackBytes];
  [[clang::no_destroy]] static const WatchedThread main_thread(handler_stack);
  struct sigaction action = {};
  action.sa_sigaction = OnLastWords;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(kLastWordsSignal, &action, nullptr);
  ReinstallFaultHandlers(/*hand_on=*/false);
}

void ReinstallFaultHandlers(bool hand_on) {
  struct sigaction action = {};
  action.sa_sigaction = OnFault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (const int number : kFaultSignals) {
    struct sigaction replaced = {};
    sigaction(number, &action, &replaced);
    if (hand_on && (replaced.sa_flags & SA_SIGINFO) == 0) next_handler = replaced.sa_handler;
  }
}

bool IsFaultSignal(int number) { return std::ranges::count(kFaultSignals, number) > 0; }

WatchedThread::WatchedThread(std::span<char, kStackBytes> handler_stack) {
  const stack_t stack = {.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
  sigaltstack(&stack, nullptr);
  for (const pid_t id = gettid(); index_ < std::size(threads); ++index_) {
    if (pid_t vacant = 0; threads[index_].compare_exchange_strong(vacant, id)) break;
  }
}

WatchedThread::~WatchedThread() {
  if (index_ < std::size(threads)) threads[index_] = 0;
  const stack_t none = {.ss_flags = SS_DISABLE};
  sigaltstack(&none, nullptr);
}

void RecordFailure(Failure failure, std::initializer_list<std::string_view> message) {
  if (record == nullptr || !BeginFailure(failure)) return;
  auto& text = record->message;
  text.size = 0;
  for (const std::string_view piece : message) {
    text.size += piece.copy(text.bytes + text.size, sizeof text.bytes - text.size);
  }
  RecordStack(record->stacks[0], /*in_handler=*/false);
}

void RecordError() {
  if (record == nullptr) return;
  Failure none = Failure::kNone;
  if (std::atomic_ref(record->failure).compare_exchange_strong(none, Failure::kError)) {
    record->stacks[0].step = current_step;
  }
}

void DieOfRecordedFailure(int exit_code) {
  if (recorded_signal != 0) DieOf(recorded_signal);
  _exit(exit_code);
}

}  // namespace mlird
