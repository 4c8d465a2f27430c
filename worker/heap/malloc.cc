#include "worker/heap/malloc.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdint>

namespace mlird {

void* LibcMalloc(size_t size) asm("__libc_malloc");
void* LibcCalloc(size_t count, size_t size) asm("__libc_calloc");
void* LibcRealloc(void* block, size_t size) asm("__libc_realloc");
void* LibcMemalign(size_t alignment, size_t size) asm("__libc_memalign");
void LibcFree(void* block) asm("__libc_free");

namespace {

constexpr size_t kRangeBytes = size_t{1} << 40;
constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

size_t LibcUsableSize(void* block) {
  static const auto function =
      reinterpret_cast<size_t (*)(void*)>(dlsym(RTLD_NEXT, "malloc_usable_size"));
  return function(block);
}

constexpr Heap kLibc = {LibcMalloc,   LibcCalloc, LibcRealloc,
                        LibcMemalign, LibcFree,   LibcUsableSize};

constinit Heap chosen = kLibc;
char* range = nullptr;
size_t range_bytes = 0;
std::atomic<size_t> taken_bytes = 0;

const Heap& OwnerOf(void* block) {
  const uintptr_t offset = reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(range);
  return offset < range_bytes ? chosen : kLibc;
}

void ReserveRange() {
  // Under `ulimit -v`, it would use up what the job may have.
  if (rlimit limit = {}; getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY) {
    return;
  }
  void* start = mmap(nullptr, kRangeBytes, PROT_NONE, kAnonymous, -1, 0);
  if (start == MAP_FAILED) return;
  range = static_cast<char*>(start);
  range_bytes = kRangeBytes;
}

}  // namespace

bool ChooseHeap(const Heap& heap) {
  if (chosen.malloc != kLibc.malloc) return false;
  chosen = heap;
  return true;
}

char* MapForHeap(size_t bytes, bool is_sparse) {
  if (range == nullptr) ReserveRange();
  size_t offset = taken_bytes;
  do {
    if (bytes > range_bytes - offset) return nullptr;
  } while (!taken_bytes.compare_exchange_weak(offset, offset + bytes));
  const int flags = is_sparse ? kAnonymous : kAnonymous & ~MAP_NORESERVE;
  if (mmap(range + offset, bytes, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1, 0) != MAP_FAILED) {
    return range + offset;
  }
  size_t end = offset + bytes;
  UnmapForHeap(range + offset, bytes);
  taken_bytes.compare_exchange_strong(end, offset);
  return nullptr;
}

bool UnmapForHeap(void* start, size_t bytes) {
  return mmap(start, bytes, PROT_NONE, kAnonymous | MAP_FIXED, -1, 0) != MAP_FAILED;
}

// The C library calls these too. What it makes by its other functions, such as valloc, is its own.
void* Malloc(size_t size) asm("malloc");
void* Malloc(size_t size) { return chosen.malloc(size); }

void* Calloc(size_t count, size_t size) asm("calloc");
void* Calloc(size_t count, size_t size) { return chosen.calloc(count, size); }

void* Realloc(void* block, size_t size) asm("realloc");
void* Realloc(void* block, size_t size) {
  return block == nullptr ? chosen.malloc(size) : OwnerOf(block).realloc(block, size);
}

void* AlignedAlloc(size_t alignment, size_t size) asm("aligned_alloc");
void* AlignedAlloc(size_t alignment, size_t size) { return chosen.memalign(alignment, size); }

int PosixMemalign(void** block, size_t alignment, size_t size) asm("posix_memalign");
int PosixMemalign(void** block, size_t alignment, size_t size) {
  if (alignment < sizeof(void*) || !std::has_single_bit(alignment)) return EINVAL;
  *block = chosen.memalign(alignment, size);
  return *block == nullptr ? ENOMEM : 0;
}

void Free(void* block) asm("free");
void Free(void* block) { OwnerOf(block).free(block); }

size_t UsableSize(void* block) asm("malloc_usable_size");
size_t UsableSize(void* block) { return OwnerOf(block).usable_size(block); }

}  // namespace mlird
