// The heap of `mlird audit`. Blocks are cut from lanes, and a freed one waits in a long queue
// before it is used again. Nothing is kept in a block itself, so a freed one can stay just as it
// was.

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <bitset>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <random>
#include <utility>

#include "worker/heap/malloc.h"
#include "worker/runtime/heap.h"

namespace mlird {
namespace {

constexpr size_t kAlignment = alignof(max_align_t);
constexpr size_t kLanes = 8;
constexpr size_t kLaneBytes = size_t{32} << 30;
constexpr size_t kQueueBytes = size_t{128} << 20;
// As a pointer, it is no address.
constexpr int kPoison = 0xDD;

// Guarding a block takes a page fault and a system call, and a page while it lives. The kernel
// allows a process 65,530 mappings, and each run of freed pages makes two.
constexpr size_t kMaxGuardedPages = 1 << 20;
constexpr size_t kMaxLivePages = 1 << 16;
constexpr size_t kMaxFreedRuns = 25'000;

// Stands just before its block.
struct alignas(kAlignment) Header {
  Header* next;
  // What was cut for it, header and padding included.
  char* room;
  size_t room_bytes;
  size_t size : 63;
  size_t is_freed : 1;
};

Header& HeaderOf(void* block) { return static_cast<Header*>(block)[-1]; }

// Four sizes for each power of two.
size_t RoundUp(size_t bytes) {
  const size_t step = std::max(kAlignment, std::bit_floor(bytes) / 4);
  return (bytes + step - 1) & -step;
}

size_t ClassOf(size_t rounded) {
  const size_t width = std::bit_width(rounded);
  return (4 * width) + ((rounded >> (width - 3)) & 3);
}

// Thread-safe.
class CheckedHeap {  // NOLINT(bugprone-random-generator-seed): Start() seeds it.
 public:
  bool Start(const CheckedHeapOptions& options) {
    options_ = options;
    page_bytes_ = getpagesize();
    random_.seed(options.scatter);
    lanes_ = MapForHeap(kLanes * kLaneBytes, /*is_sparse=*/true);
    pages_ = MapForHeap(kMaxGuardedPages * page_bytes_, /*is_sparse=*/true);
    return lanes_ != nullptr && pages_ != nullptr;
  }

  void* Allocate(size_t alignment, size_t size, int fill) {
    alignment = std::bit_ceil(std::clamp(alignment, kAlignment, kLaneBytes));
    const std::lock_guard lock(mutex_);
    size_t bytes = sizeof(Header) + (alignment - kAlignment) + std::min(size, kLaneBytes);
    char* room = options_.guard ? CutPages(bytes) : nullptr;
    if (room == nullptr) room = Cut(bytes);
    if (room == nullptr) {
      errno = ENOMEM;
      return nullptr;
    }
    char* block = room + sizeof(Header);
    block += -reinterpret_cast<uintptr_t>(block) & (alignment - 1);
    HeaderOf(block) = {.room = room, .room_bytes = bytes, .size = size};
    return memset(block, fill, size);
  }

  void Free(void* block) {
    const std::lock_guard lock(mutex_);
    Header& header = HeaderOf(block);
    if (header.is_freed != 0 && options_.poison) abort();
    if (header.is_freed != 0) return;
    header.is_freed = 1;
    if (options_.poison) memset(block, kPoison, header.size);
    const size_t page = PageOf(reinterpret_cast<uintptr_t>(header.room));
    if (page < kMaxGuardedPages) return Guard(page, header.room_bytes / page_bytes_);

    (newest_ != nullptr ? newest_->next : oldest_) = &header;
    newest_ = &header;
    for (queued_bytes_ += header.room_bytes; queued_bytes_ > kQueueBytes && oldest_ != newest_;) {
      Header* leaving = std::exchange(oldest_, oldest_->next);
      queued_bytes_ -= leaving->room_bytes;
      leaving->next = std::exchange(reusable_[ClassOf(leaving->room_bytes)], leaving);
    }
  }

