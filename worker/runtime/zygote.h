// A worker's parent: it forks children for the server, passes signals to them, and reaps them.
// lib/wire/zygote_protocol.h has the conversation.

#ifndef MLIRD_WORKER_RUNTIME_ZYGOTE_H_
#define MLIRD_WORKER_RUNTIME_ZYGOTE_H_

#include <string>

#include "worker/runtime/child.h"

namespace mlird {

// Whether a server started this program, as opposed to a person.
bool IsStartedAsWorker();

// Call it once, before ForkForEachJob().
v1::Toolchain ReceiveToolchain();

// Ends the parent. The server shows `why` to whoever asks for the toolchain.
[[noreturn]] void FailToStart(const std::string& why);

// Completes and sends `hello`, serves the server until that goes away, and then exits. It returns
// only in a child, once that has been given its job.
Child& ForkForEachJob(internal::WorkerHello hello);

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNTIME_ZYGOTE_H_
