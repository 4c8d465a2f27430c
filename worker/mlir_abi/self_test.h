// Proves the seams: a throwaway process runs a tiny job through MLIR's driver, and notes which of
// them it passes. Runs in a worker's parent, whose children inherit the result.

#ifndef MLIRD_WORKER_MLIR_ABI_SELF_TEST_H_
#define MLIRD_WORKER_MLIR_ABI_SELF_TEST_H_

#include <string>
#include <string_view>

namespace mlird::abi {

// Call it once, after RedirectImports(). The result is kept in `folder`, unless that is empty, and
// read from there until the program or one of its libraries changes.
void ProveSeams(const std::string& folder);

// Takes the detours, if the self-test needed them.
void TakeProvenDetours();

// By the name in its MLIRD_MLIR_SEAM.
bool IsProven(std::string_view seam);

// Those that tell which pattern made and removed an op.
inline constexpr const char* kRewriteSeams[] = {"Match",         "ConstructOp", "DestroyOp",
                                                "EraseOp",       "ReplaceByOp", "ReplaceByValues",
                                                "ReplaceByLists"};

}  // namespace mlird::abi

#endif  // MLIRD_WORKER_MLIR_ABI_SELF_TEST_H_
