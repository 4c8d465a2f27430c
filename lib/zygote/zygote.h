// A worker's parent: it forks children for the server, passes signals to them, and reaps them.
// lib/wire/zygote_protocol.h has the conversation.

#ifndef MLIRD_LIB_ZYGOTE_ZYGOTE_H_
#define MLIRD_LIB_ZYGOTE_ZYGOTE_H_

#include <string>

#include "lib/zygote/child.h"

namespace mlird {

// Whether a server started this program, as opposed to a person.
bool IsStartedAsWorker();

// Serves the server until that goes away, and then exits. It returns only in a child, once that has
// been given its job. The process must have one thread.
Child& ForkForEachJob(const std::string& mlir_version);

}  // namespace mlird

#endif  // MLIRD_LIB_ZYGOTE_ZYGOTE_H_
