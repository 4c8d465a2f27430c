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
#include "lib/base/peer.h"
#include "lib/base/socket.h"
#include "lib/base/status_macros.h"
#include "lib/base/thread.h"
#include "lib/wire/frames.h"
#include "server/net/direct_call.h"
#include "server/net/endpoint.h"
#include "server/net/listener.h"
#include "server/rpc/backend.h"
#include "server/rpc/outbox.h"

namespace mlird {
namespace {

// For a connection's first byte, and then for the rest of a drop-in's request.
constexpr int kGreetingSeconds = 30;

Caller CallerOf(const ucred& peer) {
  const bool is_same_user = peer.uid == geteuid();
  // From a container or a sandbox, an open job would read and write other files than its caller's.
  const bool is_guest = is_same_user && !SeesSameFiles(peer.pid);
  return {.name = absl::StrCat(is_guest ? "guest:" : "user:", peer.uid),
          .is_administrator = is_same_user || peer.uid == 0,
          .is_owner = is_same_user && !is_guest};
}

// A file that the server has made, and holds open. Once its folder has been removed, the path may
// be another server's.
class OwnFile {
 public:
  explicit OwnFile(std::string path) : path_(std::move(path)), identity_(Identify()) {}

  const std::string& path() const { return path_; }
  bool IsInPlace() const { return Identify() == identity_; }
  void Remove() const {
    if (IsInPlace()) unlink(path_.c_str());
  }

 private:
  std::pair<dev_t, ino_t> Identify() const {
    struct stat info = {};
    lstat(path_.c_str(), &info);
    return {info.st_dev, info.st_ino};
  }

  const std::string path_;
  const std::pair<dev_t, ino_t> identity_;
};

class UnixListener : public Listener {
 public:
  UnixListener(Backend& backend, const std::string& path, Descriptor lock, Descriptor socket)
      : backend_(backend),
        socket_file_(path),
        lock_file_(SocketLockPath(path)),
        lock_(std::move(lock)),
        socket_(std::move(socket)) {}

  ~UnixListener() override {
    UnixListener::BeginDraining();
    absl::MutexLock lock(&mutex_);
    for (const int connection : connections_) shutdown(connection, SHUT_RDWR);
    mutex_.Await(absl::Condition(+[](int* count) { return *count == 0; }, &threads_));
    endpoints_.clear();
  }

  std::string address() const override { return "unix:" + socket_file_.path(); }
  bool IsCutOff() const override { return !socket_file_.IsInPlace(); }

  // Gives the path up at once, for the server that comes next.
  void BeginDraining() override {
    if (!acceptor_.joinable()) return;
    socket_file_.Remove();
    is_draining_ = true;
    shutdown(socket_.get(), SHUT_RDWR);
    acceptor_.join();
    socket_.Reset();
    lock_file_.Remove();
    lock_.Reset();
    const absl::MutexLock lock(&mutex_);
    for (const auto& [caller, endpoint] : endpoints_) endpoint->BeginDraining();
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
      // While some calls are under way, the others wait for those to make room.
      while (!StartThreadFor(connection)) {
        if (is_draining_ || CountThreads() == 0) {
          Serve(std::move(connection), OutOfThreadsError());
          break;
        }
        absl::SleepFor(absl::Milliseconds(2));
      }
    }
  }

  int CountThreads() {
    const absl::MutexLock lock(&mutex_);
    return threads_;
  }

  // Takes `connection` if it succeeds.
  bool StartThreadFor(Descriptor& connection) {
    const absl::MutexLock lock(&mutex_);
    if (threads_ >= max_threads_) return false;
    Thread thread([this, fd = connection.get()] {
      Serve(Descriptor(fd), absl::OkStatus());
      const absl::MutexLock lock(&mutex_);
      --threads_;
    });
    if (!thread.has_started()) return false;
    thread.Detach();
    ++threads_;
    connections_.insert(connection.Release());
    return true;
  }

  void Serve(Descriptor connection, const absl::Status& refusal) {
    const timeval patience = {.tv_sec = refusal.ok() ? kGreetingSeconds : 1};
    setsockopt(connection.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const absl::StatusOr<ucred> peer = PeerCredentials(connection.get());
    const Caller caller = CallerOf(peer.value_or(ucred{}));
    char first = 0;
    const bool is_let_in = recv(connection.get(), &first, 1, MSG_PEEK) == 1 && peer.ok() &&
                           (peer->uid == geteuid() || !backend_.engine.settings().owner_only);
    const bool is_direct = first == kDirectGreeting || first == kPlainGreeting;
    if (is_let_in && is_direct && peer->uid == geteuid())
      ServeDirectCall(backend_.engine, caller, connection.get(), refusal);

    const absl::MutexLock lock(&mutex_);
    connections_.erase(connection.get());
    if (!is_let_in || is_direct || !refusal.ok()) return;
    // Each caller has an endpoint, so that a call's caller cannot be mistaken.
    std::unique_ptr<Endpoint>& endpoint = endpoints_[caller.name];
    if (endpoint == nullptr) {
      const Gate gate([caller](const grpc::ServerContext&) { return Caller(caller); },
                      /*compress=*/false);
      endpoint = Endpoint::Start(backend_, gate, [](grpc::ServerBuilder&) {});
    }
    if (endpoint == nullptr) {
      endpoints_.erase(caller.name);
    } else {
      endpoint->Adopt(std::move(connection));
    }
  }

  Backend& backend_;
  const OwnFile socket_file_;
  const OwnFile lock_file_;
  // A drop-in's call holds its connection, its folder and its caller's streams.
  const int max_threads_ = MaxCallThreads(/*descriptors_per_call=*/12);
  std::atomic<bool> is_draining_ = false;
  Descriptor lock_;
  Descriptor socket_;
  absl::Mutex mutex_;
  // By the name of their caller.
  std::map<std::string, std::unique_ptr<Endpoint>> endpoints_ ABSL_GUARDED_BY(mutex_);
  // Those that a thread here serves, and gRPC does not.
  std::set<int> connections_ ABSL_GUARDED_BY(mutex_);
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
