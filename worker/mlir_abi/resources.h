// What MLIR knows of a module's resources, and keeps out of its API.

#ifndef MLIRD_WORKER_MLIR_ABI_RESOURCES_H_
#define MLIRD_WORKER_MLIR_ABI_RESOURCES_H_

#include <optional>

#include "mlir/IR/DialectResourceBlobManager.h"

namespace mlird::abi {

// It holds the data of `dense_resource`.
mlir::DialectResourceBlobManager& BuiltinResources(mlir::MLIRContext& context);

// Visits each of those, whether or not the IR still refers to it. Only while no pass runs.
void ForEachResource(
    mlir::MLIRContext& context,
    llvm::function_ref<void(llvm::StringRef name, std::optional<mlir::AsmResourceBlob>& data)>
        visit);

// Where a parser puts the resources that no dialect claims, which the driver prints again. May be
// null.
mlir::FallbackAsmResourceMap* UnclaimedResources(const mlir::ParserConfig& config);

}  // namespace mlird::abi

#endif  // MLIRD_WORKER_MLIR_ABI_RESOURCES_H_
