#ifndef MLIRD_SERVER_SCHEDULER_JOB_IO_H_
#define MLIRD_SERVER_SCHEDULER_JOB_IO_H_

#include <atomic>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/base/descriptor.h"
#include "mlird/internal/child.pb.h"
#include "server/scheduler/job_blobs.h"
#include "server/scheduler/run_options.h"

namespace mlird {

// What goes into one child and what comes out of it: its request, standard streams, files and
// events. All of it but blobs is in memory. Not thread-safe, but for output_bytes(). Runs in the
// server.
class JobIo {
 public:
  // All four must outlive this. The results go to `run`.
  JobIo(const v1::Job& job, const RunOptions& options, JobBlobs& blobs, JobRun& run)
      : job_(job), options_(options), blobs_(blobs), run_(run) {}

  // `toolchain` is that of the child's worker, which `is_as_is` or has loaded its plugins.
  absl::Status Prepare(const v1::Toolchain& toolchain, bool is_as_is);
  absl::Status SendTo(int channel) const;

  // Takes an event that was `size` bytes long.
  void Handle(internal::ChildEvent& event, uint64_t size);

  // Completes the result, whose outcome is known by now.
  absl::Status Collect();

  uint64_t sent_bytes() const { return sent_bytes_; }
  // An output that may be a blob has a limit of its own. It counts here only once it is past that.
  uint64_t output_bytes() const;
  uint64_t max_blob_bytes() const;
  bool is_past_blob_limit() const;

 private:
  void SetArguments(const v1::Toolchain& toolchain, bool is_as_is);
  absl::string_view Tidied(absl::string_view contents) const;
  absl::Status Bundle(const std::string& name, absl::string_view contents, bool is_folder);
  absl::Status Lend(const std::string& name, const v1::Blob& blob);
  absl::Status CreateStreams();
  absl::Status CollectStreams();
  void Pass(int fd, int number);

  const v1::Job& job_;
  const RunOptions& options_;
  JobBlobs& blobs_;
  JobRun& run_;

  internal::ChildRequest request_;
  std::vector<int> passed_;
  Descriptor bundle_;
  std::vector<Descriptor> lent_;
  Descriptor input_;
  Descriptor output_;
  Descriptor error_;
  uint64_t sent_bytes_ = 0;
  uint64_t kept_bytes_ = 0;
  std::atomic<uint64_t> event_bytes_ = 0;
  std::map<std::string, v1::File> written_;
  std::set<std::string> removed_;
  std::vector<std::string> missing_;
  std::vector<std::string> missing_variables_;
  std::optional<std::string> needed_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_JOB_IO_H_
