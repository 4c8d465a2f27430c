// The file system that a sealed job sees: the files that were sent with it, under their own names,
// and those that it writes. It is all in memory, so no name can lead to the server's disk and
// nothing is left to clean up. file_seams.cc sends the C library's calls here.
//
// This is a convenience, not a guard. A job that goes around it meets the Seal.

#ifndef MLIRD_WORKER_RUNTIME_VIRTUAL_FILES_H_
#define MLIRD_WORKER_RUNTIME_VIRTUAL_FILES_H_

#include <sys/stat.h>

#include <functional>
#include <map>
#include <optional>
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
    std::function<void(const std::string& name)> removed;
    std::function<void(const std::string& name)> missing;
  };

  struct Listed {
    std::string name;
    bool is_folder;
  };

  // `bundle` holds the contents of the sent files, and `null_device` is the real /dev/null.
  VirtualFiles(Descriptor bundle, Descriptor null_device, const std::string& working_directory,
               Observer observer);

  void AddSentFile(const std::string& name, uint64_t offset, uint64_t size);
  void AddSentFolder(const std::string& name);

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

  const std::string& working_directory() const { return working_directory_; }

 private:
  struct Entry {
    bool is_folder = false;
    // The contents: these if the job wrote them, or else that range of the bundle.
    std::optional<std::string> written;
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  // One spelling for each file, relative to the working directory if it is in there.
  std::string Key(const std::string& path) const;
  Entry& Put(const std::string& key, Entry entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  const Entry* Find(const std::string& key) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool CopyContents(const Entry& entry, int fd) const;
  void Store(const std::string& key, int fd) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Descriptor bundle_;
  const Descriptor null_device_;
  const std::string working_directory_;
  const Observer observer_;
  absl::Mutex mutex_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  std::map<int, std::string> open_for_writing_ ABSL_GUARDED_BY(mutex_);
};

// From now on, this process's file calls go to `files`, and those of its descriptors 1 and 2 that
// are flagged pass for terminals.
void UseVirtualFiles(VirtualFiles* files);
void PretendTerminals(bool output, bool error);

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNTIME_VIRTUAL_FILES_H_
