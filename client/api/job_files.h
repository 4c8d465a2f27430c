#ifndef MLIRD_CLIENT_API_JOB_FILES_H_
#define MLIRD_CLIENT_API_JOB_FILES_H_

#include "mlird/jobs.h"

namespace mlird {

// MakePipelineJob() for a caller whose standard input is the descriptor `input`.
absl::StatusOr<v1::Job> ReadPipelineJob(const std::string& path, const std::string& pipeline,
                                        const std::vector<std::string>& flags,
                                        const std::string& folder, int input);

}  // namespace mlird

#endif  // MLIRD_CLIENT_API_JOB_FILES_H_
