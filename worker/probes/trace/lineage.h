// Which op became which. Thread-safe. Runs in a child.
//
// Ops are watched as they are constructed, cloned and destroyed, and looked at between steps. Only
// then does a new op get its number, so what a pass builds and throws away costs little. The source
// of a new op is the first of these that is known:
//
//   1. the op that it is a clone of
//   2. the op that its pattern was applied to, or that op's operand if it has that one's location
//   3. the removed op whose users now use it, or whose body it now holds
//   4. the next op that was destroyed at its location, as when a pass builds a replacement itself
//   5. the nearest op at its location, or else the source of the new op that holds it

#ifndef MLIRD_WORKER_PROBES_TRACE_LINEAGE_H_
#define MLIRD_WORKER_PROBES_TRACE_LINEAGE_H_

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringSet.h"
#include "mlir/IR/Operation.h"
#include "mlird/v1/trace_service.pb.h"

namespace mlird {

// As in v1::Lineage. Zero is no op.
using OpNumber = uint32_t;

// What one step has done so far. Only OpHistory writes it.
struct StepLog {
  struct Entry {
    OpNumber op = 0;
    // A new op's source.
    OpNumber other = 0;
    llvm::StringRef name;
    llvm::StringRef pattern;
  };

  void CopyTo(v1::Lineage& lineage) const;

  std::vector<Entry> made, removed, changed;
  llvm::DenseSet<OpNumber> removed_numbers;
  // Of ops that are removed, or may yet be.
  llvm::DenseMap<OpNumber, OpNumber> replacements;
};

class OpHistory {
 private:
  // An op that had a number when something was made from it.
  struct Source {
    bool is_known() const { return number != 0 || awaited != nullptr; }

    OpNumber number = 0;
    // If that is zero: where it will be, once rule 4 has found it.
    std::shared_ptr<OpNumber> awaited;
  };

 public:
  // Lives on the stack while patterns are tried on `root`.
  class Rewrite {
   public:
    Rewrite(OpHistory& history, mlir::Operation* root) : history_(history), root_(root) {}
    Rewrite(const Rewrite&) = delete;

    void Start(llvm::StringRef pattern);
    void Stop(bool applied);

   private:
    friend class OpHistory;

    OpHistory& history_;
    mlir::Operation* const root_;
    // Taken at the first Start(), since a pattern may go on after it has destroyed its root.
    std::optional<Source> source_;
    // The ops that give the root's operands, where they have other locations than it.
    llvm::SmallVector<std::pair<mlir::Location, Source>, 2> producers_;
    llvm::StringRef pattern_;
    bool is_pattern_kept_ = false;
    Rewrite* outer_ = nullptr;
  };

  // As in OpObserver. `log` is that of the running step, or null.
  void Created(mlir::Operation* op);
  void Cloned(mlir::Operation* original, mlir::Operation* copy);
  void Converted(mlir::Operation* op, mlir::Operation* replacement);
  void Destroying(mlir::Operation* op, StepLog* log);

  // Numbers the new ops in `root`, and adds them and those that have changed to `log`. Returns a
  // hash of all their numbers.
  uint64_t Settle(mlir::Operation* root, StepLog& log);

  // Zero for one that is not settled.
  std::vector<OpNumber> NumbersOf(std::span<mlir::Operation* const> ops);

 private:
  // Where an operand comes from, or a branch leads.
  struct Use {
    enum Kind : uint8_t { kResult, kArgument, kSuccessor };
    bool operator==(const Use&) const = default;

    // The op that gives the result, holds the argument, or ends the block.
    OpNumber op = 0;
    uint32_t index : 24 = 0;
    Kind kind : 8 = kResult;
  };
  using Uses = llvm::SmallVector<Use, 2>;

  struct Record {
    OpNumber number = 0;
    // It awaits its end in a conversion, which `pattern` has brought about.
    bool is_converted = false;
    // These three as of the last Settle().
    OpNumber holder = 0;
    uint64_t hash = 0;
    Uses uses;
    // These two since then.
    Source source;
    llvm::StringRef pattern;
  };

  class Settling;

  // These need the lock.
  Source SourceFor(mlir::Operation* op) const;
  OpNumber NumberOf(mlir::Operation* op) const;
  Use UseOf(mlir::Value value) const;
  llvm::StringRef RunningPattern();
  void NoteReplacements(mlir::Operation* user, const Uses& before, StepLog& log);
  static bool IsMoved(const Uses& before, const Uses& after, size_t index);

  static thread_local Rewrite* running_;

  std::mutex mutex_;
  OpNumber last_number_ = 0;
  llvm::DenseMap<mlir::Operation*, Record> records_;
  // By the op that has taken their place, until that is settled.
  llvm::DenseMap<mlir::Operation*, llvm::SmallVector<OpNumber, 2>> replaced_;
  // A pattern's own name may not outlive it.
  llvm::StringSet<> pattern_names_;
};

// `root` and all the ops in it, each before those in it.
std::vector<mlir::Operation*> OpsIn(mlir::Operation* root);

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_TRACE_LINEAGE_H_
