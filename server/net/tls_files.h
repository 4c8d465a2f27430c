#ifndef MLIRD_SERVER_NET_TLS_FILES_H_
#define MLIRD_SERVER_NET_TLS_FILES_H_

#include <string>

#include "absl/status/statusor.h"
#include "server/engine/settings.h"

namespace mlird {

// PEM text. `client_ca` is empty without mutual TLS.
struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string client_ca;
};

// Also checks them, since gRPC would only say that it cannot listen.
absl::StatusOr<TlsFiles> ReadTlsFiles(const Settings& settings);

}  // namespace mlird

#endif  // MLIRD_SERVER_NET_TLS_FILES_H_
