#include "server/net/direct_call.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "lib/base/socket.h"
#include "lib/base/status_macros.h"
#include "lib/wire/frames.h"
#include "mlird/internal/direct.pb.h"
#include "server/engine/engine.h"
#include "server/net/listener.h"

namespace mlird {
namespace {

absl::StatusOr<v1::JobResult> RunDirectJob(Engine& engine, const Caller& caller, int connection,
                                           const absl::Status& refusal, char& greeting) {
  std::vector<Descriptor> descriptors;
  MLIRD_ASSIGN_OR_RETURN(greeting, ReceiveStruct<char>(connection, &descriptors));
  internal::DirectRequest request;
  MLIRD_RETURN_IF_ERROR(ReceiveFrame(connection, request).status());
  MLIRD_RETURN_IF_ERROR(refusal);
  // The client sends nothing more, so the connection turns readable only when it is gone.
  Call call = {.caller = caller,
               .connection = absl::StrCat("direct:", connection),
               .client = request.client(),
               .is_cancelled = [connection] { return IsReadable(connection); }};
  if (greeting == kPlainGreeting) {
    MLIRD_ASSIGN_OR_RETURN(JobRun run, engine.Run(request.job(), call));
    return std::move(run.result);
  }

  if (std::cmp_not_equal(descriptors.size(), request.descriptor_numbers_size())) {
    return absl::UnavailableError("the server has as many files open as 'ulimit -n' lets it");
  }
  if (!request.job().has_open()) return absl::InvalidArgumentError("a direct job has to be open");

  RunOptions options = {.caller_descriptors = std::vector<CallerDescriptor>()};
  for (int i = 0; i < request.descriptor_numbers_size(); ++i) {
    options.caller_descriptors->push_back({descriptors[i].get(), request.descriptor_numbers(i)});
    if (request.descriptor_numbers(i) < 0)
      call.folder = absl::StrCat("/proc/self/fd/", descriptors[i].get());
  }
  const auto work = [&](JobRunner& /*runner*/, RunInFull run) -> absl::StatusOr<JobRun> {
    internal::DirectReply started;
    started.set_started(true);
    MLIRD_RETURN_IF_ERROR(SendFrame(connection, started));
    return run(request.job());
  };
  MLIRD_ASSIGN_OR_RETURN(JobRun run,
                         engine.Run(request.job(), call, {.options = options, .work = work}));
  return std::move(run.result);
}

}  // namespace

void ServeDirectCall(Engine& engine, const Caller& caller, int connection,
                     const absl::Status& refusal) {
  ++calls_in_progress;
  const absl::Cleanup uncount = [] { --calls_in_progress; };
  char greeting = 0;
  absl::StatusOr<v1::JobResult> result =
      RunDirectJob(engine, caller, connection, refusal, greeting);
  internal::DirectReply reply;
  std::string output;
  if (result.ok()) {
    output.swap(*result->mutable_output());
    *reply.mutable_result() = *std::move(result);
  } else {
    reply.mutable_error()->set_code(result.status().raw_code());
    reply.mutable_error()->set_message(std::string(result.status().message()));
  }
  // The client may be gone.
  if (!SendFrame(connection, reply).ok() || greeting != kPlainGreeting) return;
  if (SendStruct(connection, uint64_t{output.size()}).ok()) Send(connection, output).IgnoreError();
}

}  // namespace mlird
