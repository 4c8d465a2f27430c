// Tells one observer of every op that comes and goes. An op's address alone does not identify it,
// since the next op can get the same. Runs in a child.

#ifndef MLIRD_WORKER_PROBES_TRACE_OP_LIFETIME_H_
#define MLIRD_WORKER_PROBES_TRACE_OP_LIFETIME_H_

namespace mlir {
class Operation;
}  // namespace mlir

namespace mlird {

// Called on any of MLIR's threads, and on several at once.
class OpObserver {
 public:
  virtual ~OpObserver() = default;

  // So far `op` has only its name, location and attributes.
  virtual void OpCreated(mlir::Operation* /*op*/) {}
  // A dialect conversion replaced or erased `op`. It is destroyed when the conversion ends, unless
  // that is rolled back.
  virtual void OpConverted(mlir::Operation* /*op*/) {}
  virtual void OpDestroying(mlir::Operation* /*op*/) {}
};

// Call it before the driver starts. `observer` has to live as long as the process.
void ObserveOps(OpObserver& observer);

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_TRACE_OP_LIFETIME_H_
