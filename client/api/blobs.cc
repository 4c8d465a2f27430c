#include "client/api/blobs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "client/api/cancellation.h"
#include "client/api/connection.h"
#include "client/api/route.h"
#include "lib/base/files.h"
#include "lib/base/status_macros.h"
#include "lib/chunks/chunks.h"
#include "lib/job/blobs.h"
#include "mlird/v1/blob_service.grpc.pb.h"
#include "mlird/v1/compile_service.grpc.pb.h"

namespace mlird {
namespace {

using v1::BlobService;

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

absl::Status Cut(v1::Blob& blob) {
  MLIRD_ASSIGN_OR_RETURN(const Descriptor file, OpenAtPath(blob, O_RDONLY));
  return ForEachChunk(file.get(), [&](absl::string_view contents) {
    *blob.add_chunks() = DescribeChunk(contents);
    return absl::OkStatus();
  });
}

absl::StatusOr<std::string> ContentsOf(const v1::Blob& blob) {
  MLIRD_ASSIGN_OR_RETURN(const Descriptor file, OpenAtPath(blob, O_RDONLY));
  return ReadFromStart(file.get());
}

// `missing` rises.
absl::Status WriteChunks(const v1::Blob& blob,
                         const google::protobuf::RepeatedField<uint32_t>& missing,
                         grpc::ClientWriter<v1::PutChunksRequest>& writer) {
  MLIRD_ASSIGN_OR_RETURN(const Descriptor file, OpenAtPath(blob, O_RDONLY));
  v1::PutChunksRequest part;
  uint64_t offset = 0;
  auto next = missing.begin();
  for (int i = 0; i < blob.chunks_size() && next != missing.end();
       offset += blob.chunks(i++).size()) {
    if (std::cmp_not_equal(i, *next)) continue;
    ++next;
    MLIRD_RETURN_IF_ERROR(
        ReadPart(file.get(), offset, blob.chunks(i).size(), *part.mutable_contents()));
    if (DescribeChunk(part.contents()).sha256() != blob.chunks(i).sha256()) {
      return absl::FailedPreconditionError(
          absl::StrCat("'", blob.path(), "' has changed while it was being sent"));
    }
    if (!writer.Write(part)) break;  // The call's status says why.
  }
  return absl::OkStatus();
}

grpc::Status Download(const Connection& connection, const Connection::ChannelPointer& channel,
                      const std::string& server, const v1::Blob& blob, int spool) {
  grpc::ClientContext context;
  const Cancellation::Watch watch(context);
  Route route(nullptr, server);
  connection.AddHeaders(route, context);
  v1::GetBlobRequest request;
  *request.mutable_blob() = blob;
  const auto reader = BlobService::Stub(channel).GetBlob(&context, request);
  absl::Status written;
  if (ftruncate(spool, 0) != 0 || lseek(spool, 0, SEEK_SET) != 0) {
    written = absl::ErrnoToStatus(errno, "cannot empty it");
  }
  for (v1::GetBlobResponse part; written.ok() && reader->Read(&part);) {
    written = WriteAll(spool, part.contents());
  }
  if (!written.ok()) context.TryCancel();
  grpc::Status status = reader->Finish();
  if (!written.ok()) {
    return {grpc::StatusCode::INVALID_ARGUMENT,
            absl::StrCat("cannot write the result: ", written.message())};
  }
  // Other jobs have pushed it out of the server's store, or a proxy has chosen another server.
  if (status.error_code() == grpc::StatusCode::NOT_FOUND) {
    return {grpc::StatusCode::UNAVAILABLE, status.error_message()};
  }
  if (!status.ok() || FileSize(spool) == blob.size()) return status;
  return {grpc::StatusCode::DATA_LOSS, "the result did not arrive whole"};
}

}  // namespace

absl::Status Connection::DescribeBlobs(v1::Job& job) {
  for (const v1::Blob* blob : BlobsOf(job)) {
    if (!blob->chunks().empty()) continue;
    // This also refuses a file that is too large, before it is read.
    v1::OfferBlobRequest request;
    *request.mutable_blob() = *blob;
    const absl::Status status = Unary<BlobService>(&BlobService::Stub::OfferBlob, request).status();
    if (absl::IsUnimplemented(status)) return ReadBlobs(job);  // An older server.
    const bool may_fall_back = absl::IsUnavailable(status) && options_->fall_back_to_local;
    MLIRD_RETURN_IF_ERROR(absl::IsFailedPrecondition(status) || may_fall_back
                              ? Cut(*const_cast<v1::Blob*>(blob))
                              : status);
  }
  return absl::OkStatus();
}

grpc::Status Connection::UploadBlobs(const v1::Job& job, const ChannelPointer& channel,
                                     Route& route) const {
  for (const v1::Blob* blob : BlobsOf(job)) {
    if (blob->chunks().empty()) continue;
    BlobService::Stub stub(channel);
    v1::OfferBlobResponse offered;
    {
      grpc::ClientContext context;
      const Cancellation::Watch watch(context);
      AddHeaders(route, context);
      v1::OfferBlobRequest request;
      *request.mutable_blob() = *blob;
      if (grpc::Status status = stub.OfferBlob(&context, request, &offered); !status.ok()) {
        return status;
      }
      route.StayWith(FarmServerOf(context));
    }
    if (offered.missing_chunks().empty()) continue;
    grpc::ClientContext context;
    const Cancellation::Watch watch(context);
    AddHeaders(route, context);
    v1::PutChunksResponse response;
    const auto writer = stub.PutChunks(&context, &response);
    const absl::Status written = WriteChunks(*blob, offered.missing_chunks(), *writer);
    writer->WritesDone();
    if (grpc::Status status = writer->Finish(); !status.ok()) return status;
    if (!written.ok()) return ToGrpc(written);
  }
  return grpc::Status::OK;
}

absl::Status DescribeBlobs(Client& client, v1::Job& job) {
  MLIRD_RETURN_IF_ERROR(client.options().status());
  return client.connection().DescribeBlobs(job);
}

absl::Status ReadBlobs(v1::Job& job) {
  if (job.has_input_blob()) {
    MLIRD_ASSIGN_OR_RETURN(*job.mutable_input(), ContentsOf(job.input_blob()));
    job.clear_input_blob();
  }
  for (v1::File& file : *job.mutable_files()) {
    if (!file.has_blob()) continue;
    MLIRD_ASSIGN_OR_RETURN(*file.mutable_contents(), ContentsOf(file.blob()));
    file.clear_blob();
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::JobResult> CompileToSpool(Client& client, v1::Job job, const Descriptor& spool) {
  struct stat info = {};
  if ((FileSize(spool.get()) > 0 && ftruncate(spool.get(), 0) != 0) ||
      fstat(spool.get(), &info) != 0) {
    return absl::ErrnoToStatus(errno, "cannot make room for the result");
  }
  job.mutable_output_blob()->set_path(PathOfDescriptor(spool.get()));
  job.mutable_output_blob()->set_inode(info.st_ino);
  v1::CompileRequest request;
  *request.mutable_job() = std::move(job);
  v1::CompileResponse response;
  Connection& connection = client.connection();
  MLIRD_RETURN_IF_ERROR(connection.Call(request, [&](const Connection::ChannelPointer& channel,
                                                     grpc::ClientContext& context) {
    grpc::Status status = v1::CompileService::Stub(channel).Compile(&context, request, &response);
    const v1::Blob& output = response.result().output_blob();
    if (!status.ok() || output.chunks().empty()) return status;
    const std::string server = FarmServerOf(context);
    return Download(connection, channel,
                    server.empty() ? connection.options()->farm_server : server, output,
                    spool.get());
  }));
  return std::move(*response.mutable_result());
}

}  // namespace mlird
