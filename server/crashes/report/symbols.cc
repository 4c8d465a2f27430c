#include "server/crashes/report/symbols.h"

#include <cxxabi.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>
#include <tuple>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "lib/base/elf_file.h"

namespace mlird {
namespace {

constexpr size_t kMaxNameBytes = 4096;
constexpr size_t kMaxCachedNames = 4096;
constexpr size_t kSymbolsPerRead = 4096;

// Changes when the file is replaced.
using FileIdentity = std::tuple<dev_t, ino_t, time_t, int64_t>;

FileIdentity IdentityOf(int fd) {
  struct stat info = {};
  fstat(fd, &info);
  return {info.st_dev, info.st_ino, info.st_mtim.tv_sec, info.st_mtim.tv_nsec};
}

// The mangled name for each of the sorted `addresses`.
std::vector<std::string> Symbols(const ElfFile& file, const std::vector<uint64_t>& addresses) {
  std::vector<std::string> names(addresses.size());
  const std::vector<Elf64_Shdr> sections = file.Sections();
  auto table = std::ranges::find(sections, SHT_SYMTAB, &Elf64_Shdr::sh_type);
  if (table == sections.end()) {
    table = std::ranges::find(sections, SHT_DYNSYM, &Elf64_Shdr::sh_type);
  }
  if (table == sections.end() || table->sh_link >= sections.size()) return names;

  const size_t count = table->sh_size / sizeof(Elf64_Sym);
  for (size_t first = 0; first < count; first += kSymbolsPerRead) {
    for (const Elf64_Sym& symbol :
         file.Read<Elf64_Sym>(table->sh_offset + (first * sizeof(Elf64_Sym)),
                              std::min(kSymbolsPerRead, count - first))) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      for (auto at = std::ranges::lower_bound(addresses, symbol.st_value);
           at != addresses.end() && *at - symbol.st_value < symbol.st_size; ++at) {
        const std::string name =
            file.Text(sections[table->sh_link].sh_offset + symbol.st_name, kMaxNameBytes);
        // Of a function's aliases, the same one in every program.
        std::string& kept = names[at - addresses.begin()];
        if (kept.empty() || name > kept) kept = name;
      }
    }
  }
  return names;
}

std::string Demangle(std::string name) {
  name.resize(std::min(name.find('.'), name.size()));  // As in "f.cold".
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&free)> demangled(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), free);
  return demangled ? std::string(demangled.get(), strnlen(demangled.get(), kMaxNameBytes)) : name;
}

}  // namespace

std::map<uint64_t, std::string> FindFunctions(int file, const std::set<uint64_t>& addresses) {
  using Key = std::pair<FileIdentity, uint64_t>;
  static auto& cache = *new std::map<Key, std::string>;
  ABSL_CONST_INIT static absl::Mutex mutex(absl::kConstInit);

  const FileIdentity identity = IdentityOf(file);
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

  const std::vector<std::string> symbols = Symbols(ElfFile(file), unknown);
  for (size_t i = 0; i < unknown.size(); ++i) functions[unknown[i]] = Demangle(symbols[i]);
  const absl::MutexLock lock(&mutex);
  if (cache.size() > kMaxCachedNames) cache.clear();
  for (const uint64_t address : unknown) cache[{identity, address}] = functions[address];
  return functions;
}

std::string ReadProgramBytes(int file, uint64_t address, size_t size) {
  const ElfFile program(file);
  for (const Elf64_Phdr& segment : program.Segments()) {
    const uint64_t offset = address - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && offset < segment.p_filesz) {
      return program.Text(segment.p_offset + offset, size);
    }
  }
  return "";
}

}  // namespace mlird
