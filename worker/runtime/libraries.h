// The shared libraries and plugins of a worker's parent.

#ifndef MLIRD_WORKER_RUNTIME_LIBRARIES_H_
#define MLIRD_WORKER_RUNTIME_LIBRARIES_H_

#include <string>
#include <string_view>
#include <vector>

namespace mlird {

// By the absolute paths that the loader opened.
std::vector<std::string> LoadedLibraries();

bool IsSharedMlir(std::string_view path);
// A plugin that makes this true has registered itself with an MLIR that the program does not use.
bool HasSharedMlir();
inline constexpr char kSecondMlir[] =
    "a plugin needs libMLIR.so, and the program has its own copy of MLIR; link the program with "
    "libMLIR.so too, or name no program";

// Copies the smaller ones that are not the system's into this process's own memory. A build that
// then writes over one, as cp does, cannot change it under a running job. There must be one thread.
void DetachLibrariesFromFiles();

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNTIME_LIBRARIES_H_
