#include "worker/runtime/libraries.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "lib/base/units.h"

namespace mlird {
namespace {

// Every fork copies the page tables of what is detached.
constexpr uint64_t kMaxDetachedBytes = 64 * kMiB;

std::vector<dl_phdr_info> SharedObjects() {
  std::vector<dl_phdr_info> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* found) {
        const std::string_view path = object->dlpi_name;
        // Not the program, the kernel's own object, or the library that came by descriptor.
        if (path.find('/') != std::string_view::npos && !path.starts_with("/proc/")) {
          static_cast<std::vector<dl_phdr_info>*>(found)->push_back(*object);
        }
        return 0;
      },
      &objects);
  return objects;
}

void Detach(uintptr_t start, const Elf64_Phdr& segment) {
  const uintptr_t page_bytes = getpagesize();
  auto* first = reinterpret_cast<char*>(start & -page_bytes);  // NOLINT(performance-no-int-to-ptr)
  const size_t size = ((start % page_bytes) + segment.p_filesz + page_bytes - 1) & -page_bytes;
  void* copy = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (copy == MAP_FAILED) return;
  memcpy(copy, first, size);
  const int access = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                     ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  if (mprotect(copy, size, access) != 0 ||
      mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, first) == MAP_FAILED) {
    munmap(copy, size);
  }
}

}  // namespace

std::vector<std::string> LoadedLibraries() {
  std::vector<std::string> paths;
  for (const dl_phdr_info& object : SharedObjects()) {
    paths.push_back((*object.dlpi_name == '/' ? "" : "/") + std::string(object.dlpi_name));
  }
  return paths;
}

bool IsSharedMlir(std::string_view path) {
  return path.find("/libMLIR.so") != std::string_view::npos;
}

bool HasSharedMlir() {
  return std::ranges::any_of(
      SharedObjects(), [](const dl_phdr_info& object) { return IsSharedMlir(object.dlpi_name); });
}

void DetachLibrariesFromFiles() {
  uint64_t left = kMaxDetachedBytes;
  const std::vector<dl_phdr_info> objects = SharedObjects();
  // Plugins were loaded last.
  for (auto object = objects.rbegin(); object != objects.rend(); ++object) {
    const std::string_view path = object->dlpi_name;
    if (path.starts_with("/lib/") || path.starts_with("/lib64/") || path.starts_with("/usr/lib") ||
        path.find("/lib/mlird/") != std::string_view::npos) {
      continue;
    }
    const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
    uint64_t bytes = 0;
    for (const Elf64_Phdr& segment : segments)
      bytes += segment.p_type == PT_LOAD ? segment.p_filesz : 0;
    if (bytes > left) continue;
    left -= bytes;
    for (const Elf64_Phdr& segment : segments) {
      if (segment.p_type == PT_LOAD) Detach(object->dlpi_addr + segment.p_vaddr, segment);
    }
  }
}

}  // namespace mlird
