// Reaching a server on this machine.

#ifndef MLIRD_CLIENT_API_LOCAL_SERVER_H_
#define MLIRD_CLIENT_API_LOCAL_SERVER_H_

#include "lib/base/descriptor.h"
#include "mlird/client_options.h"

namespace mlird {

struct UnixConnection {
  Descriptor socket;
  // Whether the server runs as this user, and a path means the same file to it.
  bool is_own = false;
};

bool UsesUnixSocket(const ClientOptions& options);

// Starts the local server first, if `options` call for that. However many processes do this at
// once, one server starts.
absl::StatusOr<UnixConnection> ConnectToUnixServer(const ClientOptions& options);

// For a server that has been silent for `waited`. It says why, where that can be seen.
absl::Status NoAnswerError(ClientOptions options, absl::Duration waited);

}  // namespace mlird

#endif  // MLIRD_CLIENT_API_LOCAL_SERVER_H_
