// A worker's parent: it forks children for the server, passes signals to them, and reaps them.
// lib/wire/zygote_protocol.h has the conversation.

#ifndef MLIRD_WORKER_RUNTIME_ZYGOTE_H_
#define MLIRD_WORKER_RUNTIME_ZYGOTE_H_

#include <string>

#include "worker/runtime/child.h"

namespace mlird {

// Whether a server started this program, as opposed to a person.
bool IsStartedAsWorker();

// The one that this worker is for.
const v1::Toolchain& ReceiveToolchain();

// For a parent that forks before the program's main. Its children then find the toolchain's plugins
// loaded, which takes no file.
void LoadPluginsAhead(const v1::Toolchain& toolchain);

// Ends the parent. The server shows `why` to whoever asks for the toolchain.
[[noreturn]] void FailToStart(const std::string& why);

// Completes and sends `hello`, serves the server until that goes away, and then exits. It returns
// only in a child, once that has been given its job.
Child& ForkForEachJob(internal::WorkerHello hello);

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNTIME_ZYGOTE_H_
