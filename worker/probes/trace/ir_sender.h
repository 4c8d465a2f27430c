// Prints ops for a trace. It holds no IR: each text is sent as soon as it is printed, and only its
// hash stays. Thread-safe. Runs in a child.

#ifndef MLIRD_WORKER_PROBES_TRACE_IR_SENDER_H_
#define MLIRD_WORKER_PROBES_TRACE_IR_SENDER_H_

#include <map>
#include <mutex>

#include "llvm/ADT/DenseSet.h"
#include "worker/probes/trace/lineage.h"
#include "worker/runtime/child.h"
#include "zstd.h"

namespace mlird {

class IrSender {
 public:
  // Tells one state of one op from all others, without printing it.
  struct Version {
    auto operator<=>(const Version&) const = default;

    uint64_t op = 0;
    uint64_t fingerprint = 0;
    // What OpHistory::Settle() returned, or zero.
    uint64_t numbers = 0;
  };

  // TraceIr.id and TraceListing.id.
  struct Sent {
    uint64_t text = 0;
    uint32_t listing = 0;
  };

  // Without `history`, there are no listings.
  IrSender(Child& child, OpHistory* history) : child_(child), history_(history) {}

  // For each outermost run, while no other thread is here.
  void Start(const mlir::OpPrintingFlags& flags);

  // Unless `is_valid`, the printer runs the verifier, to fall back on the generic form.
  Sent Send(mlir::Operation* op, const Version& version, bool is_valid);

 private:
  Child& child_;
  OpHistory* const history_;
  mlir::OpPrintingFlags flags_;

  std::mutex mutex_;
  std::map<Version, Sent> printed_;
  llvm::DenseSet<uint64_t> sent_texts_;
  uint32_t listings_ = 0;
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_{ZSTD_createCCtx(),
                                                                   ZSTD_freeCCtx};
};

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_TRACE_IR_SENDER_H_
