#include "lib/cache/code_identity.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/base/files.h"
#include "lib/base/status_macros.h"
#include "lib/base/units.h"
#include "lib/cache/sha256.h"

namespace mlird {
namespace {

// A security update of one of these should not split a farm's cache.
constexpr std::array kSystemLibraries = {"ld-linux", "libc.so",      "libm.so",      "libgcc_s.so",
                                         "libz.so",  "libzstd.so",   "libstdc++.so", "libffi.so",
                                         "libz3.so", "libresolv.so", "libnss_"};

template <typename T>
bool ReadAt(int fd, uint64_t offset, T& value) {
  return pread(fd, &value, sizeof value, static_cast<off_t>(offset)) == sizeof value;
}

// Empty if there is none.
std::string BuildId(int fd) {
  Elf64_Ehdr file;
  if (!ReadAt(fd, 0, file) || std::memcmp(file.e_ident, ELFMAG, SELFMAG) != 0) return "";
  for (uint64_t i = 0; i < file.e_phnum; ++i) {
    Elf64_Phdr segment;
    if (!ReadAt(fd, file.e_phoff + i * sizeof segment, segment) || segment.p_type != PT_NOTE)
      continue;
    const uint64_t mask = segment.p_align == 8 ? 7 : 3;
    Elf64_Nhdr note;
    for (uint64_t at = segment.p_offset;
         at < segment.p_offset + segment.p_filesz && ReadAt(fd, at, note);) {
      const uint64_t value = (at + sizeof note + note.n_namesz + mask) & ~mask;
      std::array<char, 64> id;
      if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
          note.n_descsz <= id.size() && ReadAt(fd, value, id)) {
        return {id.data(), note.n_descsz};
      }
      at = (value + note.n_descsz + mask) & ~mask;
    }
  }
  return "";
}

absl::StatusOr<std::string> FileIdentity(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return absl::ErrnoToStatus(errno, "cannot read " + path);
  if (std::string id = BuildId(file.get()); !id.empty()) return id;
  Sha256 hash;
  std::string block(kMiB, '\0');
  while (const ssize_t count = read(file.get(), block.data(), block.size())) {
    if (count < 0) return absl::ErrnoToStatus(errno, "cannot read " + path);
    hash.Add(absl::string_view(block.data(), count));
  }
  return hash.Finish();
}

}  // namespace

absl::StatusOr<std::string> CodeIdentity(pid_t pid) {
  const std::string process = absl::StrCat("/proc/", pid);
  MLIRD_ASSIGN_OR_RETURN(const std::string program, FileIdentity(process + "/exe"));
  MLIRD_ASSIGN_OR_RETURN(const std::string maps, ReadFile(process + "/maps"));
  std::error_code error;
  const std::string program_path = std::filesystem::read_symlink(process + "/exe", error);

  std::set<std::string> parts = {program};
  for (const absl::string_view line : absl::StrSplit(maps, '\n')) {
    const size_t slash = line.find('/');
    if (slash == absl::string_view::npos || !absl::StrContains(line.substr(0, slash), " r-xp "))
      continue;
    const std::string path(line.substr(slash));
    const std::string name = path.substr(path.rfind('/') + 1);
    if (path == program_path || std::ranges::any_of(kSystemLibraries, [&](const char* start) {
          return name.starts_with(start);
        })) {
      continue;
    }
    // The name of one that was replaced ends in " (deleted)", which makes this fail.
    MLIRD_ASSIGN_OR_RETURN(std::string library, FileIdentity(path));
    parts.insert(std::move(library));
  }
  Sha256 hash;
  for (const std::string& part : parts) hash.Add(part);
  return hash.Finish();
}

}  // namespace mlird
