#include "server/cache/code_identity.h"

#include <sys/auxv.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "lib/base/elf_file.h"
#include "lib/base/status_macros.h"
#include "lib/base/units.h"
#include "server/cache/sha256.h"

namespace mlird {
namespace {

// Empty if there is none.
std::string BuildId(const ElfFile& file) {
  constexpr size_t kMaxIdBytes = 64;
  for (const Elf64_Phdr& segment : file.Segments()) {
    if (segment.p_type != PT_NOTE) continue;
    const uint64_t mask = segment.p_align == 8 ? 7 : 3;
    for (uint64_t at = segment.p_offset; at < segment.p_offset + segment.p_filesz;) {
      const std::vector<Elf64_Nhdr> notes = file.Read<Elf64_Nhdr>(at, 1);
      if (notes.empty()) break;
      const Elf64_Nhdr& note = notes[0];
      const uint64_t value = (at + sizeof note + note.n_namesz + mask) & ~mask;
      if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
          note.n_descsz <= kMaxIdBytes) {
        const std::vector<char> id = file.Read<char>(value, note.n_descsz);
        return {id.begin(), id.end()};
      }
      at = (value + note.n_descsz + mask) & ~mask;
    }
  }
  return "";
}

// The features by which libm picks among its routines, whose results differ in the last bit. Others
// would only split a farm's cache.
std::string MathFeatures() {
#if defined(__x86_64__)
  return absl::StrCat(__builtin_cpu_supports("fma"), __builtin_cpu_supports("fma4"),
                      __builtin_cpu_supports("avx"), __builtin_cpu_supports("avx2"),
                      __builtin_cpu_supports("sse4.1"));
#else
  return absl::StrCat(getauxval(AT_HWCAP));
#endif
}

absl::StatusOr<std::string> FileIdentity(int fd) {
  if (std::string id = BuildId(ElfFile(fd)); !id.empty()) return id;
  Sha256 hash;
  std::string block(kMiB, '\0');
  for (off_t at = 0; const ssize_t count = pread(fd, block.data(), block.size(), at); at += count) {
    if (count < 0) return absl::ErrnoToStatus(errno, "cannot read a file of the compiler");
    hash.Add(absl::string_view(block.data(), count));
  }
  return hash.Finish();
}

}  // namespace

absl::StatusOr<std::string> CodeIdentity(const std::vector<int>& files) {
  Sha256 hash;
  hash.Add(MathFeatures());
  for (const int fd : files) {
    MLIRD_ASSIGN_OR_RETURN(const std::string part, FileIdentity(fd));
    hash.Add(part);
  }
  return hash.Finish();
}

}  // namespace mlird
