#include "client/api/route.h"

#include <zlib.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "lib/job/blobs.h"

namespace mlird {
namespace {

// It only has to spread requests: a server makes its own cache key.
class Checksum : public google::protobuf::io::CopyingOutputStream {
 public:
  bool Write(const void* bytes, int size) override {
    value_ = crc32(value_, static_cast<const Bytef*>(bytes), size);
    return true;
  }
  uLong value() const { return value_; }

 private:
  uLong value_ = 0;
};

bool IsAnsweredByStream(const google::protobuf::Descriptor& request) {
  for (int i = 0; i < request.file()->service_count(); ++i) {
    const google::protobuf::ServiceDescriptor& service = *request.file()->service(i);
    for (int j = 0; j < service.method_count(); ++j) {
      if (service.method(j)->input_type() == &request) return service.method(j)->server_streaming();
    }
  }
  return false;
}

}  // namespace

int FarmSize(const grpc::ClientContext& context) {
  constexpr int kMaxServers = 10'000;
  const auto& headers = context.GetServerInitialMetadata();
  const auto found = headers.find("mlird-farm-size");
  int size = 0;
  if (found == headers.end() ||
      !absl::SimpleAtoi({found->second.data(), found->second.size()}, &size))
    return 0;
  return std::clamp(size, 0, kMaxServers);
}

std::string FarmServerName(int number) { return absl::StrCat("mlird", number); }

std::string FarmServerOf(const grpc::ClientContext& context) {
  const auto& headers = context.GetServerInitialMetadata();
  const auto found = headers.find("mlird-server");
  return found == headers.end() ? "" : std::string(found->second.data(), found->second.size());
}

const v1::Job* JobOf(const google::protobuf::Message& request) {
  const auto* field = request.GetDescriptor()->FindFieldByName("job");
  if (field == nullptr || field->message_type() != v1::Job::descriptor()) return nullptr;
  return static_cast<const v1::Job*>(&request.GetReflection()->GetMessage(request, field));
}

bool WasLostBehindProxy(const google::protobuf::Message& request, const grpc::Status& status) {
  // The first is before the answer's start, and the second after it.
  return absl::StrContains(status.error_message(), "Received http2 header with status: 502") ||
         (absl::StartsWith(status.error_message(), "Received RST_STREAM") &&
          status.error_code() != grpc::StatusCode::DEADLINE_EXCEEDED &&
          !IsAnsweredByStream(*request.GetDescriptor()));
}

Route::Route(const google::protobuf::Message* request, std::string server)
    : server_(std::move(server)) {
  if (request == nullptr) return;
  const v1::Job* const job = JobOf(*request);
  // Of all digests, the least is likely to outlast an edit.
  const std::string* input = nullptr;
  for (const v1::Blob* blob : job == nullptr ? std::vector<const v1::Blob*>() : BlobsOf(*job)) {
    for (const v1::Chunk& chunk : blob->chunks()) {
      if (input == nullptr || chunk.sha256() < *input) input = &chunk.sha256();
    }
  }
  if (input == nullptr && job != nullptr && job->command().empty()) input = &job->input();
  Checksum checksum;
  if (input != nullptr) {
    checksum.Write(input->data(), static_cast<int>(input->size()));
  } else {
    google::protobuf::io::CopyingOutputStreamAdaptor stream(&checksum);
    std::ignore = request->SerializeToZeroCopyStream(&stream);
    stream.Flush();
  }
  digest_ = absl::StrCat(absl::Hex(checksum.value(), absl::kZeroPad8));
}

void Route::BeginAttempt() {
  ++attempt_;
  chosen_ = server_;
}

void Route::StayWith(std::string server) {
  if (!server.empty()) chosen_ = std::move(server);
}

void Route::AddHeaders(grpc::ClientContext& context) const {
  context.AddMetadata("mlird-digest", absl::StrCat(attempt_, "-", digest_));
  if (!chosen_.empty()) context.AddMetadata("mlird-server", chosen_);
}

}  // namespace mlird
