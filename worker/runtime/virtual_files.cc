#include "worker/runtime/virtual_files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

namespace mlird {
namespace {

namespace fs = std::filesystem;

int Fail(int error) {
  errno = error;
  return -1;
}

std::string Normal(const std::string& path) {
  std::string normal = fs::path(path).lexically_normal();
  if (normal.size() > 1 && normal.ends_with('/')) normal.pop_back();
  return normal;
}

// close() would come back to BeforeClose(), and so to the lock.
void CloseDirectly(int fd) { syscall(SYS_close, fd); }

}  // namespace

VirtualFiles::VirtualFiles(Descriptor bundle, Descriptor null_device,
                           const std::string& working_directory, Observer observer)
    : bundle_(std::move(bundle)),
      null_device_(std::move(null_device)),
      working_directory_(working_directory.empty() ? "/job" : Normal(working_directory)),
      observer_(std::move(observer)) {
  AddSentFolder(".");
}

std::string VirtualFiles::Key(const std::string& path) const {
  std::string key = Normal(path);
  if (key == working_directory_) return ".";
  const std::string prefix = working_directory_ == "/" ? "/" : working_directory_ + "/";
  return key.starts_with(prefix) ? key.substr(prefix.size()) : key;
}

VirtualFiles::Entry& VirtualFiles::Put(const std::string& key, Entry entry) {
  fs::path folder = fs::path(key).parent_path();
  while (!folder.empty() && entries_.try_emplace(folder, Entry{.is_folder = true}).second) {
    folder = folder.parent_path();
  }
  return entries_[key] = std::move(entry);
}

const VirtualFiles::Entry* VirtualFiles::Find(const std::string& key) {
  if (const auto found = entries_.find(key); found != entries_.end()) return &found->second;
  observer_.missing(key);
  errno = ENOENT;
  return nullptr;
}

void VirtualFiles::AddSentFile(const std::string& name, uint64_t offset, uint64_t size) {
  const absl::MutexLock lock(&mutex_);
  Put(Key(name), {.offset = offset, .size = size});
}

void VirtualFiles::AddSentFolder(const std::string& name) {
  const absl::MutexLock lock(&mutex_);
  Put(Key(name), {.is_folder = true});
}

bool VirtualFiles::CopyContents(const Entry& entry, int fd) const {
  if (entry.written) return WriteAll(fd, *entry.written).ok();
  auto offset = static_cast<off_t>(entry.offset);
  for (uint64_t left = entry.size; left > 0;) {
    const ssize_t count = sendfile(fd, bundle_.get(), &offset, left);
    if (count <= 0) return false;
    left -= count;
  }
  return true;
}

int VirtualFiles::Open(const std::string& path, int flags) {
  const std::string key = Key(path);
  if (key == "/dev/null") return dup(null_device_.get());
  if (key == "/dev/stdout") return dup(STDOUT_FILENO);
  if (key == "/dev/stderr") return dup(STDERR_FILENO);
  if (key.empty()) return Fail(ENOENT);

  const absl::MutexLock lock(&mutex_);
  const bool exists = entries_.contains(key);
  if (exists && (flags & O_CREAT) && (flags & O_EXCL)) return Fail(EEXIST);
  const Entry* entry = !exists && (flags & O_CREAT) ? &Put(key, {}) : Find(key);
  if (entry == nullptr) return -1;
  if (entry->is_folder) return Fail(EISDIR);

  // A copy, since each open file needs a position of its own.
  const int fd = memfd_create("file", MFD_CLOEXEC);
  if (fd < 0) return -1;
  if (!(flags & O_TRUNC) && !CopyContents(*entry, fd)) {
    CloseDirectly(fd);
    return Fail(EIO);
  }
  if (!(flags & O_APPEND)) lseek(fd, 0, SEEK_SET);
  if ((flags & O_ACCMODE) != O_RDONLY) open_for_writing_[fd] = key;
  return fd;
}

int VirtualFiles::Stat(const std::string& path, struct stat* info) {
  const std::string key = Key(path);
  *info = {};
  if (key == "/dev/null") {
    info->st_mode = S_IFCHR | 0666;
    return 0;
  }
  const absl::MutexLock lock(&mutex_);
  const Entry* entry = Find(key);
  if (entry == nullptr) return -1;
  info->st_mode = entry->is_folder ? S_IFDIR | 0755 : S_IFREG | 0644;
  info->st_nlink = 1;
  info->st_ino = std::hash<std::string>()(key);
  info->st_size = static_cast<off_t>(entry->written ? entry->written->size() : entry->size);
  return 0;
}

int VirtualFiles::MakeFolder(const std::string& path) {
  const std::string key = Key(path);
  const absl::MutexLock lock(&mutex_);
  if (entries_.contains(key)) return Fail(EEXIST);
  Put(key, {.is_folder = true});
  observer_.written(key, nullptr);
  return 0;
}

int VirtualFiles::Remove(const std::string& path) {
  const std::string key = Key(path);
  const absl::MutexLock lock(&mutex_);
  if (entries_.erase(key) == 0) return Fail(ENOENT);
  std::erase_if(open_for_writing_, [&](const auto& open) { return open.second == key; });
  observer_.removed(key);
  return 0;
}

int VirtualFiles::Rename(const std::string& from, const std::string& to) {
  if (Key(from) == Key(to)) return 0;
  const Descriptor source(Open(from, O_RDONLY));
  if (!source.valid()) return -1;
  {
    const absl::MutexLock lock(&mutex_);
    Store(Key(to), source.get());
    for (auto& [fd, key] : open_for_writing_) {
      if (key == Key(from)) key = Key(to);
    }
  }
  return Remove(from);
}

std::optional<std::vector<VirtualFiles::Listed>> VirtualFiles::List(const std::string& path) {
  const std::string key = Key(path);
  const absl::MutexLock lock(&mutex_);
  const Entry* folder = Find(key);
  if (folder == nullptr) return std::nullopt;
  if (!folder->is_folder) {
    errno = ENOTDIR;
    return std::nullopt;
  }
  std::vector<Listed> listed;
  for (const auto& [name, entry] : entries_) {
    const fs::path child(name);
    if (name != key && child.parent_path() == (key == "." ? "" : key)) {
      listed.push_back({.name = child.filename(), .is_folder = entry.is_folder});
    }
  }
  return listed;
}

void VirtualFiles::Store(const std::string& key, int fd) {
  const Entry& entry = Put(key, {.written = ReadFromStart(fd).value_or("")});
  observer_.written(key, &*entry.written);
}

void VirtualFiles::BeforeClose(int fd) {
  const absl::MutexLock lock(&mutex_);
  if (const auto open = open_for_writing_.extract(fd)) Store(open.mapped(), fd);
}

void VirtualFiles::Flush() {
  const absl::MutexLock lock(&mutex_);
  for (const auto& [fd, key] : open_for_writing_) Store(key, fd);
}

}  // namespace mlird
