// What the server and a worker's parent say to each other. No job's data passes here, so the next
// child cannot inherit any.
//
// The parent's control socket is its descriptor kControlDescriptor. On it, the parent sends a
// WorkerHello frame, and from then on receives ForkRequests.
//
// Each child has a leash, a packet socket between the server and the parent. The parent sends a
// ChildStarted on it, and later a ChildEnded. The server sends the numbers of signals, as int32_t,
// for the child. Closing the leash kills the child, so a child cannot outlive its job or server.

#ifndef MLIRD_LIB_WIRE_ZYGOTE_PROTOCOL_H_
#define MLIRD_LIB_WIRE_ZYGOTE_PROTOCOL_H_

#include <csignal>
#include <cstdint>

namespace mlird {

// A worker program is an ordinary stock tool unless this variable is set.
inline constexpr char kWorkerVariable[] = "MLIRD_WORKER";
inline constexpr int kControlDescriptor = 3;

// Sent to a child that has passed a limit, a moment before SIGKILL. It may record where it was.
inline constexpr int kLastWordsSignal = SIGSTKFLT;

// Comes with these descriptors: the leash, the child's channel, and its flight record.
struct ForkRequest {
  bool sealed;
};

struct ChildStarted {
  // Minus errno if there is no child.
  int32_t pid;
};

struct ChildEnded {
  int32_t wait_status;
};

}  // namespace mlird

#endif  // MLIRD_LIB_WIRE_ZYGOTE_PROTOCOL_H_
