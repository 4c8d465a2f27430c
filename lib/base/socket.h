// Unix sockets, and descriptors sent over them.

#ifndef MLIRD_LIB_BASE_SOCKET_H_
#define MLIRD_LIB_BASE_SOCKET_H_

#include <sys/socket.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "lib/base/descriptor.h"

namespace mlird {

// The kernel's limit for one message.
inline constexpr size_t kMaxSentDescriptors = 253;

// `type` is SOCK_STREAM or SOCK_SEQPACKET.
absl::StatusOr<std::pair<Descriptor, Descriptor>> CreateSocketPair(int type);

// In these two, `path` may be longer than a socket address has room for.
absl::StatusOr<Descriptor> ListenOnUnixSocket(const std::string& path);
absl::StatusOr<Descriptor> ConnectToUnixSocket(const std::string& path);

// The process at the other end.
absl::StatusOr<ucred> PeerCredentials(int socket);

// Sends all of `bytes`, and `descriptors` with the first of them. Never raises SIGPIPE.
absl::Status Send(int socket, absl::string_view bytes, absl::Span<const int> descriptors = {});

// Fills `buffer`, and adds the descriptors that come along to `descriptors` or, without that,
// closes them. The end of the stream is an Unavailable error.
absl::Status Receive(int socket, absl::Span<char> buffer,
                     std::vector<Descriptor>* descriptors = nullptr);

// The same for a plain struct, between processes of one build.
template <typename T>
absl::Status SendStruct(int socket, const T& value, absl::Span<const int> descriptors = {}) {
  return Send(socket, {reinterpret_cast<const char*>(&value), sizeof value}, descriptors);
}

template <typename T>
absl::StatusOr<T> ReceiveStruct(int socket, std::vector<Descriptor>* descriptors = nullptr) {
  T value{};
  absl::Status status =
      Receive(socket, {reinterpret_cast<char*>(&value), sizeof value}, descriptors);
  if (!status.ok()) return status;
  return value;
}

}  // namespace mlird

#endif  // MLIRD_LIB_BASE_SOCKET_H_
