#include "lib/worker/memory.h"

#include <jemalloc/jemalloc.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <string>

// Huge pages save a small job most of its page faults, and a large one its TLB misses. With
// more arenas, each thread would clear huge pages of its own.
const char* malloc_conf = "thp:always,narenas:1";

// A downstream worker may do without jemalloc.
#pragma weak mallctl

namespace mlird {
namespace {

constexpr uintptr_t kHugePageBytes = 2 << 20;
constexpr int kCollapse = 25;  // MADV_COLLAPSE, of Linux 6.1.

// Empty in the parent.
unsigned child_arena = 0;

template <typename T>
void Set(const char* name, T value) {
  mallctl(name, nullptr, nullptr, &value, sizeof value);
}

// Gives `advice` about the whole huge pages in the program's code and constants.
void AdviseOnProgram(int advice) {
  const auto advise = [](dl_phdr_info* program, size_t /*size*/, void* advice) {
    for (int i = 0; i < program->dlpi_phnum; ++i) {
      const auto& segment = program->dlpi_phdr[i];
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
      const uintptr_t start = program->dlpi_addr + segment.p_vaddr;
      const uintptr_t first = (start + kHugePageBytes - 1) & -kHugePageBytes;
      const uintptr_t end = (start + segment.p_memsz) & -kHugePageBytes;
      if (first >= end) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      madvise(reinterpret_cast<void*>(first), end - first, *static_cast<int*>(advice));
    }
    return 1;  // The first object is the program.
  };
  dl_iterate_phdr(advise, &advice);
}

}  // namespace

void PrepareMemoryForForking() {
  if (&mallctl != nullptr) {
    size_t size = sizeof child_arena;
    mallctl("arenas.create", &child_arena, &size, nullptr, 0);
    Set("thread.tcache.enabled", false);
    // A fork takes longer for each page that the parent holds.
    const std::string purge = "arena." + std::to_string(MALLCTL_ARENAS_ALL) + ".purge";
    mallctl(purge.c_str(), nullptr, nullptr, nullptr, 0);
  }

  // A child inherits no mappings of file pages, and faults in the code that it runs 64 KiB at a
  // time. Where the kernel can keep the program in huge pages, it takes 2 MiB at a time. That
  // changes the page cache, so another process can do it while this one starts to serve.
  AdviseOnProgram(MADV_HUGEPAGE);
  AdviseOnProgram(MADV_DONTNEED);
  if (fork() == 0) {
    closefrom(0);
    AdviseOnProgram(kCollapse);
    _exit(0);
  }
}

// The gaps in the parent's pages would each cost a fault and a copy, where one huge page holds all
// of a small job.
void UseFreshMemory() {
  if (&mallctl == nullptr) return;
  Set("thread.arena", child_arena);
  Set("thread.tcache.enabled", true);
}

}  // namespace mlird
