#include "client/bazel/bazel_worker.h"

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
#include "client/render/exit_codes.h"
#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "google/protobuf/util/delimited_message_util.h"
#include "lib/base/descriptor.h"
#include "lib/base/encoding.h"
#include "lib/base/status_macros.h"
#include "lib/base/units.h"
#include "lib/wire/fields.h"
#include "mlird/client.h"
#include "mlird/internal/bazel_worker.pb.h"

namespace mlird {
namespace {

using internal::WorkRequest;
using internal::WorkResponse;

// Bazel's own default limit on what an action may print.
constexpr uint64_t kMaxShownBytes = kMiB;

// Runs one request, with nothing on its standard input.
absl::StatusOr<WorkResponse> Run(Client& client, const std::vector<std::string>& arguments,
                                 const std::string& folder) {
  if (arguments.empty() || arguments[0] != "compile") {
    return absl::InvalidArgumentError(
        "a worker runs only 'mlird compile', so its arguments have to start with 'compile'");
  }
  if (access((std::filesystem::path(folder) / ".").c_str(), X_OK) != 0) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot enter '", folder, "'"));
  }
  MLIRD_ASSIGN_OR_RETURN(const Descriptor input, CreateMemoryFile());
  MLIRD_ASSIGN_OR_RETURN(const Descriptor messages, CreateMemoryFile());
  const Console console = {.input = input.get(), .output = messages.get(), .error = messages.get()};
  WorkResponse response;
  response.set_exit_code(RunCommandLine(
      arguments, {.client = client, .console = console, .folder = folder, .shares_client = true}));
  response.set_output(ValidUtf8(ReadFromStart(messages.get(), kMaxShownBytes).value_or("")));
  if (FileSize(messages.get()) > kMaxShownBytes) *response.mutable_output() += "...\n";
  return response;
}

class Worker {
 public:
  Worker(ClientOptions options, std::vector<std::string> startup_arguments)
      : client_(std::move(options)), startup_arguments_(std::move(startup_arguments)) {}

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
      if (found != under_way_.end()) found->second->Cancel();
      return;
    }
    const auto action = std::make_shared<Cancellation>();
    under_way_[request.request_id()] = action;
    ++threads_;
    std::thread([this, request, action] { Answer(request, *action); }).detach();
  }

  void CancelAll() {
    const absl::MutexLock lock(&mutex_);
    for (const auto& [id, action] : under_way_) action->Cancel();
  }

 private:
  void Answer(const WorkRequest& request, Cancellation& action) {
    std::vector<std::string> arguments = startup_arguments_;
    arguments.insert(arguments.end(), request.arguments().begin(), request.arguments().end());
    absl::StatusOr<WorkResponse> ran;
    action.Run([&] { ran = Run(client_, arguments, request.sandbox_dir()); });
    WorkResponse response = ran.value_or(WorkResponse());
    if (!ran.ok()) {
      response.set_exit_code(kExitUsage);
      response.set_output(ValidUtf8(absl::StrCat("mlird: error: ", ran.status().message(), "\n")));
    }
    if (action.cancelled()) {
      response.Clear();
      response.set_was_cancelled(true);
    }
    response.set_request_id(request.request_id());

    const absl::MutexLock lock(&mutex_);
    under_way_.erase(request.request_id());
    google::protobuf::util::SerializeDelimitedToFileDescriptor(response, STDOUT_FILENO);
    --threads_;
  }

  Client client_;
  const std::vector<std::string> startup_arguments_;
  absl::Mutex mutex_;
  std::map<int32_t, std::shared_ptr<Cancellation>> under_way_ ABSL_GUARDED_BY(mutex_);
  int threads_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace

absl::Status RunBazelWorker(const std::vector<std::string>& startup_arguments) {
  MLIRD_ASSIGN_OR_RETURN(ClientOptions options, ClientOptions::FromEnvironment());
  Worker worker(std::move(options), startup_arguments);
  google::protobuf::io::FileInputStream stream(STDIN_FILENO);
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
  const absl::StatusOr<std::string> text = ReadTextFile(std::string(path), 16 * kMiB);
  if (!text.ok()) return AsUsageError(text.status());
  arguments.pop_back();
  const absl::string_view lines = absl::StripSuffix(*text, "\n");
  for (const absl::string_view line : absl::StrSplit(lines, '\n')) {
    arguments.emplace_back(absl::StripSuffix(line, "\r"));
  }
  return absl::OkStatus();
}

}  // namespace mlird
