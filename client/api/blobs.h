// Gets a job's large files to its server, and a large result back. Runs in a client.

#ifndef MLIRD_CLIENT_API_BLOBS_H_
#define MLIRD_CLIENT_API_BLOBS_H_

#include "lib/base/descriptor.h"
#include "mlird/client.h"

namespace mlird {

// Cuts into chunks the blobs that the server cannot read where they are. Every call that has a job
// does this by itself.
absl::Status DescribeBlobs(Client& client, v1::Job& job);

// Puts the contents of the job's blobs in their place.
absl::Status ReadBlobs(v1::Job& job);

// Client::Compile() for a job whose output may be as large as its blobs. Where the result has
// `output_blob`, the output is in `spool`.
absl::StatusOr<v1::JobResult> CompileToSpool(Client& client, v1::Job job, const Descriptor& spool);

}  // namespace mlird

#endif  // MLIRD_CLIENT_API_BLOBS_H_
