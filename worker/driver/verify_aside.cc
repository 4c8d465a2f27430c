// Takes the verifier off a large job's critical path. The child forks, the copy verifies the IR as
// it was at that moment, and the child goes on to the next pass. It returns only when every copy
// has succeeded. Otherwise it dies with a check open, and the server runs the job again in the
// ordinary way, so that the user never sees anything of this run.

#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

#include <atomic>
#include <csignal>
#include <deque>

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Operation.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/mlir_abi/self_test.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

// The verifier takes about as long for this many ops as a fork and its page faults do.
constexpr size_t kMinOps = 2000;
// The exit code of a copy whose check has passed. No other process is likely to have it.
constexpr int kPassed = 86;

// Null where the job takes the ordinary way.
FlightRecord* record = nullptr;
// Only while this thread is in the verifier are the others sure to be idle, and to hold no lock.
constinit thread_local bool is_main_thread = false;

std::atomic_ref<uint32_t> OpenChecks() { return std::atomic_ref(record->open_checks); }

// Runs in a signal handler too. Ending with a check open makes the server run the job again, which
// is also the answer to a process that a pass has started. False if there is none to wait for.
bool ReapCopies(int options) {
  int status = 0;
  pid_t pid = 0;
  while ((pid = waitpid(-1, &status, options)) > 0) {
    if (!WIFEXITED(status) || WEXITSTATUS(status) != kPassed) {
      ++OpenChecks();
      _exit(EXIT_FAILURE);
    }
    --OpenChecks();
  }
  return pid == 0 || errno != ECHILD;
}

size_t CountOps(mlir::Operation* root, size_t enough) {
  size_t count = 0;
  root->walk<mlir::WalkOrder::PreOrder>([&](mlir::Operation* /*op*/) {
    return ++count < enough ? mlir::WalkResult::advance() : mlir::WalkResult::interrupt();
  });
  return count;
}

// Whether the ordinary verifier would keep more than `cores` busy, with a function on each.
bool VerifiesInParallel(mlir::Operation* op, size_t cores) {
  if (op->getContext()->getNumThreads() <= cores || op->getNumRegions() != 1) return false;
  auto children = op->getRegion(0).getOps();
  if (llvm::hasNItemsOrLess(children, cores)) return false;
  size_t total = 0;
  size_t largest = 0;
  size_t serial = 0;
  for (mlir::Operation& child : children) {
    const size_t count = CountOps(&child, SIZE_MAX);
    total += count;
    if (child.hasTrait<mlir::OpTrait::IsIsolatedFromAbove>()) {
      largest = std::max(largest, count);
    } else {
      serial += count;
    }
  }
  return total > cores * (largest + serial);
}

// The verifier of a named op of linalg stores the op's indexing maps in an attribute, which later
// passes and the generic printer see. So those ops are verified here as well. False if one is
// wrong.
bool VerifyOpsThatCache(mlir::Operation* root) {
  // Once they have been lowered, they seldom come back; and the copy notices if they do.
  static bool were_seen = false;
  static bool are_gone = false;
  const mlir::Dialect* linalg = root->getContext()->getLoadedDialect("linalg");
  if (linalg == nullptr || are_gone) return true;

  const mlir::ScopedDiagnosticHandler quiet(root->getContext(), [](mlir::Diagnostic& /*said*/) {});
  const mlir::OperationName generic("linalg.generic", root->getContext());
  bool are_there = false;
  const mlir::WalkResult result = root->walk<mlir::WalkOrder::PreOrder>([&](mlir::Operation* op) {
    if (op->getDialect() != linalg) return mlir::WalkResult::advance();
    are_there = true;
    if (op->getName() == generic || op->getNumRegions() == 0) return mlir::WalkResult::advance();
    return mlir::WalkResult(llvm::success(op->getName().verifyInvariants(op).succeeded() &&
                                          op->getName().verifyRegionInvariants(op).succeeded()));
  });
  are_gone = were_seen && !are_there && root->getParentOp() == nullptr;
  were_seen |= are_there;
  return !result.wasInterrupted();
}

