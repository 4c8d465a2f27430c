#include "worker/runtime/detour.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace mlird {
namespace {

#if defined(__x86_64__)
constexpr bool kKnowsInstructions = true;
#else
constexpr bool kKnowsInstructions = false;
#endif

constexpr std::string_view kBranchTarget = "\xf3\x0f\x1e\xfa";  // endbr64
constexpr uint8_t kReturn = 0xc3;
constexpr uint8_t kNearJump = 0xe9;
constexpr size_t kNearJumpBytes = 5;

// The length of the instruction, or 0 unless it is known to do the same at another address.
size_t MovableBytes(const uint8_t* code) {
  size_t size = (code[0] & 0xf0) == 0x40 ? 1 : 0;  // A REX prefix.
  const uint8_t operation = code[size++];
  if ((operation & 0xf8) == 0x50) return size;  // push
  size_t constant = 0;
  switch (operation) {
    case 0x31:  // xor
    case 0x85:  // test
    case 0x89:  // mov
    case 0x8b:  // mov
    case 0x8d:  // lea
      break;
    case 0x80:  // add, sub, cmp and the like
    case 0x83:
      constant = 1;
      break;
    case 0x81:
      constant = 4;
      break;
    case 0x0f:  // movzb
      if (code[size++] != 0xb6) return 0;
      break;
    default:
      return 0;
  }
  const int mode = code[size] >> 6;
  int base = code[size++] & 7;
  if (mode != 3 && base == 4) base = code[size++] & 7;
  if (mode == 0 && base == 5) return 0;  // An address, relative to the instruction or absolute.
  return size + (mode == 1 ? 1 : mode == 2 ? 4 : 0) + constant;
}

// Whether the bytes only fill the gap to the next function.
bool IsPadding(const uint8_t* code, const uint8_t* end) {
  while (code < end && (*code == 0xcc || *code == 0x90 || *code == 0x66 || *code == 0x2e)) ++code;
  return code >= end || (code[0] == 0x0f && code[1] == 0x1f);
}

std::string FarJump(const void* target) {
  return std::string("\xff\x25\0\0\0\0", 6)
      .append(reinterpret_cast<const char*>(&target), sizeof target);
}

// Code that stands in for what a near jump at `start` overwrites. Empty if there can be none.
std::string MovedStart(const uint8_t* start) {
  const uint8_t* end = start;
  const auto moved = [&] { return std::string(start, end); };
  while (end < start + kNearJumpBytes) {
    if (*end == kNearJump) {
      int32_t distance = 0;
      memcpy(&distance, end + 1, sizeof distance);
      return moved() + FarJump(end + kNearJumpBytes + distance);
    }
    if (*end == kReturn) return IsPadding(++end, start + kNearJumpBytes) ? moved() : "";
    const size_t size = MovableBytes(end);
    if (size == 0) return "";
    end += size;
  }
  return moved() + FarJump(end);
}

// A writable page that a near jump from `code` reaches, or null.
uint8_t* MapNear(uint8_t* code, size_t page_bytes) {
  constexpr intptr_t kStep = 1 << 20;
  // Below first, since the heap grows above a program.
  for (const intptr_t step : {-kStep, kStep}) {
    for (intptr_t count = 1; count < 1024; ++count) {
      const intptr_t address = (reinterpret_cast<intptr_t>(code) & -kStep) + (count * step);
      if (address <= 0) break;
      void* page = mmap(reinterpret_cast<void*>(address),  // NOLINT(performance-no-int-to-ptr)
                        page_bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
      if (page != MAP_FAILED) return static_cast<uint8_t*>(page);
    }
  }
  return nullptr;
}

}  // namespace

void* Detour(void* function, void* replacement) {
  if (!kKnowsInstructions || function == nullptr) return nullptr;
  auto* start = static_cast<uint8_t*>(function);
  if (memcmp(start, kBranchTarget.data(), kBranchTarget.size()) == 0) start += kBranchTarget.size();
  const std::string moved = MovedStart(start);
  const size_t page_bytes = getpagesize();
  uint8_t* page = moved.empty() ? nullptr : MapNear(start, page_bytes);
  if (page == nullptr) return nullptr;

  const std::string onward = FarJump(replacement);
  (onward + moved).copy(reinterpret_cast<char*>(page), page_bytes);
  uint8_t* first = start - (reinterpret_cast<uintptr_t>(start) % page_bytes);
  const size_t size = start + kNearJumpBytes - first;
  // The page may hold code that is running.
  if (mprotect(page, page_bytes, PROT_READ | PROT_EXEC) != 0 ||
      mprotect(first, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
    munmap(page, page_bytes);
    return nullptr;
  }
  const auto distance = static_cast<int32_t>(page - (start + kNearJumpBytes));
  start[0] = kNearJump;
  memcpy(start + 1, &distance, sizeof distance);
  mprotect(first, size, PROT_READ | PROT_EXEC);
  return page + onward.size();
}

}  // namespace mlird
