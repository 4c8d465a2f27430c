// Messages on a stream socket, each behind its length.

#ifndef MLIRD_LIB_WIRE_FRAMES_H_
#define MLIRD_LIB_WIRE_FRAMES_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "lib/base/descriptor.h"

namespace google::protobuf {
class MessageLite;
}  // namespace google::protobuf

namespace mlird {

// Protocol Buffers' own limit is 2 GiB, and gRPC aborts a process that tries to send more.
inline constexpr uint64_t kMaxMessageBytes = (uint64_t{2} << 30) - (uint64_t{16} << 20);

// The first byte from a drop-in that brings its descriptors. HTTP/2 starts with 'P'.
inline constexpr char kDirectGreeting = 'D';
// That of a client with one job, for which starting gRPC would take as long as the job. The
// result's output follows its frame, behind its length, so that neither side has to copy it.
inline constexpr char kPlainGreeting = 'C';

absl::Status SendFrame(int socket, const google::protobuf::MessageLite& message,
                       absl::Span<const int> descriptors = {});

// Returns the frame's size. The end of the stream is an Unavailable error, a frame of more than
// `max_bytes` is ResourceExhausted, and one that does not parse is DataLoss.
absl::StatusOr<uint64_t> ReceiveFrame(int socket, google::protobuf::MessageLite& message,
                                      uint64_t max_bytes = kMaxMessageBytes,
                                      std::vector<Descriptor>* descriptors = nullptr);

}  // namespace mlird

#endif  // MLIRD_LIB_WIRE_FRAMES_H_
