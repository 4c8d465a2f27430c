// Jobs and the caller's files. Relative names are in `folder`, or else in the process's working
// folder. An error names the file. Where a job's files are over 1 GiB, the large ones stay where
// they are as blobs, and the client sends them from there.

#ifndef MLIRD_JOBS_H_
#define MLIRD_JOBS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "mlird/v1/result.pb.h"

namespace mlird {

// A job that runs `pipeline` on the file at `path`, or on standard input for "-". The files and
// folders that the pipeline and the flags name go with it.
absl::StatusOr<v1::Job> MakePipelineJob(const std::string& path, const std::string& pipeline,
                                        const std::vector<std::string>& flags = {},
                                        const std::string& folder = "");

// A job for a stock command line, which goes with the files that it names.
absl::StatusOr<v1::Job> MakeSealedCommandJob(const std::vector<std::string>& command,
                                             const std::string& folder = "");

// The same as an open job, with this process's environment, umask and stack limit.
absl::StatusOr<v1::Job> MakeOpenCommandJob(const std::vector<std::string>& command,
                                           const std::string& folder = "");

// Sends one more file, or a folder with all that is in it, with a sealed job.
absl::Status AttachFile(const std::string& path, v1::Job& job, const std::string& folder = "");

// Writes the files that `job` returned, and removes those that it removed, but only at places that
// its command or pipeline names as outputs. Returns the names of the files that it did not write.
absl::StatusOr<std::vector<std::string>> WriteReturnedFiles(const v1::Job& job,
                                                            const v1::JobResult& result,
                                                            const std::string& folder = "");

}  // namespace mlird

#endif  // MLIRD_JOBS_H_
