// A unix socket. The server accepts by itself because gRPC does not say which user is calling, and
// because a drop-in's connection is not gRPC at all (see direct_call.h).

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <set>
#include <thread>

#include "absl/strings/str_cat.h"
#include "lib/base/files.h"
#include "lib/base/installation.h"
#include "lib/base/socket.h"
#include "lib/base/status_macros.h"
#include "lib/wire/frames.h"
#include "server/net/direct_call.h"
#include "server/net/endpoint.h"
#include "server/net/listener.h"
#include "server/rpc/backend.h"

namespace mlird {
namespace {

// For a connection's first byte, and then for the rest of a drop-in's request.
constexpr timeval kGreetingTime = {.tv_sec = 30};

Caller CallerOf(uid_t user) {
  const bool is_owner = user == geteuid();
  return {.name = absl::StrCat("user:", user),
          .is_administrator = is_owner || user == 0,
          .is_owner = is_owner};
}

class UnixListener : public Listener {
 public:
  UnixListener(Backend& backend, std::string path, Descriptor lock, Descriptor socket)
      : backend_(backend),
        path_(std::move(path)),
        lock_(std::move(lock)),
        socket_(std::move(socket)) {}

  ~UnixListener() override {
    UnixListener::BeginDraining();
    absl::MutexLock lock(&mutex_);
    for (const int connection : silent_) shutdown(connection, SHUT_RDWR);
    mutex_.Await(absl::Condition(+[](int* count) { return *count == 0; }, &threads_));
    endpoints_.clear();
  }

  std::string address() const override { return "unix:" + path_; }

  // Gives the path up at once, for the server that comes next.
  void BeginDraining() override {
    if (!acceptor_.joinable()) return;
    unlink(path_.c_str());
    shutdown(socket_.get(), SHUT_RDWR);
    acceptor_.join();
    socket_.Reset();
    unlink(SocketLockPath(path_).c_str());
    lock_.Reset();
    const absl::MutexLock lock(&mutex_);
    for (const auto& [user, endpoint] : endpoints_) endpoint->BeginDraining();
  }

 private:
  void Accept() {
    for (;;) {
      Descriptor connection(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
      if (!connection.valid()) {
        if (errno == EINVAL) return;             // Shut down.
        absl::SleepFor(absl::Milliseconds(10));  // Out of descriptors, until some call ends.
        continue;
      }
      const absl::MutexLock lock(&mutex_);
      ++threads_;
      silent_.insert(connection.get());
      std::thread([this, connection = std::move(connection)]() mutable {
        Serve(std::move(connection));
        const absl::MutexLock lock(&mutex_);
        --threads_;
      }).detach();
    }
  }

  void Serve(Descriptor connection) {
    setsockopt(connection.get(), SOL_SOCKET, SO_RCVTIMEO, &kGreetingTime, sizeof kGreetingTime);
    char first = 0;
    const bool spoke = recv(connection.get(), &first, 1, MSG_PEEK) == 1;
    {
      const absl::MutexLock lock(&mutex_);
      silent_.erase(connection.get());
    }
    const absl::StatusOr<ucred> peer = PeerCredentials(connection.get());
    if (!spoke || !peer.ok()) return;
    Caller caller = CallerOf(peer->uid);
    if (backend_.engine.settings().owner_only && !caller.is_owner) return;
    if (first == kDirectGreeting || first == kPlainGreeting) {
      if (caller.is_owner) ServeDirectCall(backend_.engine, caller, connection.get());
      return;
    }

    // Each user has an endpoint, so that a call's user cannot be mistaken.
    const absl::MutexLock lock(&mutex_);
    std::unique_ptr<Endpoint>& endpoint = endpoints_[peer->uid];
    if (endpoint == nullptr) {
      const Gate gate([caller](const grpc::ServerContext&) { return caller; }, /*compress=*/false);
      endpoint = Endpoint::Start(backend_, gate, [](grpc::ServerBuilder&) {});
    }
    if (endpoint == nullptr) {
      endpoints_.erase(peer->uid);
    } else {
      endpoint->Adopt(std::move(connection));
    }
  }

  Backend& backend_;
  const std::string path_;
  Descriptor lock_;
  Descriptor socket_;
  absl::Mutex mutex_;
  std::map<uid_t, std::unique_ptr<Endpoint>> endpoints_ ABSL_GUARDED_BY(mutex_);
  // The connections that have not sent their first byte.
  std::set<int> silent_ ABSL_GUARDED_BY(mutex_);
  int threads_ ABSL_GUARDED_BY(mutex_) = 0;
  std::thread acceptor_{[this] { Accept(); }};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> ListenOnUnix(Backend& backend, const std::string& path) {
  struct stat info = {};
  if (lstat(path.c_str(), &info) == 0 && !S_ISSOCK(info.st_mode) &&
      !backend.engine.settings().owner_only) {
    return absl::AlreadyExistsError(
        absl::StrCat("cannot listen on ", path, ": it exists, and is not a socket"));
  }
  // Whoever has the lock has the path, so a socket that is there now is a dead server's.
  absl::StatusOr<Descriptor> lock = LockFile(SocketLockPath(path), /*wait=*/false);
  if (absl::IsAlreadyExists(lock.status())) {
    return absl::AlreadyExistsError("another server is already listening on " + path);
  }
  MLIRD_RETURN_IF_ERROR(lock.status());
  // Only a server that a client started may be replaced by a client of another build.
  const std::string stamp = backend.engine.settings().local ? BuildStamp(ProgramFolder()) : "";
  if (ftruncate(lock->get(), 0) == 0) WriteAll(lock->get(), stamp).IgnoreError();
  unlink(path.c_str());

  MLIRD_ASSIGN_OR_RETURN(Descriptor socket, ListenOnUnixSocket(path));
  if (backend.engine.settings().owner_only) chmod(path.c_str(), 0600);
  return std::make_unique<UnixListener>(backend, path, *std::move(lock), std::move(socket));
}

}  // namespace mlird
