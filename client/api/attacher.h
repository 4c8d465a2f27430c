#ifndef MLIRD_CLIENT_API_ATTACHER_H_
#define MLIRD_CLIENT_API_ATTACHER_H_

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/job/blobs.h"
#include "mlird/v1/result.pb.h"

namespace mlird {

// Adds the caller's files to a sealed job, each once, the large ones as blobs and the rest as far
// as one message can hold them.
// Relative names are in `folder`. Not thread-safe. Runs in a client.
class Attacher {
 public:
  Attacher(v1::Job& job, std::filesystem::path folder);

  // A file, or a folder with all that is in it. Links are followed.
  absl::Status Attach(const std::string& path);

  // The files that `arguments` name. The folders that they name go as unsent ones, since most of
  // such as a toolkit is never read. What does not exist is left for the tool to complain of.
  absl::Status AttachNamed(const std::vector<std::string>& arguments);

  // This process's variable `name` if it is set, and what its value names.
  absl::Status AttachVariable(const std::string& name);

  // The unsent folders, whole, as far as they fit.
  void AttachUnsentFolders();

  // What `result` lacked, where the user has named it or a folder that it is in. Returns whether
  // the job is worth sending again.
  absl::StatusOr<bool> Supply(const v1::JobResult& result);

 private:
  enum class Kind { kFile, kFolder, kUnsentFolder };
  using Found = std::vector<std::pair<std::string, Kind>>;

  std::filesystem::file_status StatusOf(const std::string& path) const;
  std::string RealPathOf(const std::string& path) const;
  std::string Key(const std::string& path) const;
  absl::Status AttachIfThere(const std::string& path, bool or_pipe);
  absl::Status AttachFolder(const std::string& path, bool with_inner_folders);
  // `above` has the real paths of the folders that the walk is in.
  absl::Status Walk(const std::string& path, bool with_inner_folders,
                    std::vector<std::string>& above, Found& found, uint64_t& bytes) const;
  absl::Status Add(const std::string& path, Kind kind);
  bool IsNamed(const std::string& path);

  v1::Job& job_;
  const std::filesystem::path folder_;
  uint64_t bytes_;
  size_t blobs_ = BlobsOf(job_).size();
  std::set<std::string> sent_;
  std::set<std::string> unsent_;
  // What IsNamed() goes by, spelled as in the job and as real paths.
  std::set<std::string> named_;
  std::set<std::string> really_named_;
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_API_ATTACHER_H_
