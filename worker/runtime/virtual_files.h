// The file system that a sealed job sees: the files that were sent with it, under their own names,
// and those that it writes. It is all in memory, so no name can lead to the server's disk and
// nothing is left to clean up. file_seams.cc sends the C library's calls here.
//
// This is a convenience, not a guard. A job that goes around it meets the Seal.

#ifndef MLIRD_WORKER_RUNTIME_VIRTUAL_FILES_H_
#define MLIRD_WORKER_RUNTIME_VIRTUAL_FILES_H_

#include <sys/stat.h>

#include <atomic>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "lib/base/descriptor.h"

namespace mlird {

// Thread-safe. Runs in a sealed child. The methods that are named after system calls fail as those
// do, with -1 and errno.
class VirtualFiles {
 public:
  // Told of each change as it happens, so that a crash loses only the files that were open.
  struct Observer {
    // `contents` is null for a folder.
    std::function<void(const std::string& name, const std::string* contents)> written;
    // Also for a file that is emptied to be written anew.
    std::function<void(const std::string& name)> removed;
    // With `is_needed`, it is in an unsent folder, and the job must not go on without it.
    std::function<void(const std::string& name, bool is_needed)> missing;
  };

  struct Listed {
    std::string name;
    bool is_folder;
  };

  // `bundle` holds the contents of the sent files, and `null_device` is the real /dev/null.
  VirtualFiles(Descriptor bundle, Descriptor null_device, const std::string& working_directory,
               Observer observer);

  void AddSentFile(const std::string& name, uint64_t offset, uint64_t size);
  // One that is too large to copy. `fd` stays open for good.
  void AddLentFile(const std::string& name, int fd, uint64_t size);
  void AddSentFolder(const std::string& name);
  // See the fields of v1::Job. Call these first, since what is sent overrides them.
  void AddUnsentFolder(const std::string& name);
  void AddAbsentFile(const std::string& name);

  int Open(const std::string& path, int flags);
  int Stat(const std::string& path, struct stat* info);
  int MakeFolder(const std::string& path);
  int Remove(const std::string& path);
  int Rename(const std::string& from, const std::string& to);
  std::optional<std::vector<Listed>> List(const std::string& path);

  // Stores what was written to `fd`, if it came from Open().
  void BeforeClose(int fd);
  // The same for every file that is still open.
  void Flush();

  const std::string& TellWorkingDirectory() {
    has_told_working_directory_ = true;
    ++uses_;
    return working_directory_;
  }
  bool has_told_working_directory() const { return has_told_working_directory_; }
  // Rises with every call that names a path.
  uint64_t uses() const { return uses_; }

 private:
  // An implied folder is known only for something that is in it.
  enum class Kind { kFile, kFolder, kImpliedFolder, kUnsentFolder };

  struct Entry {
    bool is_folder() const { return kind != Kind::kFile; }

    Kind kind = Kind::kFile;
    // The contents: these if the job wrote them, or else that range of `lent` or the bundle.
    std::optional<std::string> written;
    uint64_t offset = 0;
    uint64_t size = 0;
    int lent = -1;
  };

  // One spelling for each file, and the name by which the observer knows it.
  std::string Key(const std::string& path) const;
  std::string Name(const std::string& key) const;
  bool IsAbsent(absl::string_view key) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool IsUnsent(absl::string_view key) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Entry& Put(const std::string& key, Entry entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  const Entry* Find(const std::string& key) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool CopyContents(const Entry& entry, int fd) const;
  void Store(const std::string& key, int fd) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Descriptor bundle_;
  const Descriptor null_device_;
  const std::string working_directory_;
  const Observer observer_;
  std::atomic<bool> has_told_working_directory_ = false;
  mutable std::atomic<uint64_t> uses_ = 0;
  absl::Mutex mutex_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> absent_ ABSL_GUARDED_BY(mutex_);
  std::map<int, std::string> open_for_writing_ ABSL_GUARDED_BY(mutex_);
};

// From now on, this process's file calls go to `files`, and those of its descriptors 1 and 2 that
// are flagged pass for terminals.
void UseVirtualFiles(VirtualFiles* files);
void PretendTerminals(bool output, bool error);

// From now on, `observer` is told of each variable that a sealed job asks for and lacks, or of each
// file that an open job opens to read it. It may be called in a signal handler.
void WatchMissingVariables(std::function<void(const char* name)> observer);
void WatchReadFiles(std::function<void(const char* path)> observer);

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNTIME_VIRTUAL_FILES_H_
