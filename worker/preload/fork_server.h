// The fork server for a program that is served as it is. It knows nothing of MLIR, and so suits
// every version. These are what libmlird-fork-server.so exports.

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
