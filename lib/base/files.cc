#include "lib/base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "lib/base/status_macros.h"

namespace mlird {
namespace {

namespace fs = std::filesystem;

absl::Status FileError(absl::string_view verb, const std::string& path, int error = errno) {
  return absl::ErrnoToStatus(error, absl::StrCat("cannot ", verb, " '", path, "'"));
}

absl::Status FileError(absl::string_view verb, const std::string& path, const absl::Status& cause) {
  return {cause.code(), absl::StrCat("cannot ", verb, " '", path, "': ", cause.message())};
}

// What is to be written: bytes, or else all of a file.
struct Contents {
  uint64_t size() const { return spool < 0 ? bytes.size() : FileSize(spool); }

  absl::string_view bytes;
  int spool = -1;
};

absl::Status WriteTo(const Descriptor& file, const std::string& path, Contents contents) {
  if (!file.valid()) return FileError("write", path);
  const absl::Status status = contents.spool < 0 ? WriteAll(file.get(), contents.bytes)
                                                 : CopyFile(contents.spool, file.get());
  return status.ok() ? status : FileError("write", path, status);
}

// For a file that can be written and not replaced. Room is set aside first, where the file system
// can do that, so that a full disk leaves the file as it was.
absl::Status WriteInPlace(const std::string& path, Contents contents) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  const auto size = static_cast<off_t>(contents.size());
  if (file.valid() && size > 0 && fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, size) != 0 &&
      errno != EOPNOTSUPP) {
    return FileError("write", path);
  }
  MLIRD_RETURN_IF_ERROR(WriteTo(file, path, contents));
  return ftruncate(file.get(), size) == 0 ? absl::OkStatus() : FileError("write", path);
}

// As where the file is a mount point, or its folder is read-only or another user's.
bool ForbidsReplacing(int error) {
  return error == EBUSY || error == EXDEV || error == EROFS || error == EACCES || error == EPERM;
}

// Where the links that start at `path` lead, which need not exist. A link into /proc stands for an
// open descriptor, and is not followed further.
fs::path FollowLinks(fs::path path) {
  constexpr int kMaxLinks = 40;
  for (int i = 0; i < kMaxLinks; ++i) {
    std::error_code error;
    const fs::path folder = fs::weakly_canonical(fs::absolute(path, error).parent_path(), error);
    if (absl::StartsWith(folder.string(), "/proc/")) return folder / path.filename();
    const fs::path target = fs::read_symlink(path, error);
    if (error) break;
    path = path.parent_path() / target;
  }
  return path;
}

absl::Status Replace(const std::string& path, Contents contents) {
  const fs::path target = FollowLinks(path);
  struct stat old = {};
  const bool exists = lstat(target.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    return WriteTo(Descriptor(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)), path, contents);
  }
  if (exists && access(target.c_str(), W_OK) != 0) return FileError("write", path);

  // An interrupt waits until there is no temporary file for it to leave behind.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  const absl::Cleanup unblock = [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };

  const fs::path temporary =
      target.parent_path() / absl::StrCat(".mlird-", gettid(), "-", absl::GetCurrentTimeNanos());
  const bool is_linked =
      contents.spool >= 0 && linkat(AT_FDCWD, PathOfDescriptor(contents.spool).c_str(), AT_FDCWD,
                                    temporary.c_str(), AT_SYMLINK_FOLLOW) == 0;
  Descriptor file(is_linked
                      ? dup(contents.spool)
                      : open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (exists && !file.valid() && ForbidsReplacing(errno)) return WriteInPlace(path, contents);
  absl::Cleanup remove = [&] { unlink(temporary.c_str()); };
  if (!is_linked) MLIRD_RETURN_IF_ERROR(WriteTo(file, path, contents));
  if (exists) fchmod(file.get(), old.st_mode & 0777);
  if (close(file.Release()) != 0 || rename(temporary.c_str(), target.c_str()) != 0) {
    return exists && ForbidsReplacing(errno) ? WriteInPlace(path, contents)
                                             : FileError("write", path);
  }
  std::move(remove).Cancel();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> ReadFile(const std::string& path, uint64_t max_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return FileError("read", path);
  absl::StatusOr<std::string> contents = ReadAll(file.get(), max_bytes);
  if (!contents.ok()) return FileError("read", path, contents.status());
  return contents;
}

absl::Status WriteFileAtomically(const std::string& path, absl::string_view contents) {
  return Replace(path, {.bytes = contents});
}

absl::Status WriteFileAtomically(const std::string& path, const Descriptor& spool) {
  return Replace(path, {.spool = spool.get()});
}

absl::StatusOr<Descriptor> CreateSpoolBeside(const std::string& path) {
  if (!path.empty()) {
    const fs::path folder = FollowLinks(path).parent_path() / ".";
    Descriptor file(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666));
    if (file.valid()) return file;
  }
  std::error_code ignored;
  std::string name = fs::temp_directory_path(ignored) / "mlird-XXXXXX";
  Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  if (!file.valid()) return FileError("create", name);
  unlink(name.c_str());
  return file;
}

absl::Status ReadPart(int fd, uint64_t offset, size_t size, std::string& part) {
  part.resize(size);
  size_t done = 0;
  while (done < size) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(fd, &part[done], size - done, static_cast<off_t>(offset + done)));
    if (count < 0) return absl::ErrnoToStatus(errno, "cannot read");
    if (count == 0) break;
    done += count;
  }
  part.resize(done);
  return absl::OkStatus();
}

absl::Status CopyFile(int from, int to) {
  constexpr size_t kPartBytes = 1 << 20;
  std::string part;
  for (uint64_t offset = 0;; offset += part.size()) {
    MLIRD_RETURN_IF_ERROR(ReadPart(from, offset, kPartBytes, part));
    if (part.empty()) return absl::OkStatus();
    MLIRD_RETURN_IF_ERROR(WriteAll(to, part));
  }
}

std::string PathOfDescriptor(int fd) { return absl::StrCat("/proc/", getpid(), "/fd/", fd); }

absl::Status CreatePrivateFolder(const std::string& path) {
  std::error_code ignored;  // The mkdir below fails too, and says why.
  fs::create_directories(fs::path(path).parent_path(), ignored);
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) return FileError("create", path);
  return absl::OkStatus();
}

absl::StatusOr<Descriptor> LockFile(const std::string& path, bool wait) {
  for (;;) {
    Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
    if (!file.valid()) return FileError("open", path);
    if (TEMP_FAILURE_RETRY(flock(file.get(), wait ? LOCK_EX : LOCK_EX | LOCK_NB)) != 0) {
      return FileError("lock", path, errno == EWOULDBLOCK ? EEXIST : errno);
    }
    // The last holder may have removed the file, and then its lock guards nothing.
    struct stat info = {};
    if (fstat(file.get(), &info) != 0 || info.st_nlink > 0) return file;
  }
}

}  // namespace mlird
