#include "worker/runner/libraries.h"

#include <dlfcn.h>
#include <unistd.h>

#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/xxhash.h"
#include "worker/mlir_abi/hooks.h"

namespace mlird {
namespace {

// By the hash of their bytes.
std::vector<std::pair<uint64_t, std::string>>& Loaded() {
  static auto& loaded = *new std::vector<std::pair<uint64_t, std::string>>;
  return loaded;
}

uint64_t HashOf(const char* path) {
  const auto file = llvm::MemoryBuffer::getFile(path);
  return file ? llvm::xxh3_64bits((*file)->getBuffer()) : 0;
}

}  // namespace

void LoadRunnerLibraries() {
  for (const std::string name : {"runner_utils", "c_runner_utils", "async_runtime"}) {
    std::string path = MLIRD_LLVM_LIB "/libmlir_" + name + ".so";
    // The plain name is a link, which only a development package has.
    if (access(path.c_str(), F_OK) != 0) path += "." MLIRD_MLIR_RELEASE;
    if (dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) != nullptr) {
      Loaded().emplace_back(HashOf(path.c_str()), path);
    }
  }
}

std::vector<std::string> RunnerLibraries() {
  std::vector<std::string> paths;
  for (const auto& [hash, path] : Loaded()) paths.push_back(path);
  return paths;
}

void FindSentRunnerLibraries() {
  CurrentWatch().find_equal_library = [](const char* wanted) -> const char* {
    const uint64_t wanted_hash = HashOf(wanted);
    for (const auto& [hash, path] : Loaded()) {
      if (hash == wanted_hash) return path.c_str();
    }
    return nullptr;
  };
}

}  // namespace mlird
