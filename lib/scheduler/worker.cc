#include "lib/scheduler/worker.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "lib/base/log.h"
#include "lib/base/process.h"
#include "lib/base/socket.h"
#include "lib/base/status_macros.h"
#include "lib/wire/fields.h"
#include "lib/wire/flight_record.h"
#include "lib/wire/frames.h"
#include "lib/wire/zygote_protocol.h"
#include "mlird/internal/child.pb.h"

namespace mlird {
namespace {

constexpr int kStartMilliseconds = 60'000;
constexpr int kForkMilliseconds = 30'000;
constexpr int kQuitMilliseconds = 2'000;
constexpr absl::Duration kSpareLifetime = absl::Milliseconds(200);

// When the machine runs out of memory, the kernel then kills a job and not the server.
void OfferToOomKiller(pid_t pid) {
  const std::string path = absl::StrCat("/proc/", pid, "/oom_score_adj");
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  WriteAll(file.get(), "1000").IgnoreError();
}

}  // namespace

Worker::~Worker() {
  stopping_.Notify();
  supervisor_.join();
  const absl::MutexLock lock(&mutex_);
  if (!control_.valid()) return;
  // It kills and reaps its children, and then exits.
  shutdown(control_.get(), SHUT_WR);
  if (!IsReadable(control_.get(), kQuitMilliseconds)) kill(info_.pid, SIGKILL);
}

absl::Status Worker::Start() {
  const absl::MutexLock lock(&mutex_);
  return EnsureRunning();
}

absl::Status Worker::EnsureRunning() {
  if (control_.valid()) {
    if (!IsReadable(control_.get())) return absl::OkStatus();
    Log(absl::StrCat("worker ", info_.pid, " died; starting another"));
    control_.Reset();
    spares_.clear();
    info_.pid = 0;
    ++info_.restarts;
  }

  MLIRD_ASSIGN_OR_RETURN(auto control, CreateSocketPair(SOCK_STREAM));
  MLIRD_ASSIGN_OR_RETURN(const Descriptor printed, CreateMemoryFile());
  // Every child has its parent's memory, so the server's environment stays out of it.
  std::vector<std::string> environment = {absl::StrCat(kWorkerVariable, "=1")};
  if (const std::string path = GetEnvironment("LD_LIBRARY_PATH"); !path.empty()) {
    environment.push_back("LD_LIBRARY_PATH=" + path);
  }
  const absl::StatusOr<pid_t> pid =
      Spawn({.argv = {program_},
             .environment = environment,
             .descriptors = {-1, printed.get(), printed.get(), control.second.get()},
             .working_directory = "/",
             .new_session = true});
  if (!pid.ok()) return absl::InternalError(pid.status().message());
  control.second.Reset();
  OfferToOomKiller(*pid);

  internal::WorkerHello hello;
  const bool answered = IsReadable(control.first.get(), kStartMilliseconds);
  if (!answered) kill(*pid, SIGKILL);
  if (!answered || !ReceiveFrame(control.first.get(), hello).ok()) {
    const std::string text = ValidUtf8(ReadFromStart(printed.get(), 2000).value_or(""));
    // With nothing to say, it was killed, and another try may work.
    return {text.empty() ? absl::StatusCode::kUnavailable : absl::StatusCode::kInternal,
            absl::StrCat("the worker ", program_, " did not start", text.empty() ? "" : ": ",
                         absl::StripAsciiWhitespace(text))};
  }
  control_ = std::move(control.first);
  info_.pid = *pid;
  info_.mlir_version = hello.mlir_version();
  info_.seal_error = hello.seal_error();
  return absl::OkStatus();
}

absl::StatusOr<ChildProcess> Worker::RequestChild(bool sealed) {
  MLIRD_ASSIGN_OR_RETURN(auto leash, CreateSocketPair(SOCK_SEQPACKET));
  MLIRD_ASSIGN_OR_RETURN(auto channel, CreateSocketPair(SOCK_STREAM));
  MLIRD_ASSIGN_OR_RETURN(Descriptor record, CreateMemoryFile());
  if (ftruncate(record.get(), sizeof(FlightRecord)) != 0) {
    return absl::ErrnoToStatus(errno, "cannot create a flight record");
  }
  MLIRD_RETURN_IF_ERROR(SendStruct(control_.get(), ForkRequest{.sealed = sealed},
                                   {leash.second.get(), channel.second.get(), record.get()}));
  return ChildProcess{.leash = std::move(leash.first),
                      .channel = std::move(channel.first),
                      .flight_record = std::move(record)};
}

absl::StatusOr<ChildProcess> Worker::TakeChild(bool sealed) {
  ChildProcess child;
  pid_t parent = 0;
  {
    const absl::MutexLock lock(&mutex_);
    MLIRD_RETURN_IF_ERROR(EnsureRunning());
    parent = info_.pid;
    const auto spare = std::ranges::find(spares_, sealed, &Spare::sealed);
    if (spare == spares_.end()) {
      MLIRD_ASSIGN_OR_RETURN(child, RequestChild(sealed));
    } else {
      child = std::move(spare->child);
      spares_.erase(spare);
    }
  }
  if (!IsReadable(child.leash.get(), kForkMilliseconds)) {
    kill(parent, SIGKILL);
    return absl::UnavailableError("the worker stopped answering");
  }
  const absl::StatusOr<ChildStarted> started = ReceiveStruct<ChildStarted>(child.leash.get());
  if (!started.ok()) return absl::UnavailableError("the worker died");
  if (started->pid < 0) {
    return absl::UnavailableError(
        absl::StrCat("the worker cannot fork: ", strerror(-started->pid)));
  }
  child.pid = started->pid;
  return child;
}

void Worker::ForkSpare(bool sealed) {
  const absl::MutexLock lock(&mutex_);
  if (!control_.valid()) return;
  absl::StatusOr<ChildProcess> child = RequestChild(sealed);
  if (child.ok()) spares_.push_back({*std::move(child), sealed, absl::Now()});
}

void Worker::Supervise() {
  while (!stopping_.WaitForNotificationWithTimeout(kSpareLifetime)) {
    const absl::MutexLock lock(&mutex_);
    const absl::Time oldest = absl::Now() - kSpareLifetime;
    std::erase_if(spares_, [&](const Spare& spare) { return spare.forked < oldest; });
    if (!control_.valid()) continue;
    if (const absl::Status status = EnsureRunning(); !status.ok()) Log(status.message());
  }
}

Worker::Info Worker::info() const {
  const absl::MutexLock lock(&mutex_);
  return info_;
}

}  // namespace mlird
