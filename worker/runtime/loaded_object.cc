#include "worker/runtime/loaded_object.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <span>
#include <utility>

namespace mlird {

#if __GLIBC_PREREQ(2, 35)

LoadedObject LoadedObjectAt(uint64_t address) {
  dl_find_object found = {};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (_dl_find_object(reinterpret_cast<void*>(address), &found) != 0) return {};
  return {.path = found.dlfo_link_map->l_name,
          .start = reinterpret_cast<uint64_t>(found.dlfo_map_start),
          .end = reinterpret_cast<uint64_t>(found.dlfo_map_end),
          .load_bias = found.dlfo_link_map->l_addr};
}

#else

LoadedObject LoadedObjectAt(uint64_t address) {
  std::pair<uint64_t, LoadedObject> search = {address, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* argument) {
        auto& [wanted, found] = *static_cast<decltype(search)*>(argument);
        LoadedObject object = {
            .path = info->dlpi_name, .start = UINT64_MAX, .load_bias = info->dlpi_addr};
        for (const Elf64_Phdr& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD) continue;
          object.start = std::min(object.start, object.load_bias + segment.p_vaddr);
          object.end = std::max(object.end, object.load_bias + segment.p_vaddr + segment.p_memsz);
        }
        if (wanted < object.start || wanted >= object.end) return 0;
        found = object;
        return 1;
      },
      &search);
  return search.second;
}

#endif

}  // namespace mlird
