#include "lib/base/network.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/base/descriptor.h"
#include "lib/base/status_macros.h"

namespace mlird {

std::string HostPort::BareHost() const {
  return std::string(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
}

absl::StatusOr<HostPort> SplitHostPort(const std::string& address) {
  const size_t colon = address.rfind(':');
  HostPort place = {.host = address.substr(0, colon)};
  const bool is_bracketed = place.host.starts_with('[') && place.host.ends_with(']');
  if (colon == std::string::npos || place.host.empty() ||
      place.host.find_first_of(is_bracketed ? "/ " : "/ :") != std::string::npos ||
      !absl::SimpleAtoi(address.substr(colon + 1), &place.port) || place.port < 0 ||
      place.port > UINT16_MAX) {
    return absl::InvalidArgumentError(absl::StrCat(
        "'", address, "' is not an address; write unix:PATH, or HOST:PORT such as localhost:7433"));
  }
  return place;
}

std::optional<std::string> UnixSocketPath(const std::string& address) {
  absl::string_view path = address;
  if (!absl::ConsumePrefix(&path, "unix://") && !absl::ConsumePrefix(&path, "unix:")) {
    return std::nullopt;
  }
  if (path.empty()) return std::nullopt;
  return std::string(path);
}

bool IsLoopback(const std::string& address) {
  const absl::StatusOr<HostPort> place = SplitHostPort(address);
  if (!place.ok()) return false;
  const std::string host = place->BareHost();
  in_addr v4 = {};
  in6_addr v6 = {};
  return absl::EqualsIgnoreCase(host, "localhost") ||
         (inet_pton(AF_INET, host.c_str(), &v4) == 1 && ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET) ||
         (inet_pton(AF_INET6, host.c_str(), &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6));
}

absl::Status CheckCanListen(const std::string& address) {
  MLIRD_ASSIGN_OR_RETURN(const HostPort place, SplitHostPort(address));
  const std::string failure = "cannot listen on " + address;
  const addrinfo hints = {.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error =
      getaddrinfo(place.BareHost().c_str(), absl::StrCat(place.port).c_str(), &hints, &found);
  if (error != 0) return absl::NotFoundError(absl::StrCat(failure, ": ", gai_strerror(error)));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);

  // A name can stand for an address that this machine lacks, as localhost does for ::1.
  absl::Status status;
  bool any_works = false;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    const Descriptor trial(socket(entry->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const int yes = 1;
    setsockopt(trial.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (bind(trial.get(), entry->ai_addr, entry->ai_addrlen) == 0) {
      any_works = true;
    } else if (errno == EADDRINUSE) {
      return absl::AlreadyExistsError(failure + ": the port is already in use");
    } else {
      status = absl::ErrnoToStatus(errno, failure);
    }
  }
  return any_works ? absl::OkStatus() : status;
}

}  // namespace mlird
