#include "lib/base/socket.h"

#include <fcntl.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"

namespace mlird {
namespace {

struct ControlBuffer {
  alignas(cmsghdr) char bytes[CMSG_SPACE(kMaxSentDescriptors * sizeof(int))];
};

// Makes a socket and calls `attach`, which is bind or connect, with the address of `path`.
absl::StatusOr<Descriptor> Attach(const std::string& path, absl::string_view verb,
                                  int (*attach)(int, const sockaddr*, socklen_t)) {
  const auto failure = [&](int error) {
    return absl::ErrnoToStatus(error, absl::StrCat("cannot ", verb, " ", path));
  };
  sockaddr_un address = {.sun_family = AF_UNIX};
  std::string name = path;
  Descriptor folder;
  if (name.size() >= sizeof address.sun_path) {
    const std::filesystem::path whole(path);
    folder.Reset(open(whole.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder.valid()) return failure(errno);
    name = absl::StrCat("/proc/self/fd/", folder.get(), "/", whole.filename().string());
    if (name.size() >= sizeof address.sun_path) return failure(ENAMETOOLONG);
  }
  name.copy(address.sun_path, name.size());
  Descriptor result(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!result.valid() ||
      attach(result.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return failure(errno);
  }
  return result;
}

}  // namespace

absl::StatusOr<std::pair<Descriptor, Descriptor>> CreateSocketPair(int type) {
  int ends[2];
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) != 0) {
    return absl::ErrnoToStatus(errno, "cannot create a socket pair");
  }
  return std::pair(Descriptor(ends[0]), Descriptor(ends[1]));
}

absl::StatusOr<Descriptor> ListenOnUnixSocket(const std::string& path) {
  MLIRD_ASSIGN_OR_RETURN(Descriptor result, Attach(path, "listen on", bind));
  if (listen(result.get(), SOMAXCONN) != 0) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot listen on ", path));
  }
  return result;
}

absl::StatusOr<Descriptor> ConnectToUnixSocket(const std::string& path) {
  return Attach(path, "connect to", connect);
}

absl::StatusOr<ucred> PeerCredentials(int socket) {
  ucred peer = {};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return absl::ErrnoToStatus(errno, "cannot tell who is at the other end of a socket");
  }
  return peer;
}

absl::Status Send(int socket, absl::string_view bytes, absl::Span<const int> descriptors) {
  if (descriptors.size() > kMaxSentDescriptors) {
    return absl::InvalidArgumentError("too many descriptors to send");
  }
  while (!bytes.empty()) {
    iovec data = {.iov_base = const_cast<char*>(bytes.data()), .iov_len = bytes.size()};
    msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
    ControlBuffer control = {};
    if (!descriptors.empty()) {
      const size_t size = descriptors.size() * sizeof(int);
      message.msg_control = control.bytes;
      message.msg_controllen = CMSG_SPACE(size);
      cmsghdr* header = CMSG_FIRSTHDR(&message);
      header->cmsg_len = CMSG_LEN(size);
      header->cmsg_level = SOL_SOCKET;
      header->cmsg_type = SCM_RIGHTS;
      memcpy(CMSG_DATA(header), descriptors.data(), size);
    }
    const ssize_t count = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
    if (count < 0 && errno == ETOOMANYREFS) {
      return absl::UnavailableError("more descriptors wait for the server than 'ulimit -n' allows");
    }
    if (count < 0) return absl::UnavailableError(absl::StrCat("send failed: ", strerror(errno)));
    bytes.remove_prefix(count);
    descriptors = {};
  }
  return absl::OkStatus();
}

absl::Status Receive(int socket, absl::Span<char> buffer, std::vector<Descriptor>* descriptors) {
  while (!buffer.empty()) {
    iovec data = {.iov_base = buffer.data(), .iov_len = buffer.size()};
    msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
    ControlBuffer control;
    if (descriptors != nullptr) {
      message.msg_control = control.bytes;
      message.msg_controllen = sizeof control.bytes;
    }
    const ssize_t count = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    if (count < 0) return absl::UnavailableError(absl::StrCat("receive failed: ", strerror(errno)));
    if (count == 0) return absl::UnavailableError("the connection was closed");
    buffer.remove_prefix(count);
    if (descriptors == nullptr) continue;
    for (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr;
         header = CMSG_NXTHDR(&message, header)) {
      if (header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS) continue;
      const auto* received = reinterpret_cast<const int*>(CMSG_DATA(header));
      for (size_t i = 0; i < (header->cmsg_len - CMSG_LEN(0)) / sizeof(int); ++i) {
        descriptors->emplace_back(received[i]);
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace mlird
