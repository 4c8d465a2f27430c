// fault{kind=K only=SYMBOL}: fails in the way K, on every op or only on the one with that name.

#include <sys/sysinfo.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "mlir/IR/Builders.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/IR/Threading.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

// What assert() calls in a build that has assertions.
extern "C" [[noreturn]] void __assert_fail(  // NOLINT(bugprone-reserved-identifier)
    const char* condition, const char* file, unsigned line, const char* function) noexcept;

namespace mlird::testing {
namespace {

[[gnu::noinline]] int Recurse(int depth) {
  volatile char frame[256] = {};
  return depth < 0 ? 0 : Recurse(depth + 1) + frame[0];
}

[[gnu::noinline]] void WriteToNull() { *static_cast<volatile int*>(nullptr) = 0; }

struct FaultyPattern : mlir::RewritePattern {
  explicit FaultyPattern(mlir::MLIRContext* context)
      : RewritePattern(MatchAnyOpTypeTag(), 1, context) {}

  llvm::LogicalResult matchAndRewrite(mlir::Operation* /*op*/,
                                      mlir::PatternRewriter& /*rewriter*/) const override {
    WriteToNull();
    return llvm::failure();
  }
};

// The kinds that end in a signal, or in one of LLVM's ways to give up.
void Die(const std::string& kind, mlir::Operation* op) {
  if (kind == "bus") raise(SIGBUS);
  if (kind == "fpe") raise(SIGFPE);
  if (kind == "trap") raise(SIGTRAP);
  if (kind == "kill") raise(SIGKILL);
  if (kind == "illegal") raise(SIGILL);
  if (void (*volatile nothing)() = nullptr; kind == "null-call") nothing();
  if (kind == "fatal") llvm::report_fatal_error("gave up on " + op->getName().getStringRef());
  if (kind == "fatal-exit") llvm::reportFatalUsageError("gave up quietly");
  if (kind == "assert") __assert_fail("1 == 2", __FILE__, __LINE__, __func__);
  if (kind == "allocation") *static_cast<volatile char*>(operator new(size_t{1} << 60)) = 1;
  // It cannot be replayed, since only an open job has an environment.
  if (kind == "environment" && getenv("FAULT") != nullptr) WriteToNull();
  if (kind == "pool") mlir::parallelFor(op->getContext(), 0, 8, [](size_t) { WriteToNull(); });
  if (kind == "pattern") {
    mlir::RewritePatternSet patterns(op->getContext());
    patterns.add<FaultyPattern>(op->getContext());
    mlir::walkAndApplyPatterns(op, std::move(patterns));
  }
}

// The kinds that an ordinary run can survive. Each leaves what it saw in an attribute.
void Misuse(const std::string& kind, mlir::Operation* op) {
  const auto note = [&](int64_t seen) {
    op->setAttr("fault.seen", mlir::Builder(op->getContext()).getI64IntegerAttr(seen));
  };
  // Through these, the C++ compiler does not see the faults.
  void* (*volatile allocate)(size_t) = malloc;
  void (*volatile release)(void*) = free;
  if (kind == "read-freed" || kind == "ignore-freed") {
    auto* block = static_cast<volatile int64_t*>(allocate(64));
    block[0] = 7;
    release(const_cast<int64_t*>(block));
    const bool is_kept = block[0] == 7;
    if (kind == "read-freed") note(is_kept ? 1 : 0);
  } else if (kind == "free-twice") {
    void* block = allocate(64);
    release(block);
    release(block);
  } else if (kind == "read-new") {
    note(static_cast<char*>(allocate(64))[40]);
  } else if (kind == "addresses") {
    note(std::less<>()(allocate(64), allocate(64)) ? 1 : 0);
  } else if (kind == "chance") {
    note(getpid());
  } else if (kind == "threads") {
    note(op->getContext()->isMultithreadingEnabled() ? 1 : 0);
  } else if (kind == "invalid") {
    op->setAttr("sym_visibility", mlir::StringAttr::get(op->getContext(), "nobody"));
  } else if (kind == "ties") {
    // Long enough for the C library to ask how much memory there is.
    std::vector<std::array<int, 2>> rows(4096);
    for (int i = 0; i < 4096; ++i) rows[i] = {i % 3, i};
    qsort(rows.data(), rows.size(), sizeof rows[0], [](const void* a, const void* b) {
      return *static_cast<const int*>(a) - *static_cast<const int*>(b);
    });
    struct sysinfo machine = {};
    note(sysinfo(&machine) == 0 && std::ranges::is_sorted(rows) ? 1 : 0);
  }
}

class FaultPass : public mlir::PassWrapper<FaultPass, mlir::OperationPass<>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FaultPass)

  FaultPass() = default;
  FaultPass(const FaultPass& other) : PassWrapper(other) {}

  llvm::StringRef getArgument() const override { return "fault"; }
  llvm::StringRef getDescription() const override { return "Fails on purpose"; }

  void runOnOperation() override {
    const auto symbol = getOperation()->getAttrOfType<mlir::StringAttr>("sym_name");
    if (!only_.empty() && (!symbol || symbol != only_)) return;
    const std::string& kind = kind_;
    Die(kind, getOperation());
    if (kind == "segv") *static_cast<volatile int*>(nullptr) = 0;
    if (kind == "abort") abort();
    if (kind == "exit") exit(0);
    if (kind == "stack-overflow") Recurse(0);
    if (kind == "hang") {
      for (volatile bool forever = true; forever;) continue;
    }
    while (kind == "sleep") pause();
    while (kind == "memory") memset(new char[1 << 20], 1, 1 << 20);
    while (kind == "output") llvm::errs() << std::string(1 << 16, 'x');
    Misuse(kind, getOperation());
    if (kind == "bad-utf8") getOperation()->emitWarning("bad \xFF\xFE bytes");
    if (kind == "error") {
      getOperation()->emitError("failed on purpose");
      signalPassFailure();
    }
  }

 private:
  Option<std::string> kind_{*this, "kind", llvm::cl::desc("How to fail")};
  Option<std::string> only_{*this, "only", llvm::cl::desc("The symbol to fail on")};
};

const mlir::PassRegistration<FaultPass> kRegistration;

}  // namespace
}  // namespace mlird::testing
