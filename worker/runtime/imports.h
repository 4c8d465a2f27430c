// The linker's --wrap reaches only the code that is linked with the seams. A shared library calls
// through a table of imports instead, which can be changed at run time. So one build of the seams
// serves a static MLIR, a shared one, a plugin, and a program that was not linked with them at all.
// Thread-safe. Runs in a worker.

#ifndef MLIRD_WORKER_RUNTIME_IMPORTS_H_
#define MLIRD_WORKER_RUNTIME_IMPORTS_H_

#include <string>
#include <vector>

namespace mlird {

// Points the imports of every loaded object, but for the one that holds the seams, at the seams.
// Call it again after loading another.
void RedirectImports();

// The paths of the objects whose imports were pointed at `seam`. The program's is empty.
std::vector<std::string> ImportersOf(const void* seam);

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNTIME_IMPORTS_H_
