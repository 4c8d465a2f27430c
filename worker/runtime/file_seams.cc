// The C library's calls by which LLVM and the C++ library ask for files and variables. Those for
// files go to VirtualFiles once a job is sealed.

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "lib/base/seam.h"
#include "worker/runtime/virtual_files.h"

namespace mlird {
namespace {

VirtualFiles* files = nullptr;
bool pretend_terminal[3] = {};
std::function<void(const char*)>* on_missing_variable = nullptr;
std::function<void(const char*)>* on_read_file = nullptr;

// Whether `path` means the same with the descriptor `folder` as without.
bool IsPlain(int folder, const char* path) {
  return path != nullptr && (*path == '/' || (folder == AT_FDCWD && *path != 0));
}

int NoteOpened(int fd, const char* path, bool only_reads) {
  if (fd >= 0 && only_reads && on_read_file != nullptr) (*on_read_file)(path);
  return fd;
}

bool IsPretendTerminal(int fd) { return fd >= 0 && fd < 3 && pretend_terminal[fd]; }

// What a sealed job's DIR* points to.
struct Listing {
  std::vector<VirtualFiles::Listed> names;
  size_t next = 0;
  dirent current = {};
};

char* CopyPath(const std::string& path, char* buffer, size_t size) {
  if (buffer == nullptr) return strdup(path.c_str());
  if (path.size() >= size) {
    errno = ERANGE;
    return nullptr;
  }
  return static_cast<char*>(memcpy(buffer, path.c_str(), path.size() + 1));
}

}  // namespace

void UseVirtualFiles(VirtualFiles* virtual_files) { files = virtual_files; }

void PretendTerminals(bool output, bool error) {
  pretend_terminal[STDOUT_FILENO] = output;
  pretend_terminal[STDERR_FILENO] = error;
}

void WatchMissingVariables(std::function<void(const char*)> observer) {
  on_missing_variable = new std::function(std::move(observer));
}

void WatchReadFiles(std::function<void(const char*)> observer) {
  on_read_file = new std::function(std::move(observer));
}

MLIRD_SEAM(char*, Getenv, (const char* name), "getenv") {
  char* value = RealGetenv(name);
  if (value == nullptr && files && on_missing_variable) (*on_missing_variable)(name);
  return value;
}

MLIRD_SEAM(char*, SecureGetenv, (const char* name), "secure_getenv") {
  return files ? WrapGetenv(name) : RealSecureGetenv(name);
}

MLIRD_SEAM(int, Open, (const char* path, int flags, mode_t mode), "open") {
  if (files) return files->Open(path, flags);
  return NoteOpened(RealOpen(path, flags, mode), path, (flags & O_ACCMODE) == O_RDONLY);
}

MLIRD_SEAM(int, Open64, (const char* path, int flags, mode_t mode), "open64") {
  return WrapOpen(path, flags, mode);
}

// What _FORTIFY_SOURCE makes of it, without a mode.
MLIRD_SEAM(int, CheckedOpen, (const char* path, int flags), "__open_2") {
  return WrapOpen(path, flags, 0);
}

MLIRD_SEAM(int, Openat, (int folder, const char* path, int flags, mode_t mode), "openat") {
  return IsPlain(folder, path) ? WrapOpen(path, flags, mode)
                               : RealOpenat(folder, path, flags, mode);
}

MLIRD_SEAM(int, Close, (int fd), "close") {
  if (files) files->BeforeClose(fd);
  return RealClose(fd);
}

MLIRD_SEAM(int, Stat, (const char* path, struct stat* info), "stat") {
  return files ? files->Stat(path, info) : RealStat(path, info);
}

MLIRD_SEAM(int, Lstat, (const char* path, struct stat* info), "lstat") {
  return files ? files->Stat(path, info) : RealLstat(path, info);
}

MLIRD_SEAM(int, Stat64, (const char* path, struct stat* info), "stat64") { return WrapStat(path, info); }

MLIRD_SEAM(int, Lstat64, (const char* path, struct stat* info), "lstat64") { return WrapLstat(path, info); }

MLIRD_SEAM(int, Fstatat, (int folder, const char* path, struct stat* info, int flags), "fstatat") {
  return files && IsPlain(folder, path) ? files->Stat(path, info)
                                        : RealFstatat(folder, path, info, flags);
}

MLIRD_SEAM(int, Fstat, (int fd, struct stat* info), "fstat") {
  // The C library would use fstatat, which takes a path and so is denied.
  const int result = static_cast<int>(syscall(SYS_fstat, fd, info));
  if (result == 0 && IsPretendTerminal(fd)) info->st_mode = S_IFCHR | 0620;
  return result;
}

// Programs that were built for an older C library.
MLIRD_SEAM(int, OldStat, (int /*version*/, const char* path, struct stat* info), "__xstat") {
  return WrapStat(path, info);
}
MLIRD_SEAM(int, OldLstat, (int /*version*/, const char* path, struct stat* info), "__lxstat") {
  return WrapLstat(path, info);
}
MLIRD_SEAM(int, OldFstat, (int /*version*/, int fd, struct stat* info), "__fxstat") {
  return WrapFstat(fd, info);
}

MLIRD_SEAM(FILE*, Fopen, (const char* path, const char* mode), "fopen") {
  const bool only_reads = *mode == 'r' && strchr(mode, '+') == nullptr;
  if (!files) {
    FILE* stream = RealFopen(path, mode);
    if (stream != nullptr) NoteOpened(fileno(stream), path, only_reads);
    return stream;
  }
  const int fd =
      files->Open(path, (only_reads ? O_RDONLY : O_RDWR) | (*mode == 'w' ? O_CREAT | O_TRUNC : 0) |
                            (*mode == 'a' ? O_CREAT | O_APPEND : 0));
  return fd < 0 ? nullptr : fdopen(fd, only_reads ? "r" : "r+");
}

MLIRD_SEAM(FILE*, Fopen64, (const char* path, const char* mode), "fopen64") { return WrapFopen(path, mode); }

MLIRD_SEAM(int, Fclose, (FILE* stream), "fclose") {
  if (files && fflush(stream) == 0) files->BeforeClose(fileno(stream));
  return RealFclose(stream);
}

MLIRD_SEAM(int, Isatty, (int fd), "isatty") { return IsPretendTerminal(fd) ? 1 : RealIsatty(fd); }

MLIRD_SEAM(int, Access, (const char* path, int mode), "access") {
  if (!files) return RealAccess(path, mode);
  if (mode & X_OK) {
    errno = EACCES;
    return -1;
  }
  struct stat info = {};
  return files->Stat(path, &info);
}

MLIRD_SEAM(int, Mkdir, (const char* path, mode_t mode), "mkdir") {
  return files ? files->MakeFolder(path) : RealMkdir(path, mode);
}

MLIRD_SEAM(int, Remove, (const char* path), "remove") {
  return files ? files->Remove(path) : RealRemove(path);
}

MLIRD_SEAM(int, Rename, (const char* from, const char* to), "rename") {
  return files ? files->Rename(from, to) : RealRename(from, to);
}

MLIRD_SEAM(char*, Getcwd, (char* buffer, size_t size), "getcwd") {
  return files ? CopyPath(files->TellWorkingDirectory(), buffer, size) : RealGetcwd(buffer, size);
}

MLIRD_SEAM(char*, Realpath, (const char* path, char* buffer), "realpath") {
  if (!files) return RealRealpath(path, buffer);
  struct stat info = {};
  if (files->Stat(path, &info) != 0) return nullptr;
  return CopyPath(*path == '/' ? path : files->TellWorkingDirectory() + "/" + path, buffer,
                  PATH_MAX);
}

// What _FORTIFY_SOURCE makes of it, for a buffer of PATH_MAX bytes.
MLIRD_SEAM(char*, CheckedRealpath, (const char* path, char* buffer, size_t size),
           "__realpath_chk") {
  if (size < PATH_MAX) abort();
  return WrapRealpath(path, buffer);
}

MLIRD_SEAM(DIR*, Opendir, (const char* path), "opendir") {
  if (!files) return RealOpendir(path);
  auto names = files->List(path);
  return names ? reinterpret_cast<DIR*>(new Listing{.names = *std::move(names)}) : nullptr;
}

MLIRD_SEAM(dirent*, Readdir, (DIR* folder), "readdir") {
  if (!files) return RealReaddir(folder);
  Listing& listing = *reinterpret_cast<Listing*>(folder);
  if (listing.next == listing.names.size()) return nullptr;
  const VirtualFiles::Listed& listed = listing.names[listing.next++];
  listing.current = {};
  listing.current.d_type = listed.is_folder ? DT_DIR : DT_REG;
  listed.name.copy(listing.current.d_name, sizeof listing.current.d_name - 1);
  return &listing.current;
}

MLIRD_SEAM(int, Closedir, (DIR* folder), "closedir") {
  if (!files) return RealClosedir(folder);
  delete reinterpret_cast<Listing*>(folder);
  return 0;
}

}  // namespace mlird
