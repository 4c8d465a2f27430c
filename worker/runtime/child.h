#ifndef MLIRD_WORKER_RUNTIME_CHILD_H_
#define MLIRD_WORKER_RUNTIME_CHILD_H_

#include <memory>
#include <set>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "lib/base/descriptor.h"
#include "lib/wire/flight_record.h"
#include "mlird/internal/child.pb.h"

namespace mlird {

class Seal;
class VirtualFiles;

// The process that runs one job, seen from inside. There is one, and it is never destroyed.
// Thread-safe.
class Child {
 public:
  // Of an input that cannot be read a second time, for a crash's reproducer.
  static constexpr size_t kMaxCopiedInputBytes = size_t{64} << 20;

  // Waits for the job, and gives the process the job's descriptors, files and environment. A job
  // that is not open gets `seal`, if there is one. The server forks ahead, so with `seal_now` that
  // costs the job no time.
  static Child& Await(Descriptor channel, FlightRecord& record, const Seal* seal, bool seal_now);

  const internal::ChildRequest& request() const { return request_; }
  FlightRecord& flight_record() const { return record_; }

  // What was reported before a crash or a kill still arrives. Blocks while the server is behind.
  void Report(const internal::ChildEvent& event) ABSL_LOCKS_EXCLUDED(mutex_);
  void ReportExtension(const google::protobuf::Message& message) ABSL_LOCKS_EXCLUDED(mutex_);

  // Rises whenever a sealed job turns to a file, or asks for a variable that it lacks.
  uint64_t outside_uses() ABSL_LOCKS_EXCLUDED(mutex_);

  // Notes a drop-in's working directory, which the server knows only as a descriptor.
  void RecordFolder();

  // Ends the process without running destructors. Flush LLVM's streams first. See ChildEvent for
  // `ignored_file_names`.
  [[noreturn]] void Finish(int exit_code, bool ignored_file_names = false);

 private:
  Child(Descriptor channel, FlightRecord& record);

  absl::Status TakeJob(Descriptor null_device, const Seal* late_seal);
  absl::Status PlaceDescriptors(std::vector<Descriptor>& received);
  void UseSentFiles(std::vector<Descriptor>& received, Descriptor null_device);
  void UseSentVariables();
  void ReportReadFiles();
  // Whether a signal handler may be running, in which nothing is worth reporting.
  bool IsDying() const;

  Descriptor channel_;
  FlightRecord& record_;
  internal::ChildRequest request_;
  std::unique_ptr<VirtualFiles> files_;
  absl::Mutex mutex_;
  std::set<std::string> missing_variables_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNTIME_CHILD_H_
