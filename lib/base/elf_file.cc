#include "lib/base/elf_file.h"

#include <algorithm>
#include <cstring>

namespace mlird {

ElfFile::ElfFile(int fd) : fd_(fd) {
  const std::vector<Elf64_Ehdr> header = Read<Elf64_Ehdr>(0, 1);
  if (!header.empty() && std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) == 0 &&
      header[0].e_ident[EI_CLASS] == ELFCLASS64) {
    header_ = header[0];
  }
}

std::vector<Elf64_Phdr> ElfFile::Segments() const {
  return Read<Elf64_Phdr>(header_.e_phoff, header_.e_phnum);
}

std::vector<Elf64_Shdr> ElfFile::Sections() const {
  return Read<Elf64_Shdr>(header_.e_shoff, header_.e_shnum);
}

std::string ElfFile::Text(uint64_t offset, size_t max_bytes) const {
  const std::vector<char> bytes = Read<char>(offset, max_bytes);
  return {bytes.begin(), std::ranges::find(bytes, '\0')};
}

std::optional<Elf64_Shdr> ElfFile::FindSection(std::string_view name) const {
  const std::vector<Elf64_Shdr> sections = Sections();
  if (header_.e_shstrndx >= sections.size()) return std::nullopt;
  const uint64_t names = sections[header_.e_shstrndx].sh_offset;
  for (const Elf64_Shdr& section : sections) {
    if (Text(names + section.sh_name, name.size() + 1) == name) return section;
  }
  return std::nullopt;
}

}  // namespace mlird
