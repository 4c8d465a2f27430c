#include "worker/runtime/virtual_files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "lib/job/named_paths.h"

namespace mlird {
namespace {

int Fail(int error) {
  errno = error;
  return -1;
}

// close() would come back to BeforeClose(), and so to the lock.
void CloseDirectly(int fd) { syscall(SYS_close, fd); }

}  // namespace

VirtualFiles::VirtualFiles(Descriptor bundle, Descriptor null_device,
                           const std::string& working_directory, Observer observer)
    : bundle_(std::move(bundle)),
      null_device_(std::move(null_device)),
      working_directory_(PathInJob(working_directory, ".")),
      observer_(std::move(observer)) {
  const absl::MutexLock lock(&mutex_);
  Put(working_directory_, {.kind = Kind::kImpliedFolder});
}

std::string VirtualFiles::Key(const std::string& path) const {
  ++uses_;
  return path.empty() ? "" : PathInJob(working_directory_, path);
}

std::string VirtualFiles::Name(const std::string& key) const {
  if (key == working_directory_) return ".";
  const std::string prefix = working_directory_ == "/" ? "/" : working_directory_ + "/";
  return key.starts_with(prefix) ? key.substr(prefix.size()) : key;
}

VirtualFiles::Entry& VirtualFiles::Put(const std::string& key, Entry entry) {
  for (std::string folder = key; folder.size() > 1;) {
    folder.resize(std::max<size_t>(folder.rfind('/'), 1));
    if (!entries_.try_emplace(folder, Entry{.kind = Kind::kImpliedFolder}).second) break;
  }
  return entries_[key] = std::move(entry);
}

bool VirtualFiles::IsAbsent(absl::string_view key) const {
  for (; !key.empty() && !entries_.contains(std::string(key)); key = FolderAbove(key)) {
    if (absent_.contains(std::string(key))) return true;
  }
  return false;
}

bool VirtualFiles::IsUnsent(absl::string_view key) const {
  if (IsAbsent(key)) return false;
  for (; !key.empty(); key = FolderAbove(key)) {
    const auto found = entries_.find(std::string(key));
    if (found != entries_.end() && found->second.kind != Kind::kImpliedFolder) {
      return found->second.kind == Kind::kUnsentFolder;
    }
  }
  return false;
}

const VirtualFiles::Entry* VirtualFiles::Find(const std::string& key) {
  if (const auto found = entries_.find(key); found != entries_.end()) return &found->second;
  // LLVM looks for these to learn about its own process. They are no files of the caller's.
  const bool is_about_itself = FolderAbove(key) == "/proc/self";
  if (!key.empty() && !is_about_itself) observer_.missing(Name(key), IsUnsent(key));
  errno = ENOENT;
  return nullptr;
}

void VirtualFiles::AddSentFile(const std::string& name, uint64_t offset, uint64_t size) {
  const absl::MutexLock lock(&mutex_);
  Put(Key(name), {.offset = offset, .size = size});
}

void VirtualFiles::AddLentFile(const std::string& name, int fd, uint64_t size) {
  const absl::MutexLock lock(&mutex_);
  Put(Key(name), {.size = size, .lent = fd});
}

void VirtualFiles::AddSentFolder(const std::string& name) {
  const absl::MutexLock lock(&mutex_);
  Put(Key(name), {.kind = Kind::kFolder});
}

void VirtualFiles::AddUnsentFolder(const std::string& name) {
  const absl::MutexLock lock(&mutex_);
  Put(Key(name), {.kind = Kind::kUnsentFolder});
}

void VirtualFiles::AddAbsentFile(const std::string& name) {
  const absl::MutexLock lock(&mutex_);
  absent_.insert(Key(name));
}

bool VirtualFiles::CopyContents(const Entry& entry, int fd) const {
  if (entry.written) return WriteAll(fd, *entry.written).ok();
  auto offset = static_cast<off_t>(entry.offset);
  for (uint64_t left = entry.size; left > 0;) {
    const ssize_t count = sendfile(fd, entry.lent < 0 ? bundle_.get() : entry.lent, &offset, left);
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
  if (!exists && (flags & O_CREAT)) {
    if (IsAbsent(FolderAbove(key))) return Fail(ENOENT);
    // To add to a file, the job has to have what is in it.
    if (!(flags & (O_TRUNC | O_EXCL))) observer_.missing(Name(key), IsUnsent(key));
    Put(key, {});
  }
  const Entry* entry = Find(key);
  if (entry == nullptr) return -1;
  if (entry->is_folder()) return Fail(EISDIR);
  if (flags & O_TRUNC) observer_.removed(Name(key));

  // Its readers share one position. LLVM's have no use for that, since they map so large a file.
  if (entry->lent >= 0 && (flags & O_ACCMODE) == O_RDONLY) {
    lseek(entry->lent, 0, SEEK_SET);
    return dup(entry->lent);
  }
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
  info->st_mode = entry->is_folder() ? S_IFDIR | 0755 : S_IFREG | 0644;
  info->st_nlink = 1;
  info->st_ino = std::hash<std::string>()(key);
  info->st_size = static_cast<off_t>(entry->written ? entry->written->size() : entry->size);
  return 0;
}

int VirtualFiles::MakeFolder(const std::string& path) {
  const std::string key = Key(path);
  const absl::MutexLock lock(&mutex_);
  if (entries_.contains(key)) return Fail(EEXIST);
  if (key.empty() || IsAbsent(FolderAbove(key))) return Fail(ENOENT);
  // The caller may have one of that name, with files in it.
  Put(key, {.kind = absent_.contains(key) ? Kind::kFolder : Kind::kImpliedFolder});
  observer_.written(Name(key), nullptr);
  return 0;
}

int VirtualFiles::Remove(const std::string& path) {
  const std::string key = Key(path);
  const absl::MutexLock lock(&mutex_);
  if (Find(key) == nullptr) return -1;
  entries_.erase(key);
  absent_.insert(key);
  std::erase_if(open_for_writing_, [&](const auto& open) { return open.second == key; });
  observer_.removed(Name(key));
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
  if (!folder->is_folder()) {
    errno = ENOTDIR;
    return std::nullopt;
  }
  if (folder->kind != Kind::kFolder) {
    observer_.missing(key == "/" ? key : Name(key) + "/", IsUnsent(key));
  }
  std::vector<Listed> listed;
  for (const auto& [name, entry] : entries_) {
    if (FolderAbove(name) == key) {
      listed.push_back({.name = std::string(BaseName(name)), .is_folder = entry.is_folder()});
    }
  }
  return listed;
}

void VirtualFiles::Store(const std::string& key, int fd) {
  const Entry& entry = Put(key, {.written = ReadFromStart(fd).value_or("")});
  observer_.written(Name(key), &*entry.written);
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
