#include "worker/runtime/child.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"
#include "lib/base/units.h"
#include "lib/job/command.h"
#include "lib/wire/frames.h"
#include "worker/runtime/imports.h"
#include "worker/runtime/seal.h"
#include "worker/runtime/virtual_files.h"

namespace mlird {
namespace {

constexpr uint64_t kDefaultStackBytes = 8 * kMiB;

// A sealed job is told its folder and its terminal otherwise, has its temporary files in memory,
// and can start no program.
constexpr std::string_view kVariablesOfNoUse[] = {"PWD",  "TERM",    "TMPDIR", "TMP",
                                                  "TEMP", "TEMPDIR", "PATH"};

// For every thread, as if the program had been started under this limit.
void SetStackLimit(uint64_t bytes) {
  rlimit limit = {};
  getrlimit(RLIMIT_STACK, &limit);
  limit.rlim_cur = std::min<rlim_t>(bytes, limit.rlim_max);
  setrlimit(RLIMIT_STACK, &limit);

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes == RLIM_INFINITY ? kDefaultStackBytes : bytes);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

absl::Status MoveAbove(int number, Descriptor& descriptor) {
  if (descriptor.get() > number) return absl::OkStatus();
  const int copy = fcntl(descriptor.get(), F_DUPFD_CLOEXEC, number + 1);
  if (copy < 0)
    return absl::FailedPreconditionError(
        absl::StrCat("its caller has descriptor ", number,
                     " open, and the server's 'ulimit -n' leaves no room above that"));
  descriptor.Reset(copy);
  return absl::OkStatus();
}

// --log-actions-to prints the name.
void TakeNameOf(const std::string& program) {
  const std::optional<Tool> tool = ToolOfProgram(program);
  prctl(PR_SET_NAME, tool ? ToolName(*tool) : &program[program.rfind('/') + 1]);
}

// The tool then finds them loaded, which takes no file. It is left to complain of any that is not.
void LoadAhead(const internal::ChildRequest& request) {
  if (request.plugins().empty()) return;
  std::ignore = chdir(request.working_directory().c_str());
  for (const std::string& path : request.plugins()) dlopen(path.c_str(), RTLD_LAZY | RTLD_GLOBAL);
  RedirectImports();
}

}  // namespace

Child::Child(Descriptor channel, FlightRecord& record)
    : channel_(std::move(channel)), record_(record) {}

Child& Child::Await(Descriptor channel, FlightRecord& record, const Seal* seal, bool seal_now) {
  prctl(PR_SET_NAME, "mlird-spare");
  SetStackLimit(kDefaultStackBytes);
  clearenv();
  Descriptor null_device(open("/dev/null", O_RDWR | O_CLOEXEC));
  absl::Status status = seal_now && seal != nullptr ? seal->Apply() : absl::OkStatus();

  Child& child = *new Child(std::move(channel), record);
  if (status.ok()) status = child.TakeJob(std::move(null_device), seal_now ? nullptr : seal);
  if (!status.ok()) {
    // It may have no standard error yet. Nobody reads this of a spare that was not needed.
    record.failure = Failure::kNotStarted;
    record.message.Set({status.message().data(), status.message().size()});
    _exit(EXIT_FAILURE);
  }
  return child;
}

absl::Status Child::TakeJob(Descriptor null_device, const Seal* late_seal) {
  std::vector<Descriptor> received;
  MLIRD_RETURN_IF_ERROR(
      ReceiveFrame(channel_.get(), request_, kMaxMessageBytes, &received).status());
  if (request_.has_open()) null_device.Reset();  // Its number may be one of the caller's.
  MLIRD_RETURN_IF_ERROR(PlaceDescriptors(received));

  if (request_.argv_size() > 0) TakeNameOf(request_.argv(0));
  const v1::Streams& streams = request_.streams();
  PretendTerminals(streams.output_is_terminal(), streams.error_is_terminal());
  if (!streams.terminal_type().empty()) setenv("TERM", streams.terminal_type().c_str(), 1);
  if (!request_.has_open()) {
    LoadAhead(request_);
    if (late_seal != nullptr) MLIRD_RETURN_IF_ERROR(late_seal->Apply());
    UseSentFiles(received, std::move(null_device));
    UseSentVariables();
    return absl::OkStatus();
  }

  const v1::OpenAccess& open = request_.open();
  for (const std::string& variable : open.environment()) {
    if (variable.find('=') != std::string::npos) putenv(const_cast<char*>(variable.c_str()));
  }
  umask(open.umask());
  if (open.stack_limit_bytes() != 0) SetStackLimit(open.stack_limit_bytes());
  const std::string& folder = request_.working_directory();
  if (!folder.empty() && chdir(folder.c_str()) != 0) {
    const absl::Status status =
        absl::ErrnoToStatus(errno, absl::StrCat("cannot enter '", folder, "'"));
    WriteAll(STDERR_FILENO, absl::StrCat("mlird: error: ", status.message(), "\n")).IgnoreError();
    _exit(EXIT_FAILURE);
  }
  ReportReadFiles();
  return absl::OkStatus();
}

absl::Status Child::PlaceDescriptors(std::vector<Descriptor>& received) {
  const auto& numbers = request_.descriptor_numbers();
  const auto lent = std::ranges::count_if(request_.files(), &internal::BundledFile::is_apart);
  if (std::ssize(received) != 1 + numbers.size() + lent) {
    return absl::InternalError("the job's descriptors did not all arrive");
  }
  int highest = STDERR_FILENO;
  for (const int number : numbers) highest = std::max(highest, number);
  MLIRD_RETURN_IF_ERROR(MoveAbove(highest, channel_));
  for (Descriptor& descriptor : received) MLIRD_RETURN_IF_ERROR(MoveAbove(highest, descriptor));

  // Those that the caller had closed stay closed.
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(standard);
  for (int i = 0; i < numbers.size(); ++i) {
    const Descriptor descriptor = std::move(received[i + 1]);
    if ((numbers[i] < 0 ? fchdir(descriptor.get()) : dup2(descriptor.get(), numbers[i])) < 0) {
      return absl::ErrnoToStatus(errno, "cannot take over the caller's descriptors");
    }
  }
  return absl::OkStatus();
}

void Child::UseSentFiles(std::vector<Descriptor>& received, Descriptor null_device) {
  VirtualFiles::Observer observer;
  observer.written = [this](const std::string& name, const std::string* contents) {
    internal::ChildEvent event;
    v1::File& file = *event.mutable_written_file();
    file.set_name(name);
    file.set_is_folder(contents == nullptr);
    if (contents != nullptr) file.set_contents(*contents);
    Report(event);
  };
  observer.removed = [this](const std::string& name) {
    internal::ChildEvent event;
    event.set_removed_file(name);
    Report(event);
  };
  observer.missing = [this](const std::string& name, bool is_needed) {
    if (IsDying()) return;
    internal::ChildEvent event;
    *(is_needed ? event.mutable_needed_file() : event.mutable_missing_file()) = name;
    Report(event);
    if (!is_needed) return;
    event.set_returned(EXIT_FAILURE);
    Report(event);
    _exit(EXIT_FAILURE);
  };
  files_ = std::make_unique<VirtualFiles>(std::move(received[0]), std::move(null_device),
                                          request_.working_directory(), std::move(observer));
  for (const std::string& name : request_.unsent_folders()) files_->AddUnsentFolder(name);
  for (const std::string& name : request_.absent_files()) files_->AddAbsentFile(name);
  size_t next_lent = 1 + request_.descriptor_numbers_size();
  for (const internal::BundledFile& file : request_.files()) {
    if (file.is_folder()) {
      files_->AddSentFolder(file.name());
    } else if (file.is_apart()) {
      files_->AddLentFile(file.name(), received[next_lent++].Release(), file.size());
    } else {
      files_->AddSentFile(file.name(), file.offset(), file.size());
    }
  }
  UseVirtualFiles(files_.get());
}

void Child::UseSentVariables() {
  for (const std::string& variable : request_.environment()) {
    putenv(const_cast<char*>(variable.c_str()));
  }
  WatchMissingVariables([this](const char* name) {
    if (IsDying() || std::ranges::count(kVariablesOfNoUse, std::string_view(name)) > 0) return;
    {
      // A pass may ask once for each op.
      const absl::MutexLock lock(&mutex_);
      if (!missing_variables_.emplace(name).second) return;
    }
    internal::ChildEvent event;
    event.set_missing_variable(name);
    Report(event);
  });
}

// A crash's reproducer needs those that are in a folder which the command names.
void Child::ReportReadFiles() {
  WatchReadFiles([this](const char* path) {
    if (IsDying() || strchr(path, '/') == nullptr ||
        std::ranges::count(request_.argv(), std::string_view(path)) > 0) {
      return;
    }
    internal::ChildEvent event;
    event.set_read_file(path);
    Report(event);
  });
}

uint64_t Child::outside_uses() {
  const absl::MutexLock lock(&mutex_);
  return missing_variables_.size() + (files_ == nullptr ? 0 : files_->uses());
}

bool Child::IsDying() const {
  return record_.failure != Failure::kNone && record_.failure != Failure::kError;
}

void Child::Report(const internal::ChildEvent& event) {
  const absl::MutexLock lock(&mutex_);
  // It fails only once the server has let go, and then this process is about to be killed.
  SendFrame(channel_.get(), event).IgnoreError();
}

void Child::ReportExtension(const google::protobuf::Message& message) {
  internal::ChildEvent event;
  event.mutable_extension()->PackFrom(message);
  Report(event);
}

void Child::RecordFolder() {
  auto& folder = record_.folder;
  if (request_.has_open() && request_.working_directory().empty() &&
      getcwd(folder.bytes, sizeof folder.bytes) != nullptr) {
    folder.size = strlen(folder.bytes);
  }
}

void Child::Finish(int exit_code, bool ignored_file_names) {
  fflush(nullptr);
  if (files_ != nullptr) files_->Flush();
  internal::ChildEvent event;
  event.set_returned(exit_code);
  event.set_ignored_folder(files_ != nullptr && !files_->has_told_working_directory());
  event.set_ignored_file_names(ignored_file_names);
  Report(event);
  _exit(exit_code);
}

}  // namespace mlird
