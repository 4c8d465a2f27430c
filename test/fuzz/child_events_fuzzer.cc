// What a hijacked child could send: its frames, and the result that the server makes of them.

#include <google/protobuf/stubs/logging.h>

#include "lib/base/socket.h"
#include "lib/wire/frames.h"
#include "server/scheduler/job_io.h"
#include "test/fuzz/fuzz.h"

void mlird::testing::Fuzz(const std::string& input) {
  const google::protobuf::LogSilencer silencer;
  auto ends = *CreateSocketPair(SOCK_STREAM);
  Require(Send(ends.first.get(), input).ok());
  ends.first.Reset();

  const v1::Job job;
  const RunOptions options;
  JobRun run;
  const Call call;
  JobQueue queue(1, {});
  const auto ticket = *queue.Receive(call, "", 0);
  BlobStore store("", {});  // A job without blobs never opens it.
  JobBlobs blobs(store, *ticket);
  JobIo io(job, options, blobs, run);
  Require(io.Prepare({}, /*is_as_is=*/false).ok());
  internal::ChildEvent event;
  for (absl::StatusOr<uint64_t> size; (size = ReceiveFrame(ends.second.get(), event, kMiB)).ok();) {
    io.Handle(event, *size);
  }
  run.result.set_outcome(v1::OUTCOME_FAILED);
  Require(io.Collect().ok());
  Require(v1::JobResult().ParseFromString(run.result.SerializeAsString()));
}
