// The shared libraries and plugins of a worker's parent.

#ifndef MLIRD_LIB_ZYGOTE_LIBRARIES_H_
#define MLIRD_LIB_ZYGOTE_LIBRARIES_H_

#include <string>
#include <vector>

namespace mlird {

// By the absolute paths that the loader opened.
std::vector<std::string> LoadedLibraries();

// Copies the smaller ones that are not the system's into this process's own memory. A build that
// then writes over one, as cp does, cannot change it under a running job. There must be one thread.
void DetachLibrariesFromFiles();

}  // namespace mlird

#endif  // MLIRD_LIB_ZYGOTE_LIBRARIES_H_
