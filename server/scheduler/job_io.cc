#include "server/scheduler/job_io.h"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "lib/base/encoding.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/job/back_end.h"
#include "lib/job/blobs.h"
#include "lib/job/command.h"
#include "lib/job/missed.h"
#include "lib/job/plugins.h"
#include "lib/wire/fields.h"
#include "lib/wire/frames.h"
#include "mlird/internal/resume.pb.h"
#include "mlird/internal/why.pb.h"
#include "server/scheduler/supervisor.h"

namespace mlird {
namespace {

constexpr size_t kMaxNames = 1000;
// Of a job that was stopped at a limit, only the start of what it wrote is of use.
constexpr uint64_t kStoppedStreamBytes = kMiB;
// What the server holds for an event besides its bytes, so that many tiny ones count too.
constexpr uint64_t kEventOverhead = 256;

constexpr uint64_t kMaxKeptBytes = 256 * kMiB;

// Stands in for a withheld input. No tool accepts it, and the file's position shows whether the
// tool read it.
constexpr char kInputBait[] = "\xFF";

// Keeps the first few distinct names, in their order.
void Note(const std::string& name, std::vector<std::string>& names) {
  if (names.size() < kMaxNames && std::ranges::count(names, name) == 0) {
    names.push_back(name);
  }
}

void NoteFailedPass(const internal::FailedPass& failed, v1::JobResult& result) {
  if (result.failed_pass().empty()) result.set_failed_pass(failed.name());
  auto& all = *result.mutable_diagnostics();
  const auto error = std::find_if(all.rbegin(), all.rend(), [](const v1::Diagnostic& said) {
    return said.severity() == v1::SEVERITY_ERROR;
  });
  if (error == all.rend()) return;
  v1::Diagnostic& note = *error->add_notes();
  note.set_severity(v1::SEVERITY_NOTE);
  note.set_message(failed.note());
  if (error->has_location()) *note.mutable_location() = error->location();
}

}  // namespace

void JobIo::SetArguments(const v1::Toolchain& toolchain, bool is_as_is) {
  std::vector<std::string>& arguments = run_.arguments;
  arguments = StockArguments(job_);
  for (const std::string& flag : PluginFlags(toolchain)) std::erase(arguments, flag);
  run_.plugins = NamedPlugins(CommandLineOf(job_), toolchain);
  run_.plugins.insert(run_.plugins.end(), options_.libraries.begin(), options_.libraries.end());
  if (!job_.has_open()) request_.mutable_plugins()->Add(run_.plugins.begin(), run_.plugins.end());

  // The tool quotes its own name in messages, so it keeps the one that it was called by.
  const std::string& program = toolchain.program();
  if (job_.command().empty() && !program.empty()) arguments[0] = program;
  if (!job_.called_as().empty() && toolchain.name() != kDefaultToolchain) {
    arguments[0] = job_.called_as();
  }
  request_.mutable_argv()->Add(arguments.begin(), arguments.end());
  if (toolchain.name() != kDefaultToolchain) {
    arguments[0] = program.empty() ? ToolName(Tool::kOpt) : program;
  }
  for (const std::string& flag : PluginFlags(toolchain)) {
    arguments.push_back(flag);
    if (is_as_is) request_.add_argv(flag);
  }
}

// A worker with probes does this itself, when it opens a file as MLIR.
absl::string_view JobIo::Tidied(absl::string_view contents) const {
  return run_.was_probed || job_.streams().stock() ? contents : WithoutByteOrderMark(contents);
}

absl::Status JobIo::Prepare(const v1::Toolchain& toolchain, bool is_as_is) {
  run_.was_probed = !is_as_is;
  if (is_as_is && !job_.streams().stock() && IsUtf16(job_.input())) {
    return absl::InvalidArgumentError("the input is UTF-16; save it as UTF-8");
  }
  SetArguments(toolchain, is_as_is);
  // Another program may go on to use the module, and a file that the command names is wanted.
  bool prints_nowhere = job_.emit() >= v1::EMIT_LLVM;
  if (job_.no_output() && run_.was_opt_tool && ToolOfJob(job_) == Tool::kOpt) {
    const auto named = CommandLineOf(job_, job_.working_directory()).Value("o");
    request_.set_no_output(!named || named == "/dev/null");
    prints_nowhere |= !named;
  }
  if (prints_nowhere) request_.add_argv("-o=/dev/null");
  if (job_.command().empty()) request_.set_pipeline_argument(kPipelineArgument);
  request_.set_working_directory(job_.working_directory());
  if (job_.has_open()) *request_.mutable_open() = job_.open();
  *request_.mutable_streams() = job_.streams();
  *request_.mutable_environment() = job_.environment();
  *request_.mutable_unsent_folders() = job_.unsent_folders();
  *request_.mutable_absent_files() = job_.absent_files();
  CopyBackEnd(job_, run_.back_end);
  request_.set_emit(job_.emit());
  request_.set_target(job_.target());
  request_.set_cpu(job_.cpu());
  request_.set_features(job_.features());
  request_.set_optimization_level(job_.optimization_level());
  request_.mutable_probes()->Add(options_.probes.begin(), options_.probes.end());
  request_.mutable_aids()->Add(options_.aids.begin(), options_.aids.end());
  if (options_.task) *request_.mutable_task() = *options_.task;

  MLIRD_ASSIGN_OR_RETURN(bundle_, CreateMemoryFile());
  passed_.push_back(bundle_.get());
  for (const v1::File& file : job_.files()) {
    MLIRD_RETURN_IF_ERROR(file.has_blob() ? Lend(file.name(), file.blob())
                                          : Bundle(file.name(), file.contents(), file.is_folder()));
  }
  if (!InputIsStandard(job_)) {
    MLIRD_RETURN_IF_ERROR(job_.has_input_blob() ? Lend(job_.input_name(), job_.input_blob())
                                                : Bundle(job_.input_name(), job_.input(), false));
  }

  if (options_.caller_descriptors) {
    for (const auto [fd, number] : *options_.caller_descriptors) Pass(fd, number);
  } else {
    MLIRD_RETURN_IF_ERROR(CreateStreams());
  }
  for (const Descriptor& file : lent_) passed_.push_back(file.get());
  return absl::OkStatus();
}

absl::Status JobIo::Lend(const std::string& name, const v1::Blob& blob) {
  MLIRD_ASSIGN_OR_RETURN(lent_.emplace_back(), blobs_.Open(blob));
  internal::BundledFile& file = *request_.add_files();
  file.set_name(name);
  file.set_size(blob.size());
  file.set_is_apart(true);
  // The pages of a file that is in memory look like the child's own.
  if (struct statfs disk = {};
      fstatfs(lent_.back().get(), &disk) == 0 && disk.f_type == TMPFS_MAGIC) {
    sent_bytes_ += blob.size();
  }
  return absl::OkStatus();
}

absl::Status JobIo::Bundle(const std::string& name, absl::string_view contents, bool is_folder) {
  contents = Tidied(contents);
  internal::BundledFile& file = *request_.add_files();
  file.set_name(name);
  file.set_is_folder(is_folder);
  file.set_offset(lseek(bundle_.get(), 0, SEEK_CUR));
  file.set_size(contents.size());
  sent_bytes_ += contents.size();
  return WriteAll(bundle_.get(), contents);
}

absl::Status JobIo::CreateStreams() {
  absl::string_view input;
  if (InputIsStandard(job_)) input = Tidied(job_.input());
  if (job_.streams().input_withheld()) input = kInputBait;
  MLIRD_ASSIGN_OR_RETURN(input_, InputIsStandard(job_) && job_.has_input_blob()
                                     ? blobs_.Open(job_.input_blob())
                                     : CreateMemoryFile(input));
  MLIRD_ASSIGN_OR_RETURN(output_, job_.has_output_blob() ? blobs_.CreateOutput(job_.output_blob())
                                                         : CreateMemoryFile());
  if (!job_.streams().merged()) {
    MLIRD_ASSIGN_OR_RETURN(error_, CreateMemoryFile());
  }
  Pass(input_.get(), STDIN_FILENO);
  Pass(output_.get(), STDOUT_FILENO);
  Pass(error_.valid() ? error_.get() : output_.get(), STDERR_FILENO);
  return absl::OkStatus();
}

void JobIo::Pass(int fd, int number) {
  passed_.push_back(fd);
  request_.add_descriptor_numbers(number);
}

absl::Status JobIo::SendTo(int channel) const { return SendFrame(channel, request_, passed_); }

uint64_t JobIo::output_bytes() const {
  if (is_past_blob_limit()) return UINT64_MAX;
  return event_bytes_ + (job_.has_output_blob() ? 0 : FileSize(output_.get())) +
         FileSize(error_.get());
}

// An administrator who has set a limit for outputs means it for all of them.
uint64_t JobIo::max_blob_bytes() const {
  const Limits& limits = run_.exit.limits;
  return limits.output_bytes < Limits().output_bytes
             ? limits.output_bytes
             : std::max(limits.output_bytes, limits.blob_bytes);
}

bool JobIo::is_past_blob_limit() const {
  return job_.has_output_blob() && FileSize(output_.get()) > max_blob_bytes();
}

void JobIo::Handle(internal::ChildEvent& event, uint64_t size) {
  // What is kept for later jobs is not this one's output, as long as it is within its own bound.
  const bool is_kept = !options_.aids.empty() && event.extension().Is<internal::Resuming>() &&
                       (kept_bytes_ += size + kEventOverhead) <= kMaxKeptBytes;
  if (!is_kept) event_bytes_ += size + kEventOverhead;
  switch (event.event_case()) {
    case internal::ChildEvent::kDiagnostic:
      *run_.result.add_diagnostics() = std::move(*event.mutable_diagnostic());
      break;
    case internal::ChildEvent::kWrittenFile: {
      removed_.erase(event.written_file().name());
      v1::File& file = written_[event.written_file().name()];
      file = std::move(*event.mutable_written_file());
      break;
    }
    case internal::ChildEvent::kRemovedFile:
      written_.erase(event.removed_file());
      removed_.insert(event.removed_file());
      break;
    case internal::ChildEvent::kMissingFile:
      Note(event.missing_file(), missing_);
      break;
    case internal::ChildEvent::kMissingVariable:
      Note(event.missing_variable(), missing_variables_);
      break;
    case internal::ChildEvent::kNeededFile:
      if (!needed_ && !job_.unsent_folders().empty()) needed_ = event.needed_file();
      break;
    case internal::ChildEvent::kReadFile:
      Note(event.read_file(), run_.read_files);
      break;
    case internal::ChildEvent::kPipeline:
      if (job_.command().empty()) {
        run_.arguments[kPipelineArgument] = kPipelineFlag + event.pipeline();
      }
      break;
    case internal::ChildEvent::kExtension:
      if (internal::FailedPass failed; event.extension().UnpackTo(&failed)) {
        NoteFailedPass(failed, run_.result);
      } else if (options_.on_extension) {
        options_.on_extension(event.extension());
      } else {
        run_.extensions.push_back(std::move(*event.mutable_extension()));
      }
      break;
    case internal::ChildEvent::kMachine:
      run_.back_end.set_target(event.machine().target());
      run_.back_end.set_cpu(event.machine().cpu());
      run_.back_end.set_features(event.machine().features());
      run_.data_layout = event.machine().data_layout();
      break;
    case internal::ChildEvent::kReturned:
      event_bytes_ -= size + kEventOverhead;  // It is no output.
      run_.ignored_folder = event.ignored_folder();
      run_.ignored_file_names = event.ignored_file_names();
      break;
    case internal::ChildEvent::EVENT_NOT_SET:
      break;
  }
}

absl::Status JobIo::CollectStreams() {
  v1::JobResult& result = run_.result;
  const bool is_blob = job_.has_output_blob() && FileSize(output_.get()) >= kMinOutputBlobBytes;
  const bool is_cut = run_.exit.stop != Stop::kNone;
  // A bound also where the job is within its limit, since its process may not be gone yet.
  const uint64_t max_bytes = is_cut ? kStoppedStreamBytes : run_.exit.limits.output_bytes;
  if (is_blob && result.outcome() <= v1::OUTCOME_FAILED) {
    MLIRD_ASSIGN_OR_RETURN(*result.mutable_output_blob(), blobs_.KeepOutput(output_.get()));
  } else {
    MLIRD_ASSIGN_OR_RETURN(*result.mutable_output(),
                           ReadFromStart(output_.get(), is_blob ? kStoppedStreamBytes : max_bytes));
  }
  const uint64_t left = max_bytes - (is_cut || is_blob ? 0 : result.output().size());
  MLIRD_ASSIGN_OR_RETURN(*result.mutable_error_output(), ReadFromStart(error_.get(), left));
  return absl::OkStatus();
}

absl::Status JobIo::Collect() {
  v1::JobResult& result = run_.result;
  const bool took_bait =
      job_.streams().input_withheld() && input_.valid() && lseek(input_.get(), 0, SEEK_CUR) > 0;
  if (took_bait || needed_) {
    result.Clear();
    result.set_needs_input(true);
    if (!took_bait) result.add_missing_files(*needed_);
    return absl::OkStatus();
  }
  result.set_stock_command(
      ValidUtf8(ShellJoin(run_.arguments) + BackEndCommand(run_.back_end, run_.data_layout)));

  MLIRD_RETURN_IF_ERROR(CollectStreams());
  if (run_.exit.stop == Stop::kOutput) {
    constexpr int kKeptDiagnostics = 100;
    if (const int extra = result.diagnostics_size() - kKeptDiagnostics; extra > 0) {
      result.mutable_diagnostics()->DeleteSubrange(kKeptDiagnostics, extra);
    }
    written_.clear();
  }
  for (const std::string& name : missing_) {
    if (!written_.contains(name) && !removed_.contains(name)) result.add_missing_files(name);
  }
  result.mutable_missing_variables()->Add(missing_variables_.begin(), missing_variables_.end());
  result.mutable_removed_files()->Add(removed_.begin(), removed_.end());
  for (v1::Diagnostic& note : NotesOnMissingFiles(job_, result)) {
    *result.add_diagnostics() = std::move(note);
  }
  for (auto& [name, file] : written_) *result.add_files() = std::move(file);
  return absl::OkStatus();
}

}  // namespace mlird
