#include "client/api/local_server.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "lib/base/files.h"
#include "lib/base/installation.h"
#include "lib/base/network.h"
#include "lib/base/peer.h"
#include "lib/base/process.h"
#include "lib/base/socket.h"
#include "lib/base/status_macros.h"
#include "lib/base/units.h"

namespace mlird {
namespace {

constexpr char kNotRunning[] = "no local server is running";

// The folder of mlird-server: this program's own, or else one on the PATH.
absl::StatusOr<std::string> FindServerFolder() {
  const std::string folders = absl::StrCat(ProgramFolder(), ":", GetEnvironment("PATH"));
  for (const absl::string_view folder : absl::StrSplit(folders, ':', absl::SkipEmpty())) {
    const std::string program = absl::StrCat(folder, "/", kServerProgram);
    if (access(program.c_str(), X_OK) != 0) continue;
    std::error_code error;
    return folder == ProgramFolder()
               ? std::string(folder)
               : std::filesystem::canonical(program, error).parent_path().string();
  }
  return absl::FailedPreconditionError(absl::StrCat(
      kServerProgram,
      " is neither beside this program nor on the PATH; install it or set MLIRD_SERVER"));
}

// Whether the server at `socket` has to make way for a new one: it is of another build, or has kept
// the limits of the caller that started it. One started by hand has no stamp, and stays.
bool MustMakeWay(const std::string& path, const Descriptor& socket) {
  const std::string stamp = ReadFile(SocketLockPath(path)).value_or("");
  const absl::StatusOr<std::string> folder = FindServerFolder();
  const pid_t pid = PeerCredentials(socket.get()).value_or(ucred{}).pid;
  // A sandbox may not show the process, which then cannot be told to.
  if (stamp.empty() || !folder.ok() || pid == 0) return false;
  return stamp != BuildStamp(*folder) || (IsMoreLimited(pid) && SeesSameFiles(pid));
}

absl::Status StartServer(const Home& home, const std::string& path) {
  MLIRD_ASSIGN_OR_RETURN(const std::string folder, FindServerFolder());
  MLIRD_ASSIGN_OR_RETURN(auto errors, CreateSocketPair(SOCK_STREAM));
  std::vector<std::string> environment = CurrentEnvironment();
  if (!GetEnvironment("MLIRD_HOME").empty()) {  // It may be relative.
    std::erase_if(environment,
                  [](const std::string& entry) { return entry.starts_with("MLIRD_HOME="); });
    environment.push_back("MLIRD_HOME=" + home.state_folder);
  }
  const std::string idle = GetEnvironment("MLIRD_IDLE_TIMEOUT");
  MLIRD_ASSIGN_OR_RETURN(
      const pid_t pid,
      Spawn({.argv = {absl::StrCat(folder, "/", kServerProgram), "--local", "--listen",
                      "unix:" + path, "--idle-timeout", idle.empty() ? "30m" : idle},
             .environment = environment,
             .descriptors = {-1, -1, errors.second.get()},
             .working_directory = "/",
             .new_session = true}));
  errors.second.Reset();
  waitpid(pid, nullptr, 0);
  MLIRD_ASSIGN_OR_RETURN(const std::string said, ReadAll(errors.first.get()));
  if (said.empty()) return absl::OkStatus();
  return absl::InternalError(
      absl::StrCat("the local server did not start: ", absl::StripAsciiWhitespace(said)));
}

// Waits for a server that is starting or leaving. Returns its socket if it turns out to listen,
// and nothing once its lock is free. AlreadyExists: the lock is held, and nobody here listens.
absl::StatusOr<Descriptor> AwaitSocketOrVacancy(const std::string& path) {
  bool told_to_leave = false;
  // A server listens a moment after it has taken the lock.
  for (const absl::Time start = absl::Now();
       absl::Now() < start + absl::Seconds(told_to_leave ? 30 : 1);
       absl::SleepFor(absl::Milliseconds(2))) {
    absl::StatusOr<Descriptor> socket = ConnectToUnixSocket(path);
    if (socket.ok() && !MustMakeWay(path, *socket)) return socket;
    if (socket.ok() && !std::exchange(told_to_leave, true)) {
      // It gives up the socket at once, and finishes its jobs.
      MLIRD_ASSIGN_OR_RETURN(const ucred peer, PeerCredentials(socket->get()));
      if (peer.uid == geteuid() && kill(peer.pid, SIGTERM) == 0) kill(peer.pid, SIGCONT);
    }
    absl::Status vacancy = LockFile(SocketLockPath(path), /*wait=*/false).status();
    if (vacancy.ok()) return Descriptor();
    if (!absl::IsAlreadyExists(vacancy)) return vacancy;
  }
  return absl::AlreadyExistsError(
      absl::StrCat("a server holds ", SocketLockPath(path), ", and neither answers nor leaves"));
}

absl::StatusOr<Descriptor> ConnectToLocalServer(bool may_start) {
  MLIRD_ASSIGN_OR_RETURN(const Home home, Home::Find());
  const std::string paths[] = {home.socket(), home.machine_socket()};
  for (const std::string& path : paths) {
    absl::StatusOr<Descriptor> socket = ConnectToUnixSocket(path);
    if (socket.ok() && (!may_start || !MustMakeWay(path, *socket))) return socket;
  }
  if (!may_start) return absl::FailedPreconditionError(kNotRunning);

  MLIRD_RETURN_IF_ERROR(CreatePrivateFolder(home.runtime_folder));
  MLIRD_ASSIGN_OR_RETURN(const Descriptor turn,
                         LockFile(home.runtime_folder + "/start.lock", /*wait=*/true));
  const std::string* path = &paths[ConnectToUnixSocket(paths[1]).ok() ? 1 : 0];
  absl::StatusOr<Descriptor> socket = AwaitSocketOrVacancy(*path);
  if (absl::IsAlreadyExists(socket.status())) socket = AwaitSocketOrVacancy(*(path = &paths[1]));
  if (!socket.ok() || socket->valid()) return socket;
  MLIRD_RETURN_IF_ERROR(StartServer(home, *path));
  socket = ConnectToUnixSocket(*path);
  if (!socket.ok()) return absl::UnavailableError(socket.status().message());
  return socket;
}

}  // namespace

bool IsNotRunning(const absl::Status& status) {
  return absl::IsFailedPrecondition(status) && status.message() == kNotRunning;
}

bool UsesUnixSocket(const ClientOptions& options) {
  return options.server.empty() || UnixSocketPath(options.server).has_value();
}

absl::StatusOr<UnixConnection> ConnectToUnixServer(const ClientOptions& options) {
  const bool is_local = options.server.empty();
  absl::StatusOr<Descriptor> socket = is_local
                                          ? ConnectToLocalServer(options.start_local_server)
                                          : ConnectToUnixSocket(*UnixSocketPath(options.server));
  if (!socket.ok()) {
    if (is_local || absl::IsPermissionDenied(socket.status())) return socket.status();
    return absl::UnavailableError(socket.status().message());
  }
  MLIRD_ASSIGN_OR_RETURN(const ucred peer, PeerCredentials(socket->get()));
  if (is_local && peer.uid != geteuid()) {
    return absl::PermissionDeniedError(absl::StrCat("the local server's socket is served by user ",
                                                    peer.uid,
                                                    "; set MLIRD_HOME to a folder of your own"));
  }
  return UnixConnection{.socket = *std::move(socket),
                        .is_own = peer.uid == geteuid() && SeesSameFiles(peer.pid)};
}

absl::Status NoAnswerError(ClientOptions options, absl::Duration waited) {
  const std::string server = options.server.empty() ? "the local server" : options.server;
  options.start_local_server = false;
  if (UsesUnixSocket(options)) {
    const absl::StatusOr<UnixConnection> connection = ConnectToUnixServer(options);
    const pid_t pid =
        connection.ok() ? PeerCredentials(connection->socket.get()).value_or(ucred{}).pid : 0;
    if (IsStopped(pid)) {
      return absl::UnavailableError(
          absl::StrCat(server, " is stopped; 'kill -CONT ", pid, "' resumes it"));
    }
  }
  return absl::UnavailableError(
      absl::StrCat(server, " has not answered in ", FormatElapsed(waited)));
}

}  // namespace mlird
