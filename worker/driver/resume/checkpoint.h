// Between a module in its context and the message from which another run goes on. `input` is the
// job's input file, in which bytecode leaves its weights. Only while no pass runs. Runs in a child.

#ifndef MLIRD_WORKER_DRIVER_RESUME_CHECKPOINT_H_
#define MLIRD_WORKER_DRIVER_RESUME_CHECKPOINT_H_

#include "mlir/Pass/PassManager.h"
#include "mlird/internal/resume.pb.h"

namespace mlird {

using Dialects = google::protobuf::RepeatedPtrField<std::string>;

Dialects LoadedDialects(mlir::MLIRContext& context);
bool LoadDialects(const Dialects& names, mlir::MLIRContext& context);

// Whether the passes of `manager` add to their dialects just what those of `pipeline` do, such as
// interfaces. Before `manager` runs.
bool ExtendsDialectsAlike(mlir::PassManager& manager, const std::string& pipeline);

// Sets the module, the weights and the dialects. Returns null, or why that would not do; see
// CacheStatus.not_resumed.
const char* SaveModule(mlir::Operation* root, llvm::StringRef input, uint64_t max_bytes,
                       internal::Checkpoint& checkpoint);

// Makes `root` that module.
bool RestoreModule(const internal::Checkpoint& checkpoint, llvm::StringRef input,
                   mlir::Operation* root);

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_RESUME_CHECKPOINT_H_
