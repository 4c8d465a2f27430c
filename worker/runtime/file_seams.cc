// The C library's file calls that LLVM and the C++ library make, sent to VirtualFiles once a job is
// sealed.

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

int RealOpen(const char* path, int flags, ...) MLIRD_REAL("open");
int WrapOpen(const char* path, int flags, mode_t mode) MLIRD_WRAP("open");
int WrapOpen(const char* path, int flags, mode_t mode) {
  return files ? files->Open(path, flags) : RealOpen(path, flags, mode);
}

int RealClose(int fd) MLIRD_REAL("close");
int WrapClose(int fd) MLIRD_WRAP("close");
int WrapClose(int fd) {
  if (files) files->BeforeClose(fd);
  return RealClose(fd);
}

int RealStat(const char* path, struct stat* info) MLIRD_REAL("stat");
int WrapStat(const char* path, struct stat* info) MLIRD_WRAP("stat");
int WrapStat(const char* path, struct stat* info) {
  return files ? files->Stat(path, info) : RealStat(path, info);
}

int RealLstat(const char* path, struct stat* info) MLIRD_REAL("lstat");
int WrapLstat(const char* path, struct stat* info) MLIRD_WRAP("lstat");
int WrapLstat(const char* path, struct stat* info) {
  return files ? files->Stat(path, info) : RealLstat(path, info);
}

int WrapFstat(int fd, struct stat* info) MLIRD_WRAP("fstat");
int WrapFstat(int fd, struct stat* info) {
  // The C library would use fstatat, which takes a path and so is denied.
  const int result = static_cast<int>(syscall(SYS_fstat, fd, info));
  if (result == 0 && IsPretendTerminal(fd)) info->st_mode = S_IFCHR | 0620;
  return result;
}

// Programs that were built for an older C library.
int WrapOldStat(int version, const char* path, struct stat* info) MLIRD_WRAP("__xstat");
int WrapOldStat(int /*version*/, const char* path, struct stat* info) {
  return WrapStat(path, info);
}
int WrapOldLstat(int version, const char* path, struct stat* info) MLIRD_WRAP("__lxstat");
int WrapOldLstat(int /*version*/, const char* path, struct stat* info) {
  return WrapLstat(path, info);
}
int WrapOldFstat(int version, int fd, struct stat* info) MLIRD_WRAP("__fxstat");
int WrapOldFstat(int /*version*/, int fd, struct stat* info) { return WrapFstat(fd, info); }

FILE* RealFopen(const char* path, const char* mode) MLIRD_REAL("fopen");
FILE* WrapFopen(const char* path, const char* mode) MLIRD_WRAP("fopen");
FILE* WrapFopen(const char* path, const char* mode) {
  if (!files) return RealFopen(path, mode);
  const bool only_reads = *mode == 'r' && strchr(mode, '+') == nullptr;
  const int fd =
      files->Open(path, (only_reads ? O_RDONLY : O_RDWR) | (*mode == 'w' ? O_CREAT | O_TRUNC : 0) |
                            (*mode == 'a' ? O_CREAT | O_APPEND : 0));
  return fd < 0 ? nullptr : fdopen(fd, only_reads ? "r" : "r+");
}

FILE* WrapFopen64(const char* path, const char* mode) MLIRD_WRAP("fopen64");
FILE* WrapFopen64(const char* path, const char* mode) { return WrapFopen(path, mode); }

int RealFclose(FILE* stream) MLIRD_REAL("fclose");
int WrapFclose(FILE* stream) MLIRD_WRAP("fclose");
int WrapFclose(FILE* stream) {
  if (files && fflush(stream) == 0) files->BeforeClose(fileno(stream));
  return RealFclose(stream);
}

int RealIsatty(int fd) MLIRD_REAL("isatty");
int WrapIsatty(int fd) MLIRD_WRAP("isatty");
int WrapIsatty(int fd) { return IsPretendTerminal(fd) ? 1 : RealIsatty(fd); }

