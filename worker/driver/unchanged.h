#ifndef MLIRD_WORKER_DRIVER_UNCHANGED_H_
#define MLIRD_WORKER_DRIVER_UNCHANGED_H_

#include <cstdint>
#include <optional>

#include "mlir/IR/Diagnostics.h"

namespace mlird {

// Spares a module the verifier where it is just as the verifier last saw it: after a third of a
// model's passes, and before it is printed. To tell takes a small part of the time that verifying
// does. Not thread-safe. Runs in a child.
class VerifiedModule {
 public:
  // If not, call Verified() once the verifier has run.
  bool IsUnchanged(mlir::Operation* root);
  void Verified(bool succeeded);

 private:
  uint64_t fingerprint_ = 0;
  // A verifier that has said anything has to say it each time.
  bool has_passed_in_silence_ = false;
  bool was_without_threads_ = false;
  std::optional<mlir::ScopedDiagnosticHandler> listener_;
};

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_UNCHANGED_H_
