#ifndef MLIRD_SERVER_SCHEDULER_RUN_OPTIONS_H_
#define MLIRD_SERVER_SCHEDULER_RUN_OPTIONS_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "google/protobuf/any.pb.h"
#include "lib/job/outcome.h"
#include "mlird/v1/toolchain_service.pb.h"
#include "server/scheduler/loaded_code.h"

namespace mlird {

// One of a drop-in's own descriptors. Not owned.
struct CallerDescriptor {
  int fd;
  // Its number in the caller, or -1 for the caller's working directory.
  int number;
};

// What the server wants of one child, besides the job.
struct RunOptions {
  // See ChildRequest.
  std::vector<google::protobuf::Any> probes;
  std::optional<google::protobuf::Any> task;
  std::vector<google::protobuf::Any> aids;

  // Gets what probes and tasks report, at once and on the job's own thread. Without it, that is
  // kept in JobRun::extensions.
  std::function<void(const google::protobuf::Any&)> on_extension;

  // If set, the job uses these and its output is not captured. It must be an open job.
  std::optional<std::vector<CallerDescriptor>> caller_descriptors;

  // Forks the child from a newly started worker, which has another address layout.
  bool fresh_worker = false;

  // Runs it on mlird's own worker for its tool, whatever the toolchain.
  bool own_worker = false;
  // The child loads these from the server's disk before it is sealed.
  std::vector<std::string> libraries;
  // The run is refused if the toolchain lacks this.
  v1::Capability needs = v1::CAPABILITY_UNSPECIFIED;
};

// Those that switch on one probe.
inline RunOptions WithProbe(v1::Capability needs, const google::protobuf::Message& probe) {
  RunOptions options = {.needs = needs};
  options.probes.emplace_back().PackFrom(probe);
  return options;
}

// What came of one child.
struct JobRun {
  v1::JobResult result;
  ChildExit exit;
  // The command line that does the job without mlird, with the pipeline as the child finally had
  // it.
  std::vector<std::string> arguments;
  // What lib/job/back_end.h covers of the job, with the machine as the child chose it.
  v1::Job back_end;
  std::string data_layout;
  // Where the child's addresses are: in the worker's code, or in a plugin that the job loaded.
  std::shared_ptr<const LoadedCode> code;
  std::vector<std::string> plugins;
  std::string mlir_version;
  // Of an open job: the files that it read, besides those that are words of its command line.
  std::vector<std::string> read_files;
  // See ChildEvent.
  bool ignored_folder = false;
  bool ignored_file_names = false;
  // How long the passes took that it did not have to run.
  absl::Duration spared_time;
  // If not, its flight record has stacks, and only the steps that the stand-in has put there.
  bool was_probed = true;
  // If not, it does other work around its passes than to parse and print.
  bool was_opt_tool = true;
  std::vector<google::protobuf::Any> extensions;
};

// The last message of this type that the child reported.
template <typename Message>
std::optional<Message> LastReported(const JobRun& run) {
  for (auto any = run.extensions.rbegin(); any != run.extensions.rend(); ++any) {
    if (Message message; any->UnpackTo(&message)) return message;
  }
  return std::nullopt;
}

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_RUN_OPTIONS_H_
