// What a large job trades for speed. A small one, or a test of any size, keeps the C library's heap
// and destroys all that it made, so that a pass which misuses memory fails as under the stock tool.

#include <atomic>

#include "llvm/Support/MemoryBuffer.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/runtime/child.h"
#include "worker/runtime/heap.h"

namespace mlird {
namespace {

constexpr size_t kMinLargeBytes = 256 << 10;

// The op that has been verified whole since the last pass began.
std::atomic<const mlir::Operation*> verified = nullptr;

class ForgetVerified : public mlir::PassInstrumentation {
  void runBeforePass(mlir::Pass* /*pass*/, mlir::Operation* /*op*/) override { verified = nullptr; }
};

// Only a job without flags can skip its teardown: some have the context's destructor write a file,
// and with --split-input-file there is more to do after it.
bool IsPlain(const internal::ChildRequest& request) {
  return request.pipeline_argument() != 0 && request.probes().empty() &&
         std::cmp_equal(request.argv_size(), request.pipeline_argument() + 1);
}

class LargeJob : public Intervention {
 public:
  explicit LargeJob(Child& child) : child_(child) {}

  // The driver reads its input before it starts a thread.
  void FileOpened(const llvm::MemoryBuffer& file) override {
    if (has_input_.exchange(true) || file.getBufferSize() < kMinLargeBytes ||
        file.getBuffer().contains("// RUN:")) {
      return;
    }
    has_fast_heap_ = UseFastHeap();
    skips_teardown_ = IsPlain(child_.request());
  }

  // While a core is idle, so that the job has copies, memory is less dear than page faults.
  void ActivityStarting(Activity /*activity*/, mlir::Operation* /*op*/) override {
    if (!has_fast_heap_) return;
    const bool has_copies = std::atomic_ref(child_.flight_record().allowed_copies).load() > 0;
    if (had_copies_.exchange(has_copies) != has_copies) KeepFreedPagesLonger(has_copies);
  }

  void Instrument(mlir::PassManager& manager) override {
    if (skips_teardown_) manager.addInstrumentation(std::make_unique<ForgetVerified>());
  }

  // The printer verifies the module again, right after the last pass's verifier has.
  bool TakesOverVerifying(mlir::Operation* op, bool recursively,
                          llvm::function_ref<llvm::LogicalResult()> /*verify*/) override {
    return skips_teardown_ && verified.exchange(recursively ? op : nullptr) == op &&
           op == CurrentWatch().finished_module;
  }

  llvm::LogicalResult AfterPipeline(mlir::Operation* op, llvm::LogicalResult result) override {
    if (skips_teardown_ && result.succeeded()) CurrentWatch().finished_module = op;
    return result;
  }

 private:
  Child& child_;
  std::atomic<bool> has_input_ = false;
  bool has_fast_heap_ = false;
  bool skips_teardown_ = false;
  std::atomic<bool> had_copies_ = false;
};

}  // namespace

std::unique_ptr<Intervention> CreateLargeJob(Child& child) {
  return child.request().has_task() ? nullptr : std::make_unique<LargeJob>(child);
}

}  // namespace mlird
