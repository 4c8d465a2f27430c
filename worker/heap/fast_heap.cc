// jemalloc, under the names that CMakeLists.txt gives it.

#include <sys/mman.h>
#include <sys/types.h>

#include "worker/heap/malloc.h"
#include "worker/heap/ready_pages.h"
#include "worker/runtime/heap.h"

namespace mlird {

void* JeMalloc(size_t size) asm("mlird_jemalloc_malloc");
void* JeCalloc(size_t count, size_t size) asm("mlird_jemalloc_calloc");
void* JeRealloc(void* block, size_t size) asm("mlird_jemalloc_realloc");
void* JeMemalign(size_t alignment, size_t size) asm("mlird_jemalloc_memalign");
void JeFree(void* block) asm("mlird_jemalloc_free");
size_t JeUsableSize(void* block) asm("mlird_jemalloc_malloc_usable_size");
int JeControl(const char* name, void* old_value, size_t* old_size, void* value,
              size_t size) asm("mlird_jemalloc_mallctl");

// Huge pages save page faults and TLB misses. With more arenas, each thread would clear huge pages
// of its own. Freed pages go back within seconds, which keeps a job below the stock tool's memory;
// much sooner, and it would fault them in again. A pass frees and makes ops by the thousand, which
// a thread's own cache should have room for.
const char* je_settings asm("mlird_jemalloc_malloc_conf") =
    "thp:always,narenas:1,dirty_decay_ms:2000,lg_tcache_nslots_mul:3,tcache_nslots_small_max:2000";

// jemalloc's calls of mmap and munmap. It gives an address only for pages that it has.
void* JeMap(void* start, size_t bytes, int access, int flags, int fd,
            off_t offset) asm("mlird_jemalloc_mmap");
void* JeMap(void* start, size_t bytes, int access, int flags, int fd, off_t offset) {
  if (start != nullptr) return mmap(start, bytes, access, flags, fd, offset);
  const bool is_sparse = (flags & MAP_NORESERVE) != 0;
  char* pages = is_sparse ? TakeReadyPages(bytes) : nullptr;
  if (pages == nullptr) pages = MapForHeap(bytes, is_sparse);
  return pages == nullptr ? MAP_FAILED : pages;
}

int JeUnmap(void* start, size_t bytes) asm("mlird_jemalloc_munmap");
int JeUnmap(void* start, size_t bytes) { return UnmapForHeap(start, bytes) ? 0 : -1; }

namespace {

bool has_started = false;

}  // namespace

// Any call starts jemalloc, which then reads files that a sealed child cannot.
void PrepareHeaps() {
  bool keeps_addresses = false;
  size_t size = sizeof keeps_addresses;
  has_started = JeControl("opt.retain", &keeps_addresses, &size, nullptr, 0) == 0;
}

bool UseFastHeap() {
  if (!has_started ||
      !ChooseHeap({JeMalloc, JeCalloc, JeRealloc, JeMemalign, JeFree, JeUsableSize})) {
    return false;
  }
  // It would ask for twice as much each time, long before it has use for that.
  size_t step = kReadyStepBytes;
  JeControl("arena.0.retain_grow_limit", nullptr, nullptr, &step, sizeof step);
  StartReadyingPages();
  return true;
}

}  // namespace mlird
