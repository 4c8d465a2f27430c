#include "lib/wire/frames.h"

#include <algorithm>
#include <memory>
#include <string>

#include "google/protobuf/message_lite.h"
#include "lib/base/socket.h"
#include "lib/base/status_macros.h"

namespace mlird {

absl::Status SendFrame(int socket, const google::protobuf::MessageLite& message,
                       absl::Span<const int> descriptors) {
  // Of a message that is too large, only the length goes, for the receiver to refuse.
  const uint64_t size = message.ByteSizeLong();
  std::string frame(reinterpret_cast<const char*>(&size), sizeof size);
  if (size <= kMaxMessageBytes) message.AppendToString(&frame);
  return Send(socket, frame, descriptors);
}

absl::StatusOr<uint64_t> ReceiveFrame(int socket, google::protobuf::MessageLite& message,
                                      uint64_t max_bytes, std::vector<Descriptor>* descriptors) {
  MLIRD_ASSIGN_OR_RETURN(const uint64_t size, ReceiveStruct<uint64_t>(socket, descriptors));
  if (size > std::min(max_bytes, kMaxMessageBytes)) {
    return absl::ResourceExhaustedError("a message is too large");
  }
  // Untouched until the bytes arrive, so a false length costs no memory.
  const auto bytes = std::make_unique_for_overwrite<char[]>(size);
  MLIRD_RETURN_IF_ERROR(Receive(socket, {bytes.get(), size}));
  if (!message.ParseFromArray(bytes.get(), static_cast<int>(size))) {
    return absl::DataLossError("a message is malformed");
  }
  return size;
}

}  // namespace mlird
