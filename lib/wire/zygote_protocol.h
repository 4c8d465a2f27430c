// What the server and a worker's parent say to each other. No job's data passes here, so the next
// child cannot inherit any.
//
// The parent's control socket is its descriptor kControlDescriptor. On it, the parent receives a
// v1::Toolchain frame, sends a WorkerHello frame, and from then on receives ForkRequests.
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
// The folder in which workers keep the results of their self-tests.
inline constexpr char kProofsVariable[] = "MLIRD_PROOFS";

// A program with mlird::worker has an ELF section of this name, which holds kWorkerProtocol. Raise
// that with any change that an older worker would misread: here, in child.proto or in the flight
// record. The server then serves such a program as it is.
#define MLIRD_WORKER_SECTION ".mlird_worker"
inline constexpr char kWorkerProtocol[8] = "3";

// A program that is served as it is gets a small library through LD_PRELOAD, by this descriptor.
// That loads the fork server, from the path in this variable.
inline constexpr int kPreloadDescriptor = 4;
inline constexpr char kForkServerVariable[] = "MLIRD_FORK_SERVER";

// Sent to a child that has passed a limit, a moment before SIGKILL. It may record where it was.
inline constexpr int kLastWordsSignal = SIGSTKFLT;

enum class Sealing : uint8_t {
  // The child is for an open job, or seals itself once it has loaded the job's plugins.
  kNotYet,
  kSealed,
};

// Comes with these descriptors: the leash, the child's channel, and its flight record.
struct ForkRequest {
  Sealing sealing;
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
