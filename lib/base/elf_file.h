#ifndef MLIRD_LIB_BASE_ELF_FILE_H_
#define MLIRD_LIB_BASE_ELF_FILE_H_

#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mlird {

// A 64-bit program or shared library. It is read in pieces and not mapped, so that a worker's
// tables never count as the server's memory. Any bytes are safe. Thread-safe.
class ElfFile {
 public:
  // `fd` must outlive this.
  explicit ElfFile(int fd);

  // If not, it has no segments and no sections.
  bool valid() const { return header_.e_ident[EI_CLASS] != 0; }

  std::vector<Elf64_Phdr> Segments() const;
  std::vector<Elf64_Shdr> Sections() const;
  std::optional<Elf64_Shdr> FindSection(std::string_view name) const;

  // Up to the first zero byte.
  std::string Text(uint64_t offset, size_t max_bytes) const;

  // Fewer than `count` at the file's end.
  template <typename T>
  std::vector<T> Read(uint64_t offset, size_t count) const {
    std::vector<T> items(count);
    const ssize_t size = pread(fd_, items.data(), count * sizeof(T), static_cast<off_t>(offset));
    items.resize(std::max<ssize_t>(size, 0) / sizeof(T));
    return items;
  }

 private:
  const int fd_;
  Elf64_Ehdr header_ = {};
};

}  // namespace mlird

#endif  // MLIRD_LIB_BASE_ELF_FILE_H_
