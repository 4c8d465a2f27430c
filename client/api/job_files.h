// Jobs that get their files as they turn out to need them. mlird/jobs.h makes jobs that have all of
// them from the start.

#ifndef MLIRD_CLIENT_API_JOB_FILES_H_
#define MLIRD_CLIENT_API_JOB_FILES_H_

#include "absl/functional/function_ref.h"
#include "mlird/jobs.h"

namespace mlird {

// MakePipelineJob() for a caller whose standard input is the descriptor `input`, and
// MakeSealedCommandJob(). Both leave the folders that the job names unsent, and make blobs of large
// files.
absl::StatusOr<v1::Job> ReadPipelineJob(const std::string& path, const std::string& pipeline,
                                        const std::vector<std::string>& flags,
                                        const std::string& folder, int input);
absl::StatusOr<v1::Job> ReadCommandJob(const std::vector<std::string>& command,
                                       const std::string& folder = "");

// Sends this process's variables with a sealed job: those in `names` and in MLIRD_SEND_ENV, each of
// which may be a list with commas.
absl::Status SendVariables(std::vector<std::string> names, v1::Job& job,
                           const std::string& folder = "");

// Calls `send`, and again for as long as the job lacks something that it may have: a file that the
// user has named, or a withheld standard input, which is read from `input`. `job` ends up as it was
// last sent. The result warns of what else the job missed, and then does not come from a cache.
absl::StatusOr<v1::JobResult> SendUntilComplete(
    v1::Job& job, const std::string& folder, int input,
    absl::FunctionRef<absl::StatusOr<v1::JobResult>(const v1::Job&)> send);

}  // namespace mlird

#endif  // MLIRD_CLIENT_API_JOB_FILES_H_
