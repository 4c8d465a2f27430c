// What an object that was made for a run has, besides its own functions, and what it may call.

#ifndef MLIRD_WORKER_DRIVER_PROGRAM_INTERFACE_H_
#define MLIRD_WORKER_DRIVER_PROGRAM_INTERFACE_H_

#include <cstddef>

namespace mlird {

// The entry's arguments and results, as LLVM has them, lie one after the other in slots of this
// size. A struct or an array takes a slot for each of its scalars.
inline constexpr size_t kSlotBytes = 8;

// void(void* arguments, void* results)
inline constexpr char kCallFunction[] = "mlird.call";
// void(): the module's constructors and destructors.
inline constexpr char kStartFunction[] = "mlird.start";
inline constexpr char kEndFunction[] = "mlird.end";

// The runner has these, for ProgramOptions.checks_memory.
// void(void* block, size_t size): a global variable, and new memory on the stack.
inline constexpr char kNoteGlobalFunction[] = "mlird.note_global";
inline constexpr char kNoteStackFunction[] = "mlird.note_stack";
// void(void* base, void* address, size_t size): `address` was computed from `base`.
inline constexpr char kCheckFunction[] = "mlird.check";

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_PROGRAM_INTERFACE_H_
