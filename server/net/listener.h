// The places where the server takes calls.

#ifndef MLIRD_SERVER_NET_LISTENER_H_
#define MLIRD_SERVER_NET_LISTENER_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace mlird {

struct Backend;

// Destroying one waits for its calls, so let the jobs end first.
class Listener {
 public:
  virtual ~Listener() = default;

  // Where it listens, with the real port in the place of 0.
  virtual std::string address() const = 0;

  // Sends new callers elsewhere. The calls that it has go on.
  virtual void BeginDraining() = 0;
};

absl::StatusOr<std::unique_ptr<Listener>> ListenOnUnix(Backend& backend, const std::string& path);
absl::StatusOr<std::unique_ptr<Listener>> ListenOnTcp(Backend& backend, const std::string& address);

// HTTP, for Prometheus.
absl::StatusOr<std::unique_ptr<Listener>> ListenForMetrics(Backend& backend,
                                                           const std::string& address);

}  // namespace mlird

#endif  // MLIRD_SERVER_NET_LISTENER_H_
