#ifndef MLIRD_CLIENT_OPTIONS_H_
#define MLIRD_CLIENT_OPTIONS_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace mlird {

// How to reach a server. Each field's comment starts with its environment variable.
struct ClientOptions {
  static absl::StatusOr<ClientOptions> FromEnvironment();

  // MLIRD_SERVER: "unix:PATH" or "HOST:PORT". Empty: this user's local server.
  std::string server;

  // Whether to start the local server where none runs, and replace one from another build. Without
  // this, a call that finds none fails at once, with a status for which IsNotRunning() is true.
  bool start_local_server = true;

  // MLIRD_TOKEN, or the contents of MLIRD_TOKEN_FILE.
  std::string token;

  // MLIRD_TLS, as 1 or 0. Unset: TLS is used if one of the files below is given, or if a token
  // would otherwise leave this machine in the clear.
  std::optional<bool> tls;
  // MLIRD_TLS_CA: the authority behind the server's certificate. Empty: the system's.
  std::string tls_ca_file;
  // MLIRD_TLS_CERT and MLIRD_TLS_KEY: the client's own, for mutual TLS.
  std::string tls_certificate_file;
  std::string tls_key_file;

  // MLIRD_RETRY_TIME: for how long to keep trying a server that is overloaded or unreachable.
  absl::Duration retry_time = absl::Seconds(5);

  // MLIRD_FALLBACK=local: a job goes to the local server if `server` is still unavailable after
  // `retry_time`. In the environment, this also shortens the default of that to half a second.
  bool fall_back_to_local = false;

  // MLIRD_FARM_SERVER: where `server` is a farm's proxy, the one server behind it that gets every
  // call, such as "mlird2".
  std::string farm_server;
};

// See ClientOptions::start_local_server.
bool IsNotRunning(const absl::Status& status);

}  // namespace mlird

#endif  // MLIRD_CLIENT_OPTIONS_H_
