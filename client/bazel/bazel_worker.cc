#include "client/bazel/bazel_worker.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/mutex.h"
#include "client/api/cancellation.h"
#include "client/flags/command.h"
#include "client/flags/job_host.h"
#include "client/render/exit_codes.h"
#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "google/protobuf/util/delimited_message_util.h"
#include "lib/base/files.h"
#include "lib/base/process.h"
#include "lib/base/status_macros.h"
#include "lib/base/units.h"
#include "lib/wire/fields.h"
#include "mlird/client.h"
#include "mlird/internal/bazel_worker.pb.h"

namespace mlird {
namespace {

namespace fs = std::filesystem;
using internal::WorkRequest;
using internal::WorkResponse;

// Bazel's own default limit on what an action may print.
constexpr uint64_t kMaxShownBytes = kMiB;

Descriptor Duplicate(int fd) { return Descriptor(fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)); }

// A working folder, and a file for standard output and error.
struct Setting {
  Descriptor folder;
  Descriptor messages;

  void Enter() const {
    if (fchdir(folder.get()) != 0) abort();  // It was opened through ".", so it can be searched.
    dup2(messages.get(), STDOUT_FILENO);
    dup2(messages.get(), STDERR_FILENO);
  }
};

absl::StatusOr<Descriptor> OpenFolder(int from, const std::string& path) {
  Descriptor folder(openat(from, (fs::path(path) / ".").c_str(), O_PATH | O_CLOEXEC));
  if (folder.valid()) return folder;
  return absl::ErrnoToStatus(errno, absl::StrCat("cannot enter '", path, "'"));
}

// What the requests share.
struct Shared {
  explicit Shared(ClientOptions options) : client(std::move(options)) {}

  Client client;
  // Held by the thread whose Setting the process has.
  absl::Mutex turn;
  // The worker's own, which it has between turns.
  Setting home;
};

// One request.
class Action : public JobHost {
 public:
  explicit Action(Shared& shared) : shared_(shared) {}

  WorkResponse Run(const std::vector<std::string>& arguments, const std::string& folder) {
    WorkResponse response;
    if (const absl::Status status = Prepare(arguments, folder); !status.ok()) {
      response.set_exit_code(kExitUsage);
      response.set_output(ValidUtf8(absl::StrCat("mlird: error: ", status.message(), "\n")));
      return response;
    }
    {
      const absl::MutexLock lock(&shared_.turn);
      setting_.Enter();
      response.set_exit_code(RunCommandLine(arguments, this));
      shared_.home.Enter();
    }
    const int messages = setting_.messages.get();
    response.set_output(ValidUtf8(ReadFromStart(messages, kMaxShownBytes).value_or("")));
    if (FileSize(messages) > kMaxShownBytes) *response.mutable_output() += "...\n";
    return response;
  }

  // The command calls this in the middle of its turn.
  absl::StatusOr<v1::JobResult> Compile(const v1::Job& job) override
      ABSL_NO_THREAD_SAFETY_ANALYSIS {
    shared_.home.Enter();
    shared_.turn.Unlock();
    absl::StatusOr<v1::JobResult> result;
    cancellation_.Run([&] { result = shared_.client.Compile(job); });
    shared_.turn.Lock();
    setting_.Enter();
    return result;
  }

  Cancellation& cancellation() { return cancellation_; }

 private:
  absl::Status Prepare(const std::vector<std::string>& arguments, const std::string& folder) {
    if (arguments.empty() || arguments[0] != "compile") {
      return absl::InvalidArgumentError(
          "a worker runs only 'mlird compile', so its arguments have to start with 'compile'");
    }
    MLIRD_ASSIGN_OR_RETURN(setting_.folder, OpenFolder(shared_.home.folder.get(), folder));
    MLIRD_ASSIGN_OR_RETURN(setting_.messages, CreateMemoryFile());
    return absl::OkStatus();
  }

  Shared& shared_;
  Setting setting_;
  Cancellation cancellation_;
};

class Worker {
 public:
  Worker(Shared& shared, std::vector<std::string> startup_arguments, Descriptor responses)
      : shared_(shared),
        startup_arguments_(std::move(startup_arguments)),
        responses_(std::move(responses)) {}

  // Waits for the requests under way.
  ~Worker() {
    const absl::MutexLock lock(&mutex_);
    mutex_.Await(absl::Condition(+[](int* threads) { return *threads == 0; }, &threads_));
  }