  int fill() const { return options_.fill; }
  bool is_past_guard() const { return is_past_guard_; }
  bool IsGuarded(uintptr_t address) const {
    return pages_ != nullptr && PageOf(address) < kMaxGuardedPages && freed_[PageOf(address) + 1];
  }

 private:
  size_t PageOf(uintptr_t address) const {
    return (address - reinterpret_cast<uintptr_t>(pages_)) / page_bytes_;
  }

  // These two round `bytes` up.
  char* Cut(size_t& bytes) {
    bytes = RoundUp(bytes);
    if (Header*& first = reusable_[ClassOf(bytes)]; first != nullptr) {
      return std::exchange(first, first->next)->room;
    }
    const bool shuffles = options_.scatter > 1;
    const size_t lane = shuffles ? random_() % kLanes : 0;
    const size_t end = cut_bytes_[lane] + bytes + (shuffles ? random_() % 8 * kAlignment : 0);
    if (end > kLaneBytes) return nullptr;
    cut_bytes_[lane] = end;
    return lanes_ + (lane * kLaneBytes) + (options_.scatter == 1 ? kLaneBytes - end : end - bytes);
  }

  char* CutPages(size_t& bytes) {
    const size_t count = (bytes + page_bytes_ - 1) / page_bytes_;
    if (cut_pages_ + count > kMaxGuardedPages || live_pages_ + count > kMaxLivePages) {
      is_past_guard_ = true;
      return nullptr;
    }
    bytes = count * page_bytes_;
    live_pages_ += count;
    return pages_ + (std::exchange(cut_pages_, cut_pages_ + count) * page_bytes_);
  }

  void Guard(size_t first, size_t count) {
    const size_t runs =
        freed_runs_ + 1 - (freed_[first] ? 1 : 0) - (freed_[first + count + 1] ? 1 : 0);
    if (runs > kMaxFreedRuns ||
        !UnmapForHeap(pages_ + (first * page_bytes_), count * page_bytes_)) {
      is_past_guard_ = true;
      return;
    }
    freed_runs_ = runs;
    live_pages_ -= count;
    for (size_t page = first; page < first + count; ++page) freed_[page + 1] = true;
  }

  std::mutex mutex_;
  CheckedHeapOptions options_;
  std::minstd_rand random_;

  char* lanes_ = nullptr;
  size_t cut_bytes_[kLanes] = {};
  Header* oldest_ = nullptr;
  Header* newest_ = nullptr;
  size_t queued_bytes_ = 0;
  Header* reusable_[4 * 64] = {};

  char* pages_ = nullptr;
  size_t page_bytes_ = 0;
  size_t cut_pages_ = 0;
  size_t live_pages_ = 0;
  size_t freed_runs_ = 0;
  // By page, counted from 1.
  std::bitset<kMaxGuardedPages + 2> freed_;
  bool is_past_guard_ = false;
};

// Null in a child that does not use it.
CheckedHeap* heap = nullptr;

void* Memalign(size_t alignment, size_t size) {
  return heap->Allocate(alignment, size, heap->fill());
}

void* Malloc(size_t size) { return Memalign(0, size); }

void* Calloc(size_t count, size_t size) {
  if (__builtin_mul_overflow(count, size, &size)) size = SIZE_MAX;
  return heap->Allocate(0, size, 0);
}

void Free(void* block) { heap->Free(block); }

size_t UsableSize(void* block) { return HeaderOf(block).size; }

void* Realloc(void* block, size_t size) {
  void* moved = Malloc(size);
  if (moved == nullptr) return nullptr;
  memcpy(moved, block, std::min(size, UsableSize(block)));
  Free(block);
  return moved;
}

}  // namespace

bool UseCheckedHeap(const CheckedHeapOptions& options) {
  if (heap != nullptr) return false;
  heap = new CheckedHeap;
  return heap->Start(options) && ChooseHeap({Malloc, Calloc, Realloc, Memalign, Free, UsableSize});
}

bool IsPastGuard() { return heap != nullptr && heap->is_past_guard(); }

bool IsInFreedBlock(uintptr_t address) { return heap != nullptr && heap->IsGuarded(address); }

}  // namespace mlird
