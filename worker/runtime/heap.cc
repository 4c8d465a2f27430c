#include "worker/runtime/heap.h"

namespace mlird {

[[gnu::weak]] void PrepareHeaps() {}
[[gnu::weak]] bool UseFastHeap() { return false; }
[[gnu::weak]] void KeepFreedPagesLonger(bool /*longer*/) {}

}  // namespace mlird
