#include "worker/runtime/heap.h"

namespace mlird {

[[gnu::weak]] void PrepareHeaps() {}
[[gnu::weak]] bool UseFastHeap() { return false; }
[[gnu::weak]] bool UseCheckedHeap(const CheckedHeapOptions& /*options*/) { return false; }
[[gnu::weak]] bool IsPastGuard() { return false; }
[[gnu::weak]] bool IsInFreedBlock(uintptr_t /*address*/) { return false; }

}  // namespace mlird
