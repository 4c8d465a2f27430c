#ifndef MLIRD_SERVER_RUN_SERVER_H_
#define MLIRD_SERVER_RUN_SERVER_H_

#include "server/engine/settings.h"

namespace mlird {

// Makes this process a server until it is stopped or idle, and returns its exit code. A local
// server closes its standard error once it listens, and before that says there why it cannot.
int RunServer(const Settings& settings);

}  // namespace mlird

#endif  // MLIRD_SERVER_RUN_SERVER_H_
