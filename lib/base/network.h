// Addresses of the form HOST:PORT.

#ifndef MLIRD_LIB_BASE_NETWORK_H_
#define MLIRD_LIB_BASE_NETWORK_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"

namespace mlird {

struct HostPort {
  // Without the brackets of an IPv6 address.
  std::string BareHost() const;

  // An IPv6 address keeps its brackets.
  std::string host;
  int port = 0;
};

absl::StatusOr<HostPort> SplitHostPort(const std::string& address);

// The PATH of "unix:PATH" or "unix://PATH".
std::optional<std::string> UnixSocketPath(const std::string& address);

// Whether the host is "localhost" or a loopback address. No name is looked up.
bool IsLoopback(const std::string& address);

// Says why a server could not listen there, such as that the port is in use.
absl::Status CheckCanListen(const std::string& address);

}  // namespace mlird

#endif  // MLIRD_LIB_BASE_NETWORK_H_
