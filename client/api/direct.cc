#include "client/api/direct.h"

#include <fcntl.h>

#include "absl/strings/str_cat.h"
#include "client/api/caller_process.h"
#include "client/api/connection.h"
#include "client/api/local_server.h"
#include "client/api/retry.h"
#include "lib/base/socket.h"
#include "lib/base/status_macros.h"
#include "lib/job/blobs.h"
#include "lib/wire/frames.h"
#include "mlird/internal/direct.pb.h"

namespace mlird {
namespace {

// Leaves room for those that the server adds.
constexpr size_t kMaxDescriptors = kMaxSentDescriptors - 8;

absl::StatusOr<internal::DirectReply> NextReply(int socket) {
  internal::DirectReply reply;
  const absl::Status received = ReceiveFrame(socket, reply).status();
  if (!received.ok())
    return absl::UnavailableError(absl::StrCat("the server is gone: ", received.message()));
  if (!reply.has_error()) return reply;
  return absl::Status(static_cast<absl::StatusCode>(reply.error().code()), reply.error().message());
}

}  // namespace

absl::StatusOr<std::optional<v1::JobResult>> RunDirectly(const ClientOptions& options,
                                                         v1::Job job) {
  if (!UsesUnixSocket(options)) return std::nullopt;
  std::vector<int> descriptors = InheritableDescriptors();
  descriptors.resize(std::min(descriptors.size(), kMaxDescriptors));

  internal::DirectRequest request;
  *request.mutable_job() = std::move(job);
  *request.mutable_job()->mutable_open() = DescribeThisProcess();
  request.mutable_descriptor_numbers()->Add(descriptors.begin(), descriptors.end());
  // By descriptor, since a folder's name can be too long, or gone.
  const Descriptor folder(open("/proc/self/cwd", O_PATH | O_CLOEXEC));
  if (!folder.valid()) return absl::ErrnoToStatus(errno, "cannot open the current folder");
  descriptors.push_back(folder.get());
  request.add_descriptor_numbers(-1);

  UnixConnection connection;
  const absl::Status started =
      RetryWhileUnavailable(options.retry_time, absl::InfiniteFuture(), [&]() -> absl::Status {
        MLIRD_ASSIGN_OR_RETURN(connection, ConnectToUnixServer(options));
        if (!connection.is_own) return absl::OkStatus();
        MLIRD_RETURN_IF_ERROR(SendStruct(connection.socket.get(), kDirectGreeting, descriptors));
        MLIRD_RETURN_IF_ERROR(SendFrame(connection.socket.get(), request));
        return NextReply(connection.socket.get()).status();
      });
  // Client::Compile() then takes the job to the local server.
  if (absl::IsUnavailable(started) && options.fall_back_to_local && !options.server.empty())
    return std::nullopt;
  MLIRD_RETURN_IF_ERROR(started);
  if (!connection.is_own) return std::nullopt;
  MLIRD_ASSIGN_OR_RETURN(internal::DirectReply reply, NextReply(connection.socket.get()));
  return std::move(*reply.mutable_result());
}

absl::StatusOr<v1::JobResult> CompileOnce(Client& client, const v1::Job& job) {
  const absl::StatusOr<ClientOptions>& options = client.connection().options();
  if (!options.ok() || !UsesUnixSocket(*options) || job.has_open() || !BlobsOf(job).empty())
    return client.Compile(job);
  const absl::StatusOr<UnixConnection> connection = ConnectToUnixServer(*options);
  if (!connection.ok() || !connection->is_own) return client.Compile(job);

  // The request borrows the job, which may be hundreds of megabytes.
  internal::DirectRequest request;
  request.set_client(ClientName());
  request.unsafe_arena_set_allocated_job(const_cast<v1::Job*>(&job));
  const int socket = connection->socket.get();
  const bool sent = SendStruct(socket, kPlainGreeting).ok() && SendFrame(socket, request).ok();
  request.unsafe_arena_release_job();
  if (!sent) return client.Compile(job);
  absl::StatusOr<internal::DirectReply> reply = NextReply(socket);
  // The server may be full, gone, or of a release that does not know the greeting.
  if (absl::IsUnavailable(reply.status())) return client.Compile(job);
  MLIRD_RETURN_IF_ERROR(reply.status());
  const absl::StatusOr<uint64_t> size = ReceiveStruct<uint64_t>(socket);
  if (!size.ok()) return client.Compile(job);
  std::string& output = *reply->mutable_result()->mutable_output();
  output.resize(*size);
  if (!Receive(socket, absl::MakeSpan(output)).ok()) return client.Compile(job);
  return std::move(*reply->mutable_result());
}

}  // namespace mlird
