#include "worker/runtime/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "absl/synchronization/mutex.h"
#include "lib/base/seam.h"

extern "C" {
// The linker defines these around the table that the MLIRD_WRAPs make.
[[gnu::visibility("hidden")]] extern const mlird::Seam kFirstSeam asm("__start_mlird_seams");
[[gnu::visibility("hidden")]] extern const mlird::Seam kEndOfSeams asm("__stop_mlird_seams");
}

namespace mlird {
namespace {

struct State {
  State() {
    for (const Seam& seam : std::span(&kFirstSeam, &kEndOfSeams)) seams[seam.symbol] = seam.wrapper;
  }

  absl::Mutex mutex;
  std::map<std::string_view, void*> seams;
  std::set<const link_map*> done;
  std::map<const void*, std::vector<std::string>> importers;
};

State& TheState() {
  static auto& state = *new State;
  return state;
}

const link_map* ObjectAt(const void* address) {
  Dl_info info = {};
  void* object = nullptr;
  dladdr1(address, &info, &object, RTLD_DL_LINKMAP);
  return static_cast<const link_map*>(object);
}

// Zero if the object has no such entry. The loader has added the object's bias to addresses.
uintptr_t DynamicEntry(const link_map& object, int64_t tag) {
  for (const Elf64_Dyn* entry = object.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

template <typename T>
T* At(uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

void Overwrite(uintptr_t slot, void* value) {
  const uintptr_t page_bytes = getpagesize();
  if (mprotect(At<void>(slot & -page_bytes), page_bytes, PROT_READ | PROT_WRITE) == 0) {
    *At<void*>(slot) = value;
  }
}

void RedirectIn(const link_map& object, std::span<const Elf64_Rela> relocations, State& state) {
  const auto* symbols = At<const Elf64_Sym>(DynamicEntry(object, DT_SYMTAB));
  const char* names = At<const char>(DynamicEntry(object, DT_STRTAB));
  for (const Elf64_Rela& relocation : relocations) {
    const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
    if (ELF64_ST_TYPE(symbol.st_info) > STT_FUNC || ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT ||
        symbol.st_name == 0 || relocation.r_addend != 0) {
      continue;
    }
    std::string_view name = names + symbol.st_name;
    // On a 64-bit system, stat64 is stat.
    if (name.ends_with("64") && !name.starts_with("_Z")) name.remove_suffix(2);
    const auto seam = state.seams.find(name);
    if (seam == state.seams.end()) continue;
    Overwrite(object.l_addr + relocation.r_offset, seam->second);
    state.importers[seam->second].emplace_back(object.l_name);
  }
}

std::span<const Elf64_Rela> Relocations(const link_map& object, int64_t start, int64_t size) {
  return {At<const Elf64_Rela>(DynamicEntry(object, start)),
          DynamicEntry(object, size) / sizeof(Elf64_Rela)};
}

}  // namespace

void RedirectImports() {
  State& state = TheState();
  const absl::MutexLock lock(&state.mutex);
  const link_map* own = ObjectAt(&kFirstSeam);
  const link_map* object = own;
  while (object->l_prev != nullptr) object = object->l_prev;
  for (; object != nullptr; object = object->l_next) {
    // The C library's calls of its own functions are no program's.
    const std::string_view path = object->l_name;
    if (object == own || object->l_addr == getauxval(AT_BASE) || path.ends_with("/libc.so.6") ||
        !state.done.insert(object).second) {
      continue;
    }
    // Those that are only relative come first, and are most.
    RedirectIn(
        *object,
        Relocations(*object, DT_RELA, DT_RELASZ).subspan(DynamicEntry(*object, DT_RELACOUNT)),
        state);
    RedirectIn(*object, Relocations(*object, DT_JMPREL, DT_PLTRELSZ), state);
  }
}

std::vector<std::string> ImportersOf(const void* seam) {
  State& state = TheState();
  const absl::MutexLock lock(&state.mutex);
  return state.importers[seam];
}

}  // namespace mlird
