#include "server/cache/blob_store.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <set>

#include "absl/strings/str_cat.h"
#include "lib/base/files.h"
#include "lib/base/status_macros.h"
#include "lib/chunks/chunks.h"
#include "lib/job/blobs.h"
#include "lib/job/validate.h"
#include "server/cache/sha256.h"

namespace mlird {
namespace {

// A trim leaves three quarters, and those have to hold one job's blobs and its output.
constexpr uint64_t kJobsInStore = 3;
constexpr uint64_t kLeastStoreBytes = 64 * kMiB;
// Chunks may be small, but not so small that a file for each is the greater cost.
constexpr uint64_t kLeastMeanChunkBytes = 64 * kKiB;
constexpr uint64_t kSpareChunks = 16;

std::string KeyOf(const Caller& caller, const v1::Chunk& chunk) {
  Sha256 hash;
  hash.Add(caller.name);
  hash.Add(chunk.sha256());
  hash.Add(chunk.size());
  return hash.Finish();
}

absl::StatusOr<Descriptor> Borrow(const Caller& caller, const v1::Blob& blob) {
  if (caller.is_owner) return OpenAtPath(blob, O_RDONLY);
  return absl::FailedPreconditionError(
      "only the server's own user may lend a file by its path; send its chunks");
}

absl::Status CheckChunks(const v1::Blob& blob) {
  if (std::cmp_greater(blob.chunks_size(), blob.size() / kLeastMeanChunkBytes + kSpareChunks)) {
    return absl::InvalidArgumentError("a blob's chunks have to be 64 KiB or more on average");
  }
  uint64_t bytes = 0;
  for (const v1::Chunk& chunk : blob.chunks()) {
    if (chunk.size() > kMaxChunkBytes) return absl::InvalidArgumentError("a chunk is over 2 MiB");
    bytes += chunk.size();
  }
  if (bytes == blob.size()) return absl::OkStatus();
  return absl::InvalidArgumentError("a blob's chunks do not add up to its size");
}

absl::Status GoneError() {
  return absl::UnavailableError("the server lacks a chunk of a large file; offer that again");
}

}  // namespace

DiskTier& BlobStore::disk() {
  absl::call_once(opening_, [this] {
    CreatePrivateFolder(folder_).IgnoreError();  // A write fails too, and says why.
    const uint64_t job_bytes = std::min(limits_.blob_bytes, UINT64_MAX / 100);
    disk_.emplace(folder_, std::max(kJobsInStore * job_bytes, kLeastStoreBytes));
    is_open_ = true;
  });
  return *disk_;  // NOLINT(bugprone-unchecked-optional-access)
}

uint64_t BlobStore::stored_bytes() const { return is_open_ && disk_ ? disk_->usage().bytes : 0; }

absl::StatusOr<std::vector<uint32_t>> BlobStore::FindMissing(const Caller& caller,
                                                             const v1::Blob& blob) {
  MLIRD_RETURN_IF_ERROR(CheckBlobBytes(blob.size(), limits_));
  std::vector<uint32_t> missing;
  absl::Status borrowed = Borrow(caller, blob).status();
  if (borrowed.ok()) return missing;
  if (blob.chunks().empty()) return borrowed;
  MLIRD_RETURN_IF_ERROR(CheckChunks(blob));
  std::set<std::string> seen;
  for (int i = 0; i < blob.chunks_size(); ++i) {
    const auto [key, is_new] = seen.insert(KeyOf(caller, blob.chunks(i)));
    if (is_new && !disk().Has(*key)) missing.push_back(i);
  }
  return missing;
}

absl::Status BlobStore::Store(const Caller& caller, const v1::Chunk& chunk,
                              absl::string_view contents) {
  const std::string key = KeyOf(caller, chunk);
  if (disk().Has(key)) return absl::OkStatus();
  const absl::Status status = disk().Write(key, contents, "");
  if (status.ok()) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the server cannot store a large file: ", status.message()));
}

absl::Status BlobStore::Put(const Caller& caller, absl::string_view contents) {
  if (contents.size() > kMaxChunkBytes) return absl::InvalidArgumentError("a chunk is over 2 MiB");
  received_bytes_ += contents.size();
  return Store(caller, DescribeChunk(contents), contents);
}

absl::StatusOr<std::string> BlobStore::Get(const Caller& caller, const v1::Chunk& chunk) {
  const std::string key = KeyOf(caller, chunk);
  std::optional<std::string> contents = disk().Read(key);
  if (contents && DescribeChunk(*contents).sha256() == chunk.sha256()) return *std::move(contents);
  if (contents) disk().Remove(key);
  return absl::NotFoundError("the server no longer has a chunk of a large file");
}

absl::StatusOr<std::string> BlobStore::IdentityOfBlobs(const Caller& caller, const v1::Job& job) {
  std::string identity;
  for (const v1::Blob* blob : BlobsOf(job)) {
    // To hash a lent file would take as long as to compile it. Every write moves its change time,
    // which no program can set back.
    struct stat info = {};
    if (const auto file = Borrow(caller, *blob); file.ok() && fstat(file->get(), &info) == 0) {
      absl::StrAppend(&identity, " ", info.st_dev, ":", info.st_ino, ":", info.st_ctim.tv_sec, ".",
                      info.st_ctim.tv_nsec);
      continue;
    }
    MLIRD_ASSIGN_OR_RETURN(const std::vector<uint32_t> missing, FindMissing(caller, *blob));
    if (!missing.empty()) return GoneError();
    identity += " chunks";
  }
  return identity;
}

absl::StatusOr<Descriptor> BlobStore::Open(const Caller& caller, const v1::Blob& blob,
                                           const std::function<bool()>& is_cancelled) {
  absl::StatusOr<Descriptor> file = Borrow(caller, blob);
  if (file.ok() || blob.chunks().empty()) return file;
  MLIRD_ASSIGN_OR_RETURN(Descriptor spool, CreateSpool());
  for (const v1::Chunk& chunk : blob.chunks()) {
    if (is_cancelled()) return absl::CancelledError();
    const absl::StatusOr<std::string> contents = Get(caller, chunk);
    if (!contents.ok()) return GoneError();
    if (const absl::Status status = WriteAll(spool.get(), *contents); !status.ok()) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the server cannot put a large file together: ", status.message()));
    }
  }
  return spool;
}

absl::StatusOr<Descriptor> BlobStore::CreateSpool() {
  disk();
  return CreateSpoolBeside(folder_ + "/spool");
}

absl::StatusOr<v1::Blob> BlobStore::Keep(const Caller& caller, int spool) {
  v1::Blob blob;
  MLIRD_RETURN_IF_ERROR(ForEachChunk(spool, [&](absl::string_view contents) {
    blob.set_size(blob.size() + contents.size());
    return Store(caller, *blob.add_chunks() = DescribeChunk(contents), contents);
  }));
  return blob;
}

}  // namespace mlird
