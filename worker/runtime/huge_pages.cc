#include "worker/runtime/huge_pages.h"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "lib/base/files.h"

namespace mlird {
namespace {

constexpr uintptr_t kHugePageBytes = 2 << 20;
constexpr int kCollapse = 25;  // MADV_COLLAPSE, of Linux 6.1.
constexpr int kCollapseAttempts = 3;
// A larger mapping is address space that something, such as a sanitizer, has set aside.
constexpr uintptr_t kMaxScannedBytes = 256 << 20;

struct Range {
  uintptr_t start;
  uintptr_t end;
};

template <typename T = void>
T* At(uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// The program's code and constants, in order. The last are those that the loader filled in.
struct Constants {
  std::vector<Range> in_file;
  Range relocated = {};
};

Constants FindConstants() {
  Constants constants;
  const auto find = [](dl_phdr_info* program, size_t /*size*/, void* result) {
    Constants& found = *static_cast<Constants*>(result);
    for (const Elf64_Phdr& segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
      const uintptr_t start = program->dlpi_addr + segment.p_vaddr;
      const Range range = {start, start + segment.p_memsz};
      if (segment.p_type == PT_GNU_RELRO) found.relocated = range;
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0)
        found.in_file.push_back(range);
    }
    return 1;  // The first object is the program.
  };
  dl_iterate_phdr(find, &constants);
  return constants;
}

uintptr_t RoundUp(uintptr_t address) { return (address + kHugePageBytes - 1) & -kHugePageBytes; }

// Gives `advice` about the whole huge pages in each of `ranges`.
void Advise(const std::vector<Range>& ranges, int advice) {
  for (const Range& range : ranges) {
    const uintptr_t first = RoundUp(range.start);
    const uintptr_t end = range.end & -kHugePageBytes;
    if (first < end) madvise(At(first), end - first, advice);
  }
}

// Puts a huge page with the same bytes at `page`, if the kernel has one to give.
void ReplaceByHugePage(uintptr_t page, const std::vector<Range>& ranges) {
  void* room =
      mmap(nullptr, 2 * kHugePageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) return;
  char* copy = At<char>(RoundUp(reinterpret_cast<uintptr_t>(room)));
  madvise(copy, kHugePageBytes, MADV_HUGEPAGE);
  for (const Range& range : ranges) {
    const uintptr_t start = std::max(range.start, page);
    const uintptr_t end = std::min(range.end, page + kHugePageBytes);
    if (start < end) memcpy(copy + (start - page), At(start), end - start);
  }
  if (madvise(copy, kHugePageBytes, kCollapse) == 0 &&
      mprotect(copy, kHugePageBytes, PROT_READ | PROT_EXEC) == 0) {
    mremap(copy, kHugePageBytes, kHugePageBytes, MREMAP_MAYMOVE | MREMAP_FIXED, At(page));
  }
  munmap(room, 2 * kHugePageBytes);
}

// The page cache has no huge page to offer where two segments meet, nor for the virtual tables.
void CopyWhatNoFileCanMap(const Constants& constants) {
  std::vector<Range> ranges = constants.in_file;
  if (ranges.empty() || constants.relocated.start < ranges.back().end) return;
  ranges.push_back(constants.relocated);
  for (uintptr_t page = RoundUp(ranges.front().start); page + kHugePageBytes <= ranges.back().end;
       page += kHugePageBytes) {
    const auto holds_it = [&](const Range& range) {
      return range.start <= page && page + kHugePageBytes <= range.end;
    };
    if (std::ranges::none_of(constants.in_file, holds_it)) ReplaceByHugePage(page, ranges);
  }
}

// Forking and ending a child take longer for each page that the parent holds, and most of those
// that its huge pages brought are empty.
void DropEmptyPages() {
  const size_t page_bytes = getpagesize();
  std::istringstream maps(ReadFile("/proc/self/maps").value_or(""));
  for (std::string line; std::getline(maps, line);) {
    if (!absl::StrContains(line, " rw-p ") || !line.ends_with(" 00:00 0 ")) continue;
    char* rest = nullptr;
    const uintptr_t start = strtoull(line.c_str(), &rest, 16);
    const uintptr_t end = strtoull(rest + 1, nullptr, 16);
    if (end - start > kMaxScannedBytes) continue;
    madvise(At(start), end - start, MADV_NOHUGEPAGE);  // Or the kernel would fill them in again.
    for (uintptr_t page = start; page < end; page += page_bytes) {
      unsigned char is_there = 0;
      if (mincore(At(page), page_bytes, &is_there) == 0 && is_there != 0 &&
          std::all_of(At<char>(page), At<char>(page + page_bytes), std::logical_not())) {
        madvise(At(page), page_bytes, MADV_DONTNEED);
      }
    }
  }
}

}  // namespace

void PreparePagesForForking() {
  DropEmptyPages();

  // A child inherits no mappings of file pages, and faults in the code that it runs 64 KiB at a
  // time. Where the kernel can keep the program in huge pages, it takes 2 MiB at a time. That
  // changes the page cache, so another process can do it while this one starts to serve.
  const Constants constants = FindConstants();
  CopyWhatNoFileCanMap(constants);
  Advise(constants.in_file, MADV_HUGEPAGE);
  Advise(constants.in_file, MADV_DONTNEED);
  if (fork() == 0) {
    closefrom(0);
    // The kernel passes over pages that a build has left unwritten, or that are in use just then.
    fdatasync(open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
    for (int attempt = 0; attempt < kCollapseAttempts; ++attempt)
      Advise(constants.in_file, kCollapse);
    _exit(0);
  }
}

}  // namespace mlird
