#include "worker/runner/memory.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "worker/driver/program/interface.h"

namespace mlird {
namespace {

struct Block {
  size_t size = 0;
  bool is_freed = false;
};

uint8_t fill_byte = 0;
std::mutex mutex;
// Empty unless the object has checks.
auto& blocks = *new std::map<const char*, Block>;
bool has_checks = false;

void Note(const char* start, size_t size) {
  if (!has_checks) return;
  const std::lock_guard lock(mutex);
  // Those of stack frames that are gone.
  auto first = blocks.lower_bound(start);
  if (first != blocks.begin() && std::prev(first)->first + std::prev(first)->second.size > start) {
    --first;
  }
  blocks.erase(first, blocks.lower_bound(start + size));
  blocks[start] = {.size = size};
}

void* NoteNew(void* block, size_t size) {
  if (block == nullptr) return nullptr;
  Note(static_cast<char*>(block), size);
  return memset(block, fill_byte, size);
}

[[noreturn]] void Die(const char* why) {
  fprintf(stderr, "%s\n", why);
  abort();
}

void Check(const char* base, const char* address, size_t size) {
  const std::lock_guard lock(mutex);
  const auto next = blocks.upper_bound(base);
  if (size == 0 || next == blocks.begin()) return;
  const auto& [start, block] = *std::prev(next);
  if (base > start && base >= start + block.size) return;  // It is a library's.
  if (block.is_freed) Die("the program uses memory that it has freed");
  if (address < start || address + size > start + block.size) Die("the program goes out of bounds");
}

void* Malloc(size_t size) { return NoteNew(malloc(size), size); }

void* AlignedAlloc(size_t alignment, size_t size) {
  return NoteNew(aligned_alloc(alignment, size), size);
}

// A block that is checked is not used again, so that a late use shows.
void Free(void* block) {
  const std::lock_guard lock(mutex);
  const auto known = blocks.find(static_cast<char*>(block));
  if (known == blocks.end()) return free(block);
  if (std::exchange(known->second.is_freed, true)) Die("the program frees memory twice");
}

}  // namespace

void WatchMemory(uint8_t fill, bool checks, llvm::StringMap<void*>& symbols) {
  fill_byte = fill;
  has_checks = checks;
  const auto add = [&](const char* name, auto* function) {
    symbols[name] = reinterpret_cast<void*>(function);
  };
  add("malloc", Malloc);
  add("aligned_alloc", AlignedAlloc);
  add("free", Free);
  add(kNoteGlobalFunction, Note);
  add(kNoteStackFunction, NoteNew);
  add(kCheckFunction, Check);
}

}  // namespace mlird
