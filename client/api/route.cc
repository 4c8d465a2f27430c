#include "client/api/route.h"

#include <zlib.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"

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

bool CarriesJob(const google::protobuf::Message& request) {
  return request.GetDescriptor()->FindFieldByName("job") != nullptr;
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
  Checksum checksum;
  google::protobuf::io::CopyingOutputStreamAdaptor stream(&checksum);
  std::ignore = request->SerializeToZeroCopyStream(&stream);
  std::ignore = stream.Flush();
  digest_ = absl::StrCat(absl::Hex(checksum.value(), absl::kZeroPad8));
}

void Route::AddHeaders(grpc::ClientContext& context) {
  context.AddMetadata("mlird-digest", absl::StrCat(attempts_++, "-", digest_));
  if (!server_.empty()) context.AddMetadata("mlird-server", server_);
}

}  // namespace mlird
