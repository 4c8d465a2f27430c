// A shortcut to the attributes, types and affine expressions that a thread has made lately. MLIR
// finds one through two or three hash tables, and under a lock if the thread is new to it. A large
// compile asks for the same few again and again. Runs in a child.

#ifndef MLIRD_WORKER_MLIR_ABI_UNIQUER_H_
#define MLIRD_WORKER_MLIR_ABI_UNIQUER_H_

namespace mlir {
class MLIRContext;
}  // namespace mlir

namespace mlird::abi {

// For one context in a process's life, until that is destroyed. Only while one thread runs.
void ShortcutUniquersOf(mlir::MLIRContext& context);
void EndShortcutOf(const void* context);

}  // namespace mlird::abi

#endif  // MLIRD_WORKER_MLIR_ABI_UNIQUER_H_
