#include "lib/triage/symbols.h"

#include <cxxabi.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <tuple>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "lib/base/descriptor.h"

namespace mlird {
namespace {

constexpr size_t kMaxNameBytes = 4096;
constexpr size_t kMaxCachedNames = 4096;
constexpr size_t kSymbolsPerRead = 4096;

// Read in pieces and not mapped, so that a worker's tables never count as the server's memory.
class ElfFile {
 public:
  explicit ElfFile(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    const std::vector<Elf64_Ehdr> header = Read<Elf64_Ehdr>(0, 1);
    if (!header.empty() && std::equal(ELFMAG, &ELFMAG[SELFMAG], header[0].e_ident)) {
      header_ = header[0];
    }
  }

  // Changes when the file is replaced.
  std::tuple<dev_t, ino_t, time_t> Identity() const {
    struct stat info = {};
    fstat(file_.get(), &info);
    return {info.st_dev, info.st_ino, info.st_mtime};
  }

  // The mangled name for each of the sorted `addresses`.
  std::vector<std::string> Symbols(const std::vector<uint64_t>& addresses) const {
    std::vector<std::string> names(addresses.size());
    const auto sections = Read<Elf64_Shdr>(header_.e_shoff, header_.e_shnum);
    auto table = std::ranges::find(sections, SHT_SYMTAB, &Elf64_Shdr::sh_type);
    if (table == sections.end()) {
      table = std::ranges::find(sections, SHT_DYNSYM, &Elf64_Shdr::sh_type);
    }
    if (table == sections.end() || table->sh_link >= sections.size()) return names;

    const size_t count = table->sh_size / sizeof(Elf64_Sym);
    for (size_t first = 0; first < count; first += kSymbolsPerRead) {
      for (const Elf64_Sym& symbol : Read<Elf64_Sym>(table->sh_offset + (first * sizeof(Elf64_Sym)),
                                                     std::min(kSymbolsPerRead, count - first))) {
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
        for (auto at = std::ranges::lower_bound(addresses, symbol.st_value);
             at != addresses.end() && *at - symbol.st_value < symbol.st_size; ++at) {
          const auto text =
              Read<char>(sections[table->sh_link].sh_offset + symbol.st_name, kMaxNameBytes);
          const std::string name(text.begin(), std::ranges::find(text, '\0'));
          // Of a function's aliases, the same one in every program.
          std::string& kept = names[at - addresses.begin()];
          if (kept.empty() || name > kept) kept = name;
        }
      }
    }
    return names;
  }

  std::string Bytes(uint64_t address, size_t size) const {
    for (const Elf64_Phdr& segment : Read<Elf64_Phdr>(header_.e_phoff, header_.e_phnum)) {
      const uint64_t offset = address - segment.p_vaddr;
      if (segment.p_type != PT_LOAD || offset >= segment.p_filesz) continue;
      const auto bytes = Read<char>(segment.p_offset + offset, size);
      return {bytes.begin(), bytes.end()};
    }
    return "";
  }

 private:
  // Fewer than `count` at the file's end.
  template <typename T>
  std::vector<T> Read(uint64_t offset, size_t count) const {
    std::vector<T> items(count);
    const ssize_t size = pread(file_.get(), items.data(), count * sizeof(T), offset);
    items.resize(std::max<ssize_t>(size, 0) / sizeof(T));
    return items;
  }

  Descriptor file_;
  Elf64_Ehdr header_ = {};
};

std::string Demangle(std::string name) {
  name.resize(std::min(name.find('.'), name.size()));  // As in "f.cold".
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&free)> demangled(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), free);
  return demangled ? std::string(demangled.get(), strnlen(demangled.get(), kMaxNameBytes)) : name;
}

}  // namespace

std::map<uint64_t, std::string> FindFunctions(const std::string& program,
                                              const std::set<uint64_t>& addresses) {
  using Key = std::pair<std::tuple<dev_t, ino_t, time_t>, uint64_t>;
  static auto& cache = *new std::map<Key, std::string>;
  ABSL_CONST_INIT static absl::Mutex mutex(absl::kConstInit);

  const ElfFile file(program);
  const auto identity = file.Identity();
  std::map<uint64_t, std::string> functions;
  std::vector<uint64_t> unknown;
  {
    const absl::MutexLock lock(&mutex);
    for (const uint64_t address : addresses) {
      if (const auto known = cache.find({identity, address}); known != cache.end()) {
        functions[address] = known->second;
      } else {
        unknown.push_back(address);
      }
    }
  }
  if (unknown.empty()) return functions;

  const std::vector<std::string> symbols = file.Symbols(unknown);
  for (size_t i = 0; i < unknown.size(); ++i) functions[unknown[i]] = Demangle(symbols[i]);
  const absl::MutexLock lock(&mutex);
  if (cache.size() > kMaxCachedNames) cache.clear();
  for (const uint64_t address : unknown) cache[{identity, address}] = functions[address];
  return functions;
}

std::string ReadProgramBytes(const std::string& program, uint64_t address, size_t size) {
  return ElfFile(program).Bytes(address, size);
}

std::string FindLoadedLibrary(const std::string& name) {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* found) {
        static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
        return 0;
      },
      &paths);
  for (const std::string& path : paths) {
    if (path.ends_with("/" + name)) return path;
  }
  return "";
}

}  // namespace mlird
