// What a child keeps in memory that it shares with the server, which reads it once the child is
// dead. A wild write can hit it, so the server trusts none of it. It starts as all zeros.
//
// Each page that a job touches costs it a page fault, so what every job writes comes first.

#ifndef MLIRD_LIB_WIRE_FLIGHT_RECORD_H_
#define MLIRD_LIB_WIRE_FLIGHT_RECORD_H_

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace mlird {

// Text that is cut at `kCapacity` bytes. Safe in a signal handler.
template <size_t kCapacity>
struct RecordedText {
  void Set(std::string_view text) { size = static_cast<uint16_t>(text.copy(bytes, kCapacity)); }
  std::string_view Get() const { return {bytes, std::min<size_t>(size, kCapacity)}; }

  uint16_t size;
  char bytes[kCapacity];
};

enum class StepKind : uint32_t { kNone, kParse, kVerify, kPipeline, kPass, kPrint, kTranslate };

// Steps are named by their place in FlightRecord::steps. Zero is no step.
using StepId = uint32_t;

// Something that a thread has begun and not finished. Threads do not share a cache line.
struct alignas(64) Step {
  // kNone while it is not in use.
  StepKind kind;
  // The step that this one is part of, which may be another thread's.
  StepId parent;
  // Rises with each step that begins.
  uint64_t serial;

  // The name of the running pattern. Copying each would be too slow, so this is its address in the
  // program, or else kPatternIsCopied.
  uint64_t pattern_address;
  uint32_t pattern_size;

  // The rest is for a pass. One without a name runs nested pipelines. `position` is the number of
  // passes before it in its pipeline.
  uint32_t position;
  uint32_t line;
  uint32_t column;
  RecordedText<94> pass;
  RecordedText<62> op;
  RecordedText<254> symbol;
  RecordedText<254> file;
  RecordedText<118> copied_pattern;
};

inline constexpr uint64_t kPatternIsCopied = 1;

// One thread as it failed or was stopped. Of a deep stack, the two ends are kept.
struct RecordedStack {
  static constexpr uint32_t kInner = 256;
  static constexpr uint32_t kOuter = 64;

  static uint32_t IndexOf(uint32_t frame) {
    return frame < kInner ? frame : kInner + ((frame - kInner) % kOuter);
  }

  StepId step;
  uint32_t depth;
  // Each is within the instruction that failed or made the call.
  uint64_t addresses[kInner + kOuter];
};

enum class Failure : uint32_t {
  kNone,
  kSignal,
  kStackOverflow,
  kFatalError,
  kAssertion,
  kFailedAllocation,
  kExit,
  // The compiler reported an error, in a replay that was asked to stop there.
  kError,
  // Another process sent it a signal such as SIGABRT.
  kSentSignal,
  // The child could not take its job.
  kNotStarted,
  // It touched a block that the heap of an audit had taken back.
  kFreedMemory,
};

// A shared library that is on a recorded stack.
struct RecordedLibrary {
  uint64_t start;
  uint64_t end;
  uint64_t load_bias;
  RecordedText<102> name;
};

struct FlightRecord {
  static constexpr uint32_t kMaxSteps = 512;
  static constexpr uint32_t kMaxStacks = 64;

  // Set once the driver opens its input. Before that, exit() is how it answers --help or a bad
  // flag. After that, exit() is a crash.
  uint32_t at_work;
  // What the driver is doing when it is in no step.
  StepKind phase;
  // How many inputs it has begun to parse. More than one with --split-input-file.
  uint32_t part;
  // Of the first thread to fail. From then on, the steps stay as they are.
  Failure failure;
  // What was added to the program's addresses when it was loaded.
  uint64_t load_bias;

  Step steps[kMaxSteps];

  // The first is that of the thread that failed. The others are for a job stopped at a limit.
  RecordedStack stacks[kMaxStacks];
  RecordedLibrary libraries[8];
  // The text of a fatal error or an assertion, or why the job was not started.
  RecordedText<2046> message;
  // A drop-in's working directory, which the server knows only as a descriptor.
  RecordedText<4094> folder;
};

}  // namespace mlird

#endif  // MLIRD_LIB_WIRE_FLIGHT_RECORD_H_