  void Take(const WorkRequest& request) {
    const absl::MutexLock lock(&mutex_);
    if (request.cancel()) {
      // One that has been answered gets no second answer.
      const auto found = under_way_.find(request.request_id());
      if (found != under_way_.end()) found->second->cancellation().Cancel();
      return;
    }
    const auto action = std::make_shared<Action>(shared_);
    under_way_[request.request_id()] = action;
    ++threads_;
    std::thread([this, request, action] { Answer(request, *action); }).detach();
  }

  void CancelAll() {
    const absl::MutexLock lock(&mutex_);
    for (const auto& [id, action] : under_way_) action->cancellation().Cancel();
  }

 private:
  void Answer(const WorkRequest& request, Action& action) {
    std::vector<std::string> arguments = startup_arguments_;
    arguments.insert(arguments.end(), request.arguments().begin(), request.arguments().end());
    WorkResponse response = action.Run(arguments, request.sandbox_dir());
    if (action.cancellation().cancelled()) {
      response.Clear();
      response.set_was_cancelled(true);
    }
    response.set_request_id(request.request_id());

    const absl::MutexLock lock(&mutex_);
    under_way_.erase(request.request_id());
    google::protobuf::util::SerializeDelimitedToFileDescriptor(response, responses_.get());
    --threads_;
  }

  Shared& shared_;
  const std::vector<std::string> startup_arguments_;
  absl::Mutex mutex_;
  const Descriptor responses_ ABSL_GUARDED_BY(mutex_);
  std::map<int32_t, std::shared_ptr<Action>> under_way_ ABSL_GUARDED_BY(mutex_);
  int threads_ ABSL_GUARDED_BY(mutex_) = 0;
};

// A connection can be made at any time, and so in any request's folder.
void MakeSettingsAbsolute() {
  for (const char* name : {"MLIRD_HOME", "MLIRD_SERVER", "MLIRD_TOKEN_FILE", "MLIRD_TLS_CA",
                           "MLIRD_TLS_CERT", "MLIRD_TLS_KEY"}) {
    const std::string value = GetEnvironment(name);
    const std::string prefix = name == std::string_view("MLIRD_SERVER") ? "unix:" : "";
    if (value.empty() || !value.starts_with(prefix)) continue;
    std::error_code error;
    const std::string path = fs::absolute(value.substr(prefix.size()), error);
    if (!error) setenv(name, (prefix + path).c_str(), /*overwrite=*/1);
  }
}

}  // namespace

absl::Status RunBazelWorker(const std::vector<std::string>& startup_arguments) {
  MakeSettingsAbsolute();
  MLIRD_ASSIGN_OR_RETURN(ClientOptions options, ClientOptions::FromEnvironment());
  Shared shared(std::move(options));
  shared.home.messages = Duplicate(STDERR_FILENO);
  MLIRD_ASSIGN_OR_RETURN(shared.home.folder, OpenFolder(AT_FDCWD, ""));

  // The protocol moves out of the commands' reach.
  const Descriptor requests = Duplicate(STDIN_FILENO);
  Worker worker(shared, startup_arguments, Duplicate(STDOUT_FILENO));
  dup2(Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)).get(), STDIN_FILENO);
  shared.home.Enter();

  google::protobuf::io::FileInputStream stream(requests.get());
  bool at_end = false;
  for (WorkRequest request;
       google::protobuf::util::ParseDelimitedFromZeroCopyStream(&request, &stream, &at_end);
       request.Clear()) {
    worker.Take(request);
  }
  if (at_end) return absl::OkStatus();
  worker.CancelAll();
  return absl::InvalidArgumentError(
      "standard input is not a stream of WorkRequest messages; the action's "
      "requires-worker-protocol has to be \"proto\"");
}

absl::Status ExpandFlagFile(std::vector<std::string>& arguments) {
  if (arguments.empty() || std::ranges::count(arguments, "--") > 0) return absl::OkStatus();
  absl::string_view path = arguments.back();
  const bool is_alone = arguments.size() == (arguments[0] == "compile" ? 2 : 1);
  if (!absl::ConsumePrefix(&path, "--flagfile=") &&
      !(is_alone && absl::ConsumePrefix(&path, "@"))) {
    return absl::OkStatus();
  }
  const absl::StatusOr<std::string> text = ReadFile(std::string(path), 16 * kMiB);
  if (!text.ok()) return AsUsageError(text.status());
  arguments.pop_back();
  const absl::string_view lines = absl::StripSuffix(absl::StripPrefix(*text, "\xEF\xBB\xBF"), "\n");
  for (const absl::string_view line : absl::StrSplit(lines, '\n')) {
    arguments.emplace_back(absl::StripSuffix(line, "\r"));
  }
  return absl::OkStatus();
}

}  // namespace mlird
