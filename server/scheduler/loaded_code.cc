#include "server/scheduler/loaded_code.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "lib/job/named_paths.h"

namespace mlird {
namespace {

constexpr std::array kSystemLibraries = {"ld-linux",     "libc.so",      "libm.so",   "libgcc_s.so",
                                         "libz.so",      "libzstd.so",   "libffi.so", "libz3.so",
                                         "libresolv.so", "libstdc++.so", "libnss_",   "linux-vdso"};

}  // namespace

bool IsSystemLibrary(absl::string_view name) {
  return std::ranges::any_of(kSystemLibraries,
                             [&](const char* start) { return absl::StartsWith(name, start); });
}

LoadedCode::Stamp LoadedCode::StampOf(const std::string& path) {
  struct stat info = {};
  if (stat(path.c_str(), &info) != 0) return {};
  return {info.st_dev, info.st_ino, info.st_size, absl::TimeFromTimespec(info.st_mtim)};
}

LoadedCode::LoadedCode(const std::string& program, const std::vector<std::string>& libraries) {
  std::error_code error;
  const std::string target = std::filesystem::read_symlink(program, error);
  files_.push_back({std::string(BaseName(error ? program : target)),
                    Descriptor(open(program.c_str(), O_RDONLY | O_CLOEXEC))});
  for (const std::string& path : libraries) {
    files_.push_back(
        {std::string(BaseName(path)), Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC))});
  }
}

void LoadedCode::Watch(const std::string& path, absl::Time loaded_after) {
  watched_.emplace_back(path, StampOf(path));
  // A time in the future is that of a file server with another clock.
  const auto is_new = [&](const struct stat& info) {
    const absl::Time changed = absl::TimeFromTimespec(info.st_ctim);
    return changed >= loaded_after && changed <= absl::Now();
  };
  struct stat info = {};
  changed_while_loading_ |= stat(path.c_str(), &info) == 0 && is_new(info);
  for (std::filesystem::path part = path; part.has_relative_path(); part = part.parent_path()) {
    changed_while_loading_ |=
        lstat(part.c_str(), &info) == 0 && S_ISLNK(info.st_mode) && is_new(info);
  }
}

bool LoadedCode::IsOutdated() const {
  return changed_while_loading_ || std::ranges::any_of(watched_, [](const auto& file) {
           return StampOf(file.first) != file.second;
         });
}

int LoadedCode::Find(absl::string_view name) const {
  const auto file = std::ranges::find_if(files_, [&](const File& one) { return one.name == name; });
  return file == files_.end() ? -1 : file->descriptor.get();
}

std::vector<int> LoadedCode::Files() const {
  std::vector<int> descriptors;
  for (const File& file : files_) {
    if (file.descriptor.valid() || !IsSystemLibrary(file.name))
      descriptors.push_back(file.descriptor.get());
  }
  return descriptors;
}

}  // namespace mlird
