// The fork server for a program that was not linked with mlird. Two libraries export these:
// libmlird-fork-server.so, which knows nothing of MLIR and so suits every version, and the probes
// for one libMLIR.so.

#ifndef MLIRD_WORKER_PRELOAD_FORK_SERVER_H_
#define MLIRD_WORKER_PRELOAD_FORK_SERVER_H_

namespace mlird {

using MainFunction = int (*)(int argc, char** argv, char** environment);

extern "C" {
// Serves the server. It returns only in a child, with the command line for the program's main.
char** MlirdAwaitJob(int* argc);

// Call it last of all when the process exits.
void MlirdFinishJob(int exit_code);
}

}  // namespace mlird

#endif  // MLIRD_WORKER_PRELOAD_FORK_SERVER_H_
