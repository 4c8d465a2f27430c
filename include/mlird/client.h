// The C++ client of an mlird server. Link mlird::client_library. mlird/jobs.h makes jobs from
// files.
//
//   mlird::Client client;
//   mlird::v1::Job job;
//   job.set_input("func.func @f() { return }");
//   job.set_pipeline("builtin.module(canonicalize)");
//   absl::StatusOr<mlird::v1::JobResult> result = client.Compile(job);
//
// A status means that mlird could not do its work. What happened to the job, a crash included, is
// in the result.

#ifndef MLIRD_CLIENT_H_
#define MLIRD_CLIENT_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "mlird/client_options.h"
#include "mlird/v1/result.pb.h"
#include "mlird/v1/server_service.pb.h"

namespace mlird {

class Connection;

// Connects on its first call, and again whenever the connection is lost. A call is tried again,
// with back-off, while the server is overloaded or unreachable. Thread-safe.
class Client {
 public:
  // With the options that the MLIRD_ environment variables give.
  Client();
  explicit Client(ClientOptions options);
  ~Client();

  // Past `deadline`, the job is ended and the status is DeadlineExceeded.
  absl::StatusOr<v1::JobResult> Compile(const v1::Job& job,
                                        absl::Time deadline = absl::InfiniteFuture());

  absl::StatusOr<v1::GetStatusResponse> GetStatus();
  absl::StatusOr<v1::ListJobsResponse> ListJobs();
  absl::Status CancelJob(uint64_t id);

  // Jobs that still run after `grace` are cancelled. It does not wait for the server to exit.
  absl::Status StopServer(absl::Duration grace);

  // Whether the server is this user's own, on a unix socket, and so takes open jobs.
  absl::StatusOr<bool> AllowsOpenJobs();

  // Closes the connection once its calls are done. The next call opens another.
  void Disconnect();

  // An error if the environment's variables are wrong.
  const absl::StatusOr<ClientOptions>& options() const;

  // For the library's other headers.
  Connection& connection() { return *connection_; }

 private:
  std::unique_ptr<Connection> connection_;
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_H_
