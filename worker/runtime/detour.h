// A compiler may bind the calls of a function, and its place in a virtual table, within the file
// that defines it. GCC does so all over MLIR. Neither the linker nor the table of imports can
// redirect those, but a jump at the start of the function itself can. Runs in a worker's parent,
// while that has one thread.

#ifndef MLIRD_WORKER_RUNTIME_DETOUR_H_
#define MLIRD_WORKER_RUNTIME_DETOUR_H_

namespace mlird {

// Makes `function` jump to `replacement`, and returns code that does what `function` did. Returns
// null, and changes nothing, unless it is x86-64 and starts with the usual instructions of a
// prologue. No loop of `function` may lead back into its first five bytes.
void* Detour(void* function, void* replacement);

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNTIME_DETOUR_H_
