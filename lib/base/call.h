#ifndef MLIRD_LIB_BASE_CALL_H_
#define MLIRD_LIB_BASE_CALL_H_

#include <functional>
#include <string>

namespace mlird {

struct Caller {
  // Unique among callers, such as "user:1000", "token:ci" or "cert:alice".
  std::string name;
  // Sees and cancels everyone's jobs, and may stop the server.
  bool is_administrator = false;
  // The server's own user, on its unix socket. Only this caller may run open jobs.
  bool is_owner = false;

  // Whether this caller may see what belongs to the one named `owner`.
  bool MaySee(const std::string& owner) const { return is_administrator || name == owner; }
};

// The gRPC header for Call::client.
inline constexpr char kClientHeader[] = "mlird-client";

// One request to the server, whatever carried it.
struct Call {
  Caller caller;
  // Tells one caller's connections apart, which take turns in the queue.
  std::string connection;
  // The name that the calling process gave itself, if any, by which it finds its own jobs.
  std::string client;
  // Whether the caller has gone or given up. Polled, from other threads too.
  std::function<bool()> is_cancelled = [] { return false; };
  // A path to a drop-in's working directory, which comes as a descriptor and not in its job.
  std::string folder;
};

}  // namespace mlird

#endif  // MLIRD_LIB_BASE_CALL_H_
