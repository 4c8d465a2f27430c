// The places where the server takes calls.

#ifndef MLIRD_SERVER_NET_LISTENER_H_
#define MLIRD_SERVER_NET_LISTENER_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace mlird {

class Engine;

// Destroying one waits for its calls, so let the jobs end first.
class Listener {
 public:
  virtual ~Listener() = default;

  // Where it listens, with the real port in the place of 0.
  virtual std::string address() const = 0;

  // Sends new callers elsewhere. The calls that it has go on.
  virtual void BeginDraining() = 0;
};

absl::StatusOr<std::unique_ptr<Listener>> ListenOnUnix(Engine& engine, const std::string& path);
absl::StatusOr<std::unique_ptr<Listener>> ListenOnTcp(Engine& engine, const std::string& address);

// HTTP, for Prometheus.
absl::StatusOr<std::unique_ptr<Listener>> ListenForMetrics(Engine& engine,
                                                           const std::string& address);

}  // namespace mlird

#endif  // MLIRD_SERVER_NET_LISTENER_H_
