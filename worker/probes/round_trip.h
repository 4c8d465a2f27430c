// Whether an op's text parses back to that op. Not thread-safe. Runs in a child.

#ifndef MLIRD_WORKER_PROBES_ROUND_TRIP_H_
#define MLIRD_WORKER_PROBES_ROUND_TRIP_H_

#include <memory>
#include <optional>
#include <string>

#include "mlir/IR/Operation.h"

namespace mlird {

// Nothing is elided, whatever the job's own flags say, and there are no locations.
mlir::OpPrintingFlags WholeText();

std::string Print(mlir::Operation* op, const mlir::OpPrintingFlags& flags);

class RoundTrip {
 public:
  // `text` is what `op` printed as. Returns what the parser says of it, or how the op that it makes
  // differs, or nothing if all is well. `op` may refer to symbols outside it.
  std::optional<std::string> FindFault(mlir::Operation* op, const std::string& text);

 private:
  // Like that of a tool which reads the text, it has loaded only what texts name.
  std::unique_ptr<mlir::MLIRContext> context_;
};

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_ROUND_TRIP_H_
