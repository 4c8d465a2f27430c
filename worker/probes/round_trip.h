// Whether an op's text parses back to that op. Not thread-safe. Runs in a child.

#ifndef MLIRD_WORKER_PROBES_ROUND_TRIP_H_
#define MLIRD_WORKER_PROBES_ROUND_TRIP_H_

#include <memory>
#include <optional>
#include <string>

#include "mlir/IR/Operation.h"

namespace mlird {

// An attribute that says nothing: a named linalg op gets it when it is first asked for its maps.
inline constexpr char kLinalgCache[] = "linalg.memoized_indexing_maps";

// Nothing is elided, whatever the job's own flags say, and there are no locations.
mlir::OpPrintingFlags WholeText();

std::string Print(mlir::Operation* op, const mlir::OpPrintingFlags& flags);

class RoundTrip {
 public:
  enum class Compare {
    kExactly,
    // A default that is left out, or an affine map that is respelled, is no fault.
    kByMeaning,
  };

  explicit RoundTrip(Compare compare) : compare_(compare) {}

  // `text` is what `op` printed as. Returns what the parser says of it, or how the op that it makes
  // differs, or nothing if all is well. `op` may refer to symbols outside it.
  std::optional<std::string> FindFault(mlir::Operation* op, const std::string& text);

 private:
  const Compare compare_;
  // Like that of a tool which reads the text, it has loaded only what texts name.
  std::unique_ptr<mlir::MLIRContext> context_;
};

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_ROUND_TRIP_H_
