// The places where the server takes calls.

#ifndef MLIRD_SERVER_NET_LISTENER_H_
#define MLIRD_SERVER_NET_LISTENER_H_

#include <atomic>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace mlird {

struct Backend;

// The calls of all listeners, each until its answer is sent.
inline std::atomic<int> calls_in_progress = 0;

// How many threads callers may take, for their jobs to have processes and descriptors left.
int MaxCallThreads(int descriptors_per_call);

// Destroying one breaks off its calls, so let them end first.
class Listener {
 public:
  virtual ~Listener() = default;

  // Where it listens, with the real port in the place of 0.
  virtual std::string address() const = 0;

  // Whether its address has been removed or taken, so that no new caller can reach it.
  virtual bool IsCutOff() const { return false; }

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
