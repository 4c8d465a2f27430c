// What is known of an op that did not convert. Runs in a child.

#ifndef MLIRD_WORKER_PROBES_WHY_FINDING_H_
#define MLIRD_WORKER_PROBES_WHY_FINDING_H_

#include <optional>
#include <string>
#include <vector>

#include "llvm/ADT/MapVector.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Operation.h"
#include "mlird/v1/why_service.pb.h"

namespace mlird {

inline constexpr size_t kMaxAttemptsPerOp = 64;

// An op's details, which last as long as the context, whatever becomes of the op.
struct OpSnapshot {
  static OpSnapshot Of(mlir::Operation* op);

  // It calls no op's printer, so it is safe on IR that is half converted, and does not number the
  // values of a whole function.
  std::string ShortIr() const;

  mlir::OperationName name;
  mlir::Location location;
  mlir::StringAttr symbol;
  mlir::DictionaryAttr attributes;
  mlir::FunctionType type;
};

// Equal for an op and its unchanged copy. An address would not do: ops are cloned by later passes,
// and whether an erased op's address is used again depends on the threads.
uint64_t IdentityOf(mlir::Operation* op);

// One offer of an op to a driver's patterns, which came to nothing.
struct Visit {
  std::string pass_name;
  v1::UnconvertedCause cause = v1::UNCONVERTED_CAUSE_NO_PATTERN;
  std::vector<v1::MatchAttempt> attempts;
  uint32_t omitted_attempts = 0;
};

// An op's different visits in their order, and how often each was made.
using VisitHistory = llvm::SmallMapVector<const Visit*, uint32_t, 1>;

struct Finding {
  // The cause is that of the last visit in which a pattern of the op's own was tried, or else that
  // of the last visit, or else `otherwise`.
  static Finding Of(mlir::Operation* op, VisitHistory history, v1::UnconvertedCause otherwise);

  OpSnapshot op;
  v1::UnconvertedCause cause;
  std::string pass_name;
  bool fails_pass = false;
  VisitHistory history;
  std::vector<v1::CastNeighbor> cast_sources;
  std::vector<v1::CastNeighbor> cast_users;
};

bool IsCast(mlir::Operation* op);

// The job's input, for the source lines in a report. Not thread-safe.
class SourceLines {
 public:
  SourceLines(llvm::StringRef name, llvm::StringRef text) : name_(name), text_(text) {}

  std::optional<llvm::StringRef> At(const v1::Location& location);

 private:
  const std::string name_;
  const std::string text_;
  llvm::SmallVector<llvm::StringRef, 0> lines_;
};

// Adds `findings` to `report`, in their order and within its bounds. `source` may be null.
void AddToReport(const std::vector<Finding>& findings, size_t max_ops, SourceLines* source,
                 v1::WhyReport& report);

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_WHY_FINDING_H_
