// What this system has. Debian has it all; conda-forge's MLIR is older, and lacks some parts.

#ifndef MLIRD_TEST_SUPPORT_SYSTEM_H_
#define MLIRD_TEST_SUPPORT_SYSTEM_H_

#include <string>

namespace mlird::testing {

bool IsOnPath(const std::string& program);

// Such as 22.
int MlirVersion();
// Whether MLIR has its own test passes, such as test-pass-crash.
bool HasTestPasses();
// Whether the workers were built with jemalloc.
bool HasFastHeap();
// How the compiler that built MLIR starts the name of a class in an unnamed namespace.
std::string UnnamedNamespace();

}  // namespace mlird::testing

#endif  // MLIRD_TEST_SUPPORT_SYSTEM_H_
