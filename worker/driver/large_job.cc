// What a large job trades for speed. A small one, or a test of any size, keeps the C library's heap
// and destroys all that it made, so that a pass which misuses memory fails as under the stock tool.

#include <atomic>
#include <thread>

#include "lib/job/command.h"
#include "llvm/Support/MemoryBuffer.h"
#include "mlir/IR/Operation.h"
#include "worker/driver/unchanged.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/mlir_abi/self_test.h"
#include "worker/mlir_abi/uniquer.h"
#include "worker/runtime/child.h"
#include "worker/runtime/heap.h"

namespace mlird {
namespace {

constexpr size_t kMinLargeBytes = 256 << 10;

// An op's verifier may start another.
constinit thread_local int activities = 0;

// Only such a job can skip its teardown. Other flags may have the context's destructor write a
// file, and with --split-input-file there is more to do after it.
bool IsPlain(const internal::ChildRequest& request) {
  const auto is_plain = [](llvm::StringRef word) {
    const llvm::StringRef name = word.ltrim('-').split('=').first;
    return (!word.starts_with("-") && !word.starts_with("@")) || name.empty() || name == "o" ||
           name == "p" || name == "pass-pipeline" || name == "emit-bytecode";
  };
  return request.probes().empty() && llvm::all_of(request.argv(), is_plain) &&
         (request.pipeline_argument() != 0 || ToolOfProgram(request.argv(0)) == Tool::kOpt);
}

class LargeJob : public Intervention {
 public:
  explicit LargeJob(Child& child) : child_(child) {}

  // The driver reads its input before it starts a thread.
  void FileOpened(const llvm::MemoryBuffer& file) override {
    if (has_input_.exchange(true) || file.getBufferSize() < kMinLargeBytes ||
        (!file.getBuffer().starts_with("ML\xEFR") && file.getBuffer().contains("// RUN:"))) {
      return;
    }
    is_large_ = true;
    UseFastHeap();
    skips_teardown_ = IsPlain(child_.request());
  }

  void ActivityStarting(Activity activity, mlir::Operation* /*op*/) override {
    ++activities;
    // The next part of a split input may have the addresses of the last.
    if (activity == Activity::kParse && has_finished_) root_ = nullptr;
  }

  void ActivityFinished(Activity /*activity*/, bool succeeded) override {
    if (--activities == 0 && std::this_thread::get_id() == main_thread_)
      module_.Verified(succeeded);
  }

  void PipelineStarting(mlir::PassManager& /*manager*/, mlir::Operation* op,
                        bool outermost) override {
    if (!outermost || !is_large_) return;
    root_ = has_finished_ ? nullptr : op;
    if (!has_finished_ && abi::IsProven("DestroyContext"))
      abi::ShortcutUniquersOf(*op->getContext());
  }

  bool TakesOverVerifying(mlir::Operation* op, bool recursively,
                          llvm::function_ref<llvm::LogicalResult()> /*verify*/) override {
    return op == root_ && recursively && activities == 1 &&
           std::this_thread::get_id() == main_thread_ && module_.IsUnchanged(op);
  }

  llvm::LogicalResult AfterPipeline(mlir::Operation* op, llvm::LogicalResult result) override {
    has_finished_ = true;
    if (skips_teardown_ && result.succeeded()) CurrentWatch().finished_module = op;
    return result;
  }

 private:
  Child& child_;
  std::atomic<bool> has_input_ = false;
  bool is_large_ = false;
  bool skips_teardown_ = false;
  const std::thread::id main_thread_ = std::this_thread::get_id();
  bool has_finished_ = false;
  std::atomic<const mlir::Operation*> root_ = nullptr;
  VerifiedModule module_;
};

}  // namespace

std::unique_ptr<Intervention> CreateLargeJob(Child& child) {
  return child.request().has_task() ? nullptr : std::make_unique<LargeJob>(child);
}

}  // namespace mlird
