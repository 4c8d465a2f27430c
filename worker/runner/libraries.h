// MLIR's runner libraries, which a worker's parent loads for all its children.

#ifndef MLIRD_WORKER_RUNNER_LIBRARIES_H_
#define MLIRD_WORKER_RUNNER_LIBRARIES_H_

#include <string>
#include <vector>

namespace mlird {

// A program does not see their functions until it loads them itself. Call it in the parent.
void LoadRunnerLibraries();

// The paths of those that this machine has.
std::vector<std::string> RunnerLibraries();

// Lets a sealed job load them, under whatever path it was sent a copy.
void FindSentRunnerLibraries();

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNNER_LIBRARIES_H_