int RealAccess(const char* path, int mode) MLIRD_REAL("access");
int WrapAccess(const char* path, int mode) MLIRD_WRAP("access");
int WrapAccess(const char* path, int mode) {
  if (!files) return RealAccess(path, mode);
  if (mode & X_OK) {
    errno = EACCES;
    return -1;
  }
  struct stat info = {};
  return files->Stat(path, &info);
}

int RealMkdir(const char* path, mode_t mode) MLIRD_REAL("mkdir");
int WrapMkdir(const char* path, mode_t mode) MLIRD_WRAP("mkdir");
int WrapMkdir(const char* path, mode_t mode) {
  return files ? files->MakeFolder(path) : RealMkdir(path, mode);
}

int RealRemove(const char* path) MLIRD_REAL("remove");
int WrapRemove(const char* path) MLIRD_WRAP("remove");
int WrapRemove(const char* path) { return files ? files->Remove(path) : RealRemove(path); }

int RealRename(const char* from, const char* to) MLIRD_REAL("rename");
int WrapRename(const char* from, const char* to) MLIRD_WRAP("rename");
int WrapRename(const char* from, const char* to) {
  return files ? files->Rename(from, to) : RealRename(from, to);
}

char* RealGetcwd(char* buffer, size_t size) MLIRD_REAL("getcwd");
char* WrapGetcwd(char* buffer, size_t size) MLIRD_WRAP("getcwd");
char* WrapGetcwd(char* buffer, size_t size) {
  return files ? CopyPath(files->working_directory(), buffer, size) : RealGetcwd(buffer, size);
}

char* RealRealpath(const char* path, char* buffer) MLIRD_REAL("realpath");
char* WrapRealpath(const char* path, char* buffer) MLIRD_WRAP("realpath");
char* WrapRealpath(const char* path, char* buffer) {
  if (!files) return RealRealpath(path, buffer);
  struct stat info = {};
  if (files->Stat(path, &info) != 0) return nullptr;
  return CopyPath(*path == '/' ? path : files->working_directory() + "/" + path, buffer, PATH_MAX);
}

// What _FORTIFY_SOURCE makes of it, for a buffer of PATH_MAX bytes.
char* WrapCheckedRealpath(const char* path, char* buffer, size_t size) MLIRD_WRAP("__realpath_chk");
char* WrapCheckedRealpath(const char* path, char* buffer, size_t size) {
  if (size < PATH_MAX) abort();
  return WrapRealpath(path, buffer);
}

DIR* RealOpendir(const char* path) MLIRD_REAL("opendir");
DIR* WrapOpendir(const char* path) MLIRD_WRAP("opendir");
DIR* WrapOpendir(const char* path) {
  if (!files) return RealOpendir(path);
  auto names = files->List(path);
  return names ? reinterpret_cast<DIR*>(new Listing{.names = *std::move(names)}) : nullptr;
}

dirent* RealReaddir(DIR* folder) MLIRD_REAL("readdir");
dirent* WrapReaddir(DIR* folder) MLIRD_WRAP("readdir");
dirent* WrapReaddir(DIR* folder) {
  if (!files) return RealReaddir(folder);
  Listing& listing = *reinterpret_cast<Listing*>(folder);
  if (listing.next == listing.names.size()) return nullptr;
  const VirtualFiles::Listed& listed = listing.names[listing.next++];
  listing.current = {};
  listing.current.d_type = listed.is_folder ? DT_DIR : DT_REG;
  listed.name.copy(listing.current.d_name, sizeof listing.current.d_name - 1);
  return &listing.current;
}

int RealClosedir(DIR* folder) MLIRD_REAL("closedir");
int WrapClosedir(DIR* folder) MLIRD_WRAP("closedir");
int WrapClosedir(DIR* folder) {
  if (!files) return RealClosedir(folder);
  delete reinterpret_cast<Listing*>(folder);
  return 0;
}

}  // namespace mlird
