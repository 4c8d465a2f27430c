#include "lib/job/blobs.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "lib/base/encoding.h"

namespace mlird {
namespace {

constexpr uint64_t kMinBlobBytes = 16 * kMiB;

}  // namespace

std::vector<const v1::Blob*> BlobsOf(const v1::Job& job) {
  std::vector<const v1::Blob*> blobs;
  if (job.has_input_blob()) blobs.push_back(&job.input_blob());
  for (const v1::File& file : job.files()) {
    if (file.has_blob()) blobs.push_back(&file.blob());
  }
  return blobs;
}

std::optional<v1::Blob> BlobAt(const std::string& path) {
  struct stat info = {};
  if (stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode) ||
      std::cmp_less(info.st_size, kMinBlobBytes)) {
    return std::nullopt;
  }
  // For a compiler without probes the server takes a byte-order mark off, and a blob it only lends.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const std::string start = ReadFromStart(file.get(), 4).value_or("");
  if (start.empty() || IsUtf16(start) || WithoutByteOrderMark(start) != start) return std::nullopt;
  std::error_code error;
  v1::Blob blob;
  blob.set_path(std::filesystem::canonical(path, error));
  blob.set_inode(info.st_ino);
  blob.set_size(info.st_size);
  return error ? std::nullopt : std::optional(blob);
}

absl::StatusOr<Descriptor> OpenAtPath(const v1::Blob& blob, int flags) {
  Descriptor file(open(blob.path().c_str(), flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat info = {};
  if (fstat(file.get(), &info) == 0 && S_ISREG(info.st_mode) && info.st_ino == blob.inode() &&
      std::cmp_equal(info.st_size, blob.size())) {
    return file;
  }
  return absl::FailedPreconditionError(
      absl::StrCat("'", blob.path(), "' cannot be read, or has changed since the job was made"));
}

}  // namespace mlird
