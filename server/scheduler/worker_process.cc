#include "server/scheduler/worker_process.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/base/elf_file.h"
#include "lib/base/installation.h"
#include "lib/base/process.h"
#include "lib/base/socket.h"
#include "lib/base/status_macros.h"
#include "lib/base/units.h"
#include "lib/job/named_paths.h"
#include "lib/wire/fields.h"
#include "lib/wire/flight_record.h"
#include "lib/wire/frames.h"
#include "server/scheduler/probes.h"
#include "server/scheduler/programs.h"
#include "server/scheduler/stand_in/bare_tool.h"

namespace mlird {

// How a program has to be started.
struct Launch {
  bool as_is = false;
  // Why it is served as it is, though it has mlird::worker.
  std::string note;
  bool is_script = false;
  // The library to load into it, for a program that is neither linked nor served as it is.
  std::string probes;
};

namespace {

constexpr absl::Duration kStartTime = absl::Seconds(60);
constexpr absl::Duration kForkTime = absl::Seconds(30);
// How long a worker that somebody has stopped may keep a job waiting.
constexpr absl::Duration kMaxStoppedTime = absl::Seconds(5);
constexpr int kQuitMilliseconds = 2'000;
constexpr uint64_t kMaxPrintedBytes = 2000;

absl::StatusOr<Launch> ChooseLaunch(const std::string& program) {
  const Descriptor file(open(program.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file.valid()) return absl::FailedPreconditionError(strerror(errno));
  std::error_code error;
  if (!std::filesystem::is_regular_file(program, error)) {
    return absl::FailedPreconditionError("it is not a file");
  }
  for (const char* client : {"/mlird", "/mlird-opt", "/mlird-translate", "/mlird-runner"}) {
    if (!std::filesystem::equivalent(program, ProgramFolder() + client, error)) continue;
    return absl::FailedPreconditionError("it is a client of mlird; name the compiler itself");
  }
  const ElfFile elf(file.get());
  if (!elf.valid()) {
    return Launch{.is_script = true};
  }
  Launch launch;
  if (const std::optional<bool> is_current = HasCurrentWorker(file.get())) {
    if (*is_current) return launch;
    launch.note = "it has the mlird::worker of another release; link it again with this one";
  }
  launch.as_is = true;
  const std::vector<Elf64_Phdr> segments = elf.Segments();
  if (std::ranges::count(segments, PT_INTERP, &Elf64_Phdr::p_type) > 0) return launch;
  return absl::FailedPreconditionError(
      "it is not a dynamically linked program, nor linked with mlird::worker");
}

// When the machine runs out of memory, the kernel then kills a job and not the server.
void OfferToOomKiller(pid_t pid) {
  const std::string path = absl::StrCat("/proc/", pid, "/oom_score_adj");
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  WriteAll(file.get(), "1000").IgnoreError();
}

absl::StatusOr<pid_t> SpawnParent(const std::string& program, const v1::Toolchain& toolchain,
                                  const Launch& launch, int control, int printed) {
  // Every child has its parent's memory, so the server's environment stays out of it.
  SpawnOptions options = {.argv = {program},
                          // Or each child would bind the same symbols again.
                          .environment = std::vector<std::string>{"LD_BIND_NOW=1"},
                          .descriptors = {-1, printed, printed, control},
                          .working_directory = "/",
                          .new_session = true};
  const std::string& own_path = toolchain.library_path();
  if (const std::string path = own_path.empty() ? GetEnvironment("LD_LIBRARY_PATH") : own_path;
      !path.empty()) {
    options.environment->push_back("LD_LIBRARY_PATH=" + path);
  }
  if (const absl::StatusOr<Home> home = Home::Find(); home.ok()) {
    options.environment->push_back(
        absl::StrCat(kProofsVariable, "=", home->state_folder, "/seams"));
  }
  if (!launch.as_is && launch.probes.empty()) {
    options.environment->push_back(absl::StrCat(kWorkerVariable, "=1"));
    return Spawn(options);
  }
  // By descriptor, since LD_PRELOAD cannot hold a space or a colon.
  const std::string path = LibraryFolder() + "/" + kPreloadLibrary;
  const Descriptor preload(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!preload.valid()) return absl::ErrnoToStatus(errno, "cannot read " + path);
  options.descriptors.push_back(preload.get());
  options.environment->insert(
      options.environment->end(),
      {absl::StrCat("LD_PRELOAD=/proc/self/fd/", kPreloadDescriptor),
       absl::StrCat(kForkServerVariable, "=",
                    launch.as_is ? LibraryFolder() + "/" + kForkServerLibrary : launch.probes)});
  return Spawn(options);
}

absl::Status AwaitGreeting(int control, const std::function<bool()>& is_cancelled) {
  constexpr int kLookMilliseconds = 50;
  for (const absl::Time end = absl::Now() + kStartTime; absl::Now() < end;) {
    if (IsReadable(control, kLookMilliseconds)) return absl::OkStatus();
    if (is_cancelled()) return absl::CancelledError("the job was cancelled");
  }
  return absl::FailedPreconditionError("it was not ready after " + FormatElapsed(kStartTime));
}

// File times come from this clock, which is behind the exact one.
absl::Time FileClockNow() {
  timespec now = {};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return absl::TimeFromTimespec(now);
}

}  // namespace

absl::StatusOr<std::unique_ptr<WorkerProcess>> WorkerProcess::Start(
    const std::string& program, const v1::Toolchain& toolchain,
    const std::function<bool()>& is_cancelled) {
  const absl::Time start = FileClockNow();
  MLIRD_ASSIGN_OR_RETURN(Launch launch, ChooseLaunch(program));
  if (toolchain.no_probes() && !launch.is_script) {
    launch = {.as_is = true, .note = "it was added with --no-probes; add it again without that"};
  }
  MLIRD_ASSIGN_OR_RETURN(auto process, Start(program, toolchain, launch, start, is_cancelled));
  // Only the loader can tell which libMLIR.so a program gets.
  if (auto probes =
          launch.as_is && launch.note.empty() ? FindProbes(process->hello()) : std::nullopt) {
    if (!probes->library.empty()) {
      auto probed = Start(program, toolchain, {.probes = probes->library}, start, is_cancelled);
      if (absl::IsCancelled(probed.status())) return probed;
      if (probed.ok() && (*probed)->Has(v1::CAPABILITY_PASS_REPRODUCERS)) {
        process = *std::move(probed);
      } else {
        probes->lack_reason = probed.ok()
                                  ? (*probed)->hello().lack_reason()
                                  : absl::StrCat("the probes do not start in it (",
                                                 probed.status().message(), "); ", probes->remedy);
      }
    }
    if (process->is_as_is()) process->hello_.set_lack_reason(probes->lack_reason);
    process->code_->Watch(probes->built, start);
  }
  if (launch.as_is || process->Has(v1::CAPABILITY_PASS_REPRODUCERS)) return process;
  // Its probes see nothing, not even where to take the fault signals back.
  return Start(program, toolchain, {.as_is = true, .note = process->hello().lack_reason()}, start,
               is_cancelled);
}

absl::StatusOr<std::unique_ptr<WorkerProcess>> WorkerProcess::Start(
    const std::string& program, const v1::Toolchain& toolchain, const Launch& launch,
    absl::Time start, const std::function<bool()>& is_cancelled) {
  MLIRD_ASSIGN_OR_RETURN(auto control, CreateSocketPair(SOCK_STREAM));
  MLIRD_ASSIGN_OR_RETURN(const Descriptor printed, CreateMemoryFile());
  MLIRD_RETURN_IF_ERROR(SendFrame(control.first.get(), toolchain));
  const absl::StatusOr<pid_t> pid =
      SpawnParent(program, toolchain, launch, control.second.get(), printed.get());
  if (!pid.ok()) return absl::FailedPreconditionError(pid.status().message());
  control.second.Reset();
  OfferToOomKiller(*pid);

  if (absl::Status ready = AwaitGreeting(control.first.get(), is_cancelled); !ready.ok()) {
    kill(-*pid, SIGKILL);
    return ready;
  }
  internal::WorkerHello hello;
  if (!ReceiveFrame(control.first.get(), hello).ok()) {
    const std::string text = ValidUtf8(ReadFromStart(printed.get(), kMaxPrintedBytes).value_or(""));
    const absl::string_view said = absl::StripAsciiWhitespace(text);
    if (said.empty() && !launch.is_script) {
      // If it was killed, another try may work.
      return absl::UnavailableError("it died without a word, as a program that is cut short does");
    }
    if (!launch.is_script) return absl::FailedPreconditionError(said);
    return absl::FailedPreconditionError(
        absl::StrCat(said, said.empty() ? "" : "\n",
                     "it is not a compiled program, so it has to exec one with mlird::worker"));
  }
  if (!launch.note.empty()) hello.set_lack_reason(launch.note);

  std::vector<std::string> libraries(hello.libraries().begin(), hello.libraries().end());
  if (launch.is_script) libraries.push_back(program);
  auto code = std::make_shared<LoadedCode>(absl::StrCat("/proc/", *pid, "/exe"), libraries);
  code->Watch(program, start);
  // What a script runs.
  std::error_code error;
  const std::string running =
      std::filesystem::read_symlink(absl::StrCat("/proc/", *pid, "/exe"), error);
  if (launch.is_script) code->Watch(running, start);
  for (const std::string& path : libraries) {
    if (!IsSystemLibrary(BaseName(path))) code->Watch(path, start);
  }
  std::unique_ptr<WorkerProcess> process(
      new WorkerProcess(*pid, std::move(control.first), launch, std::move(hello), std::move(code)));
  process->is_opt_tool_ = toolchain.program().empty() || IsOptTool(program);
  return process;
}

void ChildProcess::Signal(int32_t signal) const {
  // It fails if the child is gone.
  if (SendStruct(leash.get(), signal).ok()) kill(worker, SIGCONT);
}

bool ChildProcess::AwaitWorker(absl::Duration patience) const {
  constexpr int kLookMilliseconds = 100;
  // Counted in looks, since the server may be stopped meanwhile too.
  for (absl::Duration waited; waited < patience; waited += absl::Milliseconds(kLookMilliseconds)) {
    if (IsReadable(leash.get(), kLookMilliseconds)) return true;
    if (waited >= kMaxStoppedTime) kill(worker, SIGCONT);
  }
  return false;
}

WorkerProcess::WorkerProcess(pid_t pid, Descriptor control, const Launch& launch,
                             internal::WorkerHello hello, std::shared_ptr<LoadedCode> code)
    : pid_(pid),
      control_(std::move(control)),
      is_linked_(!launch.as_is && launch.probes.empty()),
      is_as_is_(launch.as_is),
      hello_(std::move(hello)),
      code_(std::move(code)),
      kept_catalog_(std::make_unique<KeptCatalog>()) {}

WorkerProcess::~WorkerProcess() {
  // It kills and reaps its children, and then exits.
  shutdown(control_.get(), SHUT_WR);
  if (!IsDead()) kill(pid_, SIGCONT);
  if (!IsReadable(control_.get(), kQuitMilliseconds)) kill(pid_, SIGKILL);
}

absl::StatusOr<std::shared_ptr<WorkerProcess>> WorkerProcess::AsItIs(
    const std::string& program, const v1::Toolchain& toolchain,
    const std::function<bool()>& is_cancelled) {
  if (const absl::MutexLock lock(&mutex_); as_it_is_ != nullptr && !as_it_is_->IsDead()) {
    return as_it_is_;
  }
  MLIRD_ASSIGN_OR_RETURN(const std::shared_ptr<WorkerProcess> started,
                         Start(program, toolchain, {.as_is = true}, FileClockNow(), is_cancelled));
  const absl::MutexLock lock(&mutex_);
  return as_it_is_ = started;
}

bool WorkerProcess::IsDead() const { return IsReadable(control_.get()); }

bool WorkerProcess::Has(v1::Capability capability) const {
  return std::ranges::count(hello_.lacks(), capability) == 0;
}

absl::StatusOr<ChildProcess> WorkerProcess::RequestChild(Sealing sealing) {
  MLIRD_ASSIGN_OR_RETURN(auto leash, CreateSocketPair(SOCK_SEQPACKET));
  MLIRD_ASSIGN_OR_RETURN(auto channel, CreateSocketPair(SOCK_STREAM));
  MLIRD_ASSIGN_OR_RETURN(Descriptor record, CreateMemoryFile());
  if (ftruncate(record.get(), sizeof(FlightRecord)) != 0) {
    return absl::ErrnoToStatus(errno,
                               absl::StrCat("a job needs ", FormatSize(sizeof(FlightRecord)),
                                            " of shared memory, which 'ulimit -f' limits too"));
  }
  MLIRD_RETURN_IF_ERROR(SendStruct(control_.get(), ForkRequest{.sealing = sealing},
                                   {leash.second.get(), channel.second.get(), record.get()}));
  return ChildProcess{.worker = pid_,
                      .leash = std::move(leash.first),
                      .channel = std::move(channel.first),
                      .flight_record = std::move(record)};
}

std::optional<ChildProcess> WorkerProcess::TakeSpare(Sealing sealing) {
  const absl::MutexLock lock(&mutex_);
  const auto spare = std::ranges::find(spares_, sealing, &Spare::sealing);
  if (spare == spares_.end()) return std::nullopt;
  ChildProcess child = std::move(spare->child);
  spares_.erase(spare);
  return child;
}

absl::StatusOr<ChildProcess> WorkerProcess::TakeChild(Sealing sealing) {
  std::optional<ChildProcess> child = TakeSpare(sealing);
  if (!child) {
    MLIRD_ASSIGN_OR_RETURN(child, RequestChild(sealing));
  }
  if (!child->AwaitWorker(kForkTime)) {
    kill(pid_, SIGKILL);
    return absl::UnavailableError("the worker stopped answering");
  }
  const absl::StatusOr<ChildStarted> started = ReceiveStruct<ChildStarted>(child->leash.get());
  if (!started.ok()) return absl::UnavailableError("the worker died");
  if (started->pid < 0) {
    return absl::UnavailableError(
        absl::StrCat("the worker cannot fork: ", strerror(-started->pid)));
  }
  child->pid = started->pid;
  return *std::move(child);
}

void WorkerProcess::ForkSpare(Sealing sealing) {
  absl::StatusOr<ChildProcess> child = RequestChild(sealing);
  const absl::MutexLock lock(&mutex_);
  if (child.ok()) spares_.push_back({*std::move(child), sealing, absl::Now()});
}

void WorkerProcess::DropSpares(absl::Time forked_before) {
  const absl::MutexLock lock(&mutex_);
  std::erase_if(spares_, [&](const Spare& spare) { return spare.forked < forked_before; });
}

}  // namespace mlird
