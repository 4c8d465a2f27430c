#include "server/cache/disk_tier.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "absl/time/clock.h"
#include "lib/base/files.h"
#include "lib/base/status_macros.h"
#include "lib/base/units.h"
#include "server/cache/key.h"

namespace mlird {
namespace {

// A trim starts at the first share of the limit and ends at the second, so writers seldom wait.
constexpr uint64_t kHighPercent = 90;
constexpr uint64_t kLowPercent = 75;

// What a file of this size takes on most file systems.
uint64_t OnDisk(uint64_t bytes) {
  constexpr uint64_t kBlock = 4 * kKiB;
  return (bytes / kBlock + 1) * kBlock;
}

// Zero if there is no such file.
uint64_t SizeOnDisk(const std::string& path) {
  struct stat info = {};
  return lstat(path.c_str(), &info) == 0 ? OnDisk(info.st_size) : 0;
}

// The kernel's own stamps are too coarse to order jobs of a few milliseconds.
void MarkUsed(int fd) {
  const timespec times[] = {{.tv_nsec = UTIME_OMIT}, absl::ToTimespec(absl::Now())};
  futimens(fd, times);
}

struct StoredFile {
  std::string name;
  uint64_t bytes;
  absl::Time used;
};

// The entries, and what killed servers left half written, which ages out with them.
std::vector<StoredFile> ListFolder(const std::string& folder) {
  std::vector<StoredFile> files;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (listing == nullptr) return files;
  while (const dirent* item = readdir(listing.get())) {
    struct stat info = {};
    if (std::strspn(item->d_name, "0123456789abcdef") == kCacheKeyLength &&
        fstatat(dirfd(listing.get()), item->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0) {
      files.push_back({item->d_name, OnDisk(info.st_size), absl::TimeFromTimespec(info.st_mtim)});
    }
  }
  return files;
}

}  // namespace

DiskTier::DiskTier(std::string folder, uint64_t max_bytes)
    : folder_(std::move(folder)), max_bytes_(max_bytes), trimmer_([this] { KeepTrimming(); }) {
  // A small folder is counted by then. A large one does not hold up the server's start.
  const absl::MutexLock lock(&mutex_);
  mutex_.AwaitWithTimeout(
      absl::Condition(+[](bool* busy) { return !*busy; }, &trimming_), absl::Milliseconds(10));
}

DiskTier::~DiskTier() {
  {
    const absl::MutexLock lock(&mutex_);
    stopping_ = true;
  }
  trimmer_.join();
}

std::optional<std::string> DiskTier::Read(const std::string& key) const {
  const Descriptor file(open(PathOf(key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  if (!file.valid()) return std::nullopt;
  MarkUsed(file.get());
  return ReadFromStart(file.get(), max_bytes_).value_or("");
}

bool DiskTier::Has(const std::string& key) const {
  const Descriptor file(open(PathOf(key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  if (file.valid()) MarkUsed(file.get());
  return file.valid();
}

absl::Status DiskTier::Write(const std::string& key, absl::string_view head,
                             absl::string_view tail) {
  const uint64_t bytes = OnDisk(head.size() + tail.size());
  if (bytes > max_bytes_ / 2 || !Reserve(bytes)) return absl::OutOfRangeError("there is no room");
  const uint64_t replaced = SizeOnDisk(PathOf(key));
  absl::Status status = WriteFile(key, head, tail);

  const absl::MutexLock lock(&mutex_);
  reserved_bytes_ -= bytes;
  // EFBIG would come out as OutOfRange, which here means that the entry is too large.
  if (!status.ok()) return absl::UnavailableError(status.message());
  Uncount(replaced);
  for (Usage* usage : {&usage_, &recent_}) {
    ++usage->entries;
    usage->bytes += bytes;
  }
  if (usage_.bytes > max_bytes_ / 100 * kHighPercent) trimming_ = true;
  return status;
}

bool DiskTier::Reserve(uint64_t bytes) {
  const absl::MutexLock lock(&mutex_);
  // The trim under way may have begun without this write in mind, so it can take two.
  for (int trims = 0; usage_.bytes + reserved_bytes_ + bytes > max_bytes_; ++trims) {
    if (trims == 2) return false;
    wanted_room_ = std::max(wanted_room_, reserved_bytes_ + bytes);
    trimming_ = true;
    mutex_.Await(absl::Condition(+[](bool* busy) { return !*busy; }, &trimming_));
  }
  reserved_bytes_ += bytes;
  return true;
}

absl::Status DiskTier::WriteFile(const std::string& key, absl::string_view head,
                                 absl::string_view tail) {
  std::string temporary;
  const auto create = [&] {
    temporary = PathOf(key) + ".XXXXXX";
    return Descriptor(mkostemp(temporary.data(), O_CLOEXEC));
  };
  Descriptor file = create();
  if (!file.valid() && errno == ENOENT) {
    MLIRD_RETURN_IF_ERROR(CreatePrivateFolder(folder_.substr(0, folder_.rfind('/'))));
    MLIRD_RETURN_IF_ERROR(CreatePrivateFolder(folder_));
    file = create();
  }
  if (!file.valid()) return absl::ErrnoToStatus(errno, "cannot create a file in " + folder_);

  absl::Status status = WriteAll(file.get(), head);
  status.Update(WriteAll(file.get(), tail));
  MarkUsed(file.get());
  if (status.ok() && rename(temporary.c_str(), PathOf(key).c_str()) != 0) {
    status = absl::ErrnoToStatus(errno, "cannot rename a file in " + folder_);
  }
  if (!status.ok()) unlink(temporary.c_str());
  return status;
}

void DiskTier::Remove(const std::string& key) {
  const uint64_t bytes = SizeOnDisk(PathOf(key));
  if (remove(PathOf(key).c_str()) != 0) return;
  const absl::MutexLock lock(&mutex_);
  Uncount(bytes);
}

void DiskTier::Uncount(uint64_t bytes) {
  if (bytes == 0 || usage_.entries == 0) return;
  --usage_.entries;
  usage_.bytes -= std::min(usage_.bytes, bytes);
}

DiskTier::Usage DiskTier::usage() const {
  const absl::MutexLock lock(&mutex_);
  return usage_;
}

DiskTier::Usage DiskTier::Trim(uint64_t room) const {
  std::vector<StoredFile> files = ListFolder(folder_);
  Usage left = {.entries = files.size()};
  for (const StoredFile& file : files) left.bytes += file.bytes;
  const uint64_t low = max_bytes_ / 100 * kLowPercent;
  if (room == 0 && left.bytes <= max_bytes_ / 100 * kHighPercent) return left;

  std::ranges::sort(files, {}, &StoredFile::used);
  for (const StoredFile& file : files) {
    if (left.bytes <= low && left.bytes + room <= max_bytes_) break;
    // One that cannot be removed counts as gone, or every write would ask for another trim.
    unlink(PathOf(file.name).c_str());
    --left.entries;
    left.bytes -= file.bytes;
  }
  return left;
}

void DiskTier::KeepTrimming() {
  const auto is_needed = [this]()
                             ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return trimming_ || stopping_; };
  const absl::MutexLock lock(&mutex_);
  for (;;) {
    mutex_.Await(absl::Condition(&is_needed));
    if (stopping_) return;
    const uint64_t room = std::exchange(wanted_room_, 0);
    recent_ = {};
    mutex_.Unlock();
    const Usage left = Trim(room);
    mutex_.Lock();
    usage_ = {.entries = left.entries + recent_.entries, .bytes = left.bytes + recent_.bytes};
    trimming_ = false;
  }
}

}  // namespace mlird