// Tells whether a verifier has changed an op's attributes or properties, or loaded a dialect.
class Snapshot {
 public:
  explicit Snapshot(mlir::Operation* root) : context_(*root->getContext()) { Add(*root); }

  bool IsCurrent() const {
    return context_.getLoadedDialects().size() == dialects_ &&
           llvm::all_of(ops_,
                        [](const auto& entry) { return HashOf(*entry.first) == entry.second; });
  }

 private:
  static uint64_t HashOf(mlir::Operation& op) {
    return XXH3_64bits_withSeed(
        op.getPropertiesStorage().as<const void*>(), op.getPropertiesStorageSize(),
        reinterpret_cast<uintptr_t>(op.getRawDictionaryAttrs().getAsOpaquePointer()));
  }

  void Add(mlir::Operation& op) {
    ops_.emplace_back(&op, HashOf(op));
    for (mlir::Region& region : op.getRegions()) {
      for (mlir::Block& block : region) {
        for (mlir::Operation& inner : block) Add(inner);
      }
    }
  }

  mlir::MLIRContext& context_;
  const size_t dialects_ = context_.getLoadedDialects().size();
  // A second walk would miss the processor's cache at every op.
  std::deque<std::pair<mlir::Operation*, uint64_t>> ops_;
};

// Succeeds only if the verifier does, and leaves no trace that the job would have seen.
[[noreturn]] void VerifyInCopy(mlir::Operation* op,
                               llvm::function_ref<llvm::LogicalResult()> verify) {
  CurrentWatch().is_without_threads = true;
  const Descriptor printed = CurrentWatch().child->BecomeCopy();
  op->getContext()->getDiagEngine().registerHandler(
      [](mlir::Diagnostic& /*said*/) -> llvm::LogicalResult { _exit(EXIT_FAILURE); });
  const Snapshot& before = *new Snapshot(op);
  const uint64_t written = llvm::outs().tell();
  const bool passed = verify().succeeded() && before.IsCurrent() && FileSize(printed.get()) == 0 &&
                      llvm::outs().tell() == written;
  _exit(passed ? kPassed : EXIT_FAILURE);
}

bool VerifyAside(mlir::Operation* op, llvm::function_ref<llvm::LogicalResult()> verify) {
  if (!is_main_thread || CurrentWatch().is_without_threads) return false;
  const uint32_t allowed = std::atomic_ref(record->allowed_copies).load();
  if (OpenChecks() >= allowed || CountOps(op, kMinOps) < kMinOps ||
      VerifiesInParallel(op, allowed)) {
    return false;
  }
  ++OpenChecks();  // First, since the next step may crash on broken IR.
  const pid_t copy = VerifyOpsThatCache(op) ? fork() : -1;
  if (copy == 0) VerifyInCopy(op, verify);
  if (copy < 0) {
    --OpenChecks();
    return false;
  }
  ++record->verified_aside;
  return true;
}

class CopyWatcher : public Intervention {
 public:
  explicit CopyWatcher(Child& child) {
    record = &child.flight_record();
    is_main_thread = true;
    struct sigaction action = {};
    action.sa_handler = [](int /*number*/) {
      const int error = errno;
      ReapCopies(WNOHANG);
      errno = error;
    };
    action.sa_flags = SA_RESTART;
    sigaction(SIGCHLD, &action, nullptr);
  }

  bool TakesOverVerifying(mlir::Operation* op, bool /*recursively*/,
                          llvm::function_ref<llvm::LogicalResult()> verify) override {
    return VerifyAside(op, verify);
  }

  void DriverReturned(int /*exit_code*/) override {
    llvm::outs().flush();
    // From here on, no handler on another thread takes a copy's status away.
    signal(SIGCHLD, SIG_DFL);
    while (ReapCopies(0)) continue;
    if (OpenChecks() != 0) _exit(EXIT_FAILURE);
  }
};

}  // namespace

std::unique_ptr<Intervention> CreateVerifierCopies(Child& child) {
  // Without that seam, a copy would wait for threads that it does not have.
  if (!child.request().verify_aside() || !abi::IsProven("HasThreads")) return nullptr;
  return std::make_unique<CopyWatcher>(child);
}

}  // namespace mlird
