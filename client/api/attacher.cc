#include "client/api/attacher.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/base/files.h"
#include "lib/base/status_macros.h"
#include "lib/base/units.h"
#include "lib/job/command.h"
#include "lib/job/named_paths.h"
#include "lib/wire/frames.h"

namespace mlird {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxSentFiles = 100'000;

absl::Status PastLimit(const std::string& path, absl::string_view limit) {
  return absl::OutOfRangeError(
      absl::StrCat("with '", path, "', the job is past the limit of ", limit));
}

absl::Status TooMany(const std::string& path) {
  return PastLimit(path, absl::StrCat(kMaxSentFiles, " files"));
}

// The value of NAME=VALUE, and its parts if it is a list such as PATH.
std::vector<std::string> PathsIn(absl::string_view variable) {
  std::vector<std::string> paths = absl::StrSplit(FlagValue(variable), ':', absl::SkipEmpty());
  if (paths.size() > 1) paths.emplace_back(FlagValue(variable));
  return paths;
}

bool IsInOneOf(const std::set<std::string>& places, absl::string_view path) {
  for (; !path.empty(); path = FolderAbove(path)) {
    if (places.contains(std::string(path))) return true;
  }
  return false;
}

}  // namespace

Attacher::Attacher(v1::Job& job, fs::path folder)
    : job_(job), folder_(std::move(folder)), bytes_(job.ByteSizeLong()) {
  for (const v1::File& file : job.files()) sent_.insert(Key(file.name()));
  for (const std::string& name : job.unsent_folders()) unsent_.insert(Key(name));
}

fs::file_status Attacher::StatusOf(const std::string& path) const {
  std::error_code error;
  return path.empty() || absl::StrContains(path, '\0') ? fs::file_status(fs::file_type::not_found)
                                                       : fs::status(folder_ / path, error);
}

std::string Attacher::RealPathOf(const std::string& path) const {
  std::error_code error;
  return fs::canonical(folder_ / path, error);
}

std::string Attacher::Key(const std::string& path) const {
  return PathInJob(job_.working_directory(), path);
}

absl::Status Attacher::Attach(const std::string& path) {
  return is_directory(StatusOf(path)) ? AttachFolder(path, /*with_inner_folders=*/true)
                                      : Add(path, Kind::kFile);
}

absl::Status Attacher::AttachIfThere(const std::string& path, bool or_pipe) {
  const fs::file_status status = StatusOf(path);
  if (is_regular_file(status) || (or_pipe && is_fifo(status))) return Add(path, Kind::kFile);
  // A value such as "/" is far more likely a separator than a gift of the whole disk.
  if (!is_directory(status) || RealPathOf(path) == "/") return absl::OkStatus();
  return Add(path, Kind::kUnsentFolder);
}

absl::Status Attacher::AttachNamed(const std::vector<std::string>& arguments) {
  absl::Status status;
  const auto read = [&](const std::string& name) -> std::optional<std::string> {
    status.Update(AttachIfThere(name, /*or_pipe=*/true));
    for (const v1::File& file : job_.files()) {
      if (Key(file.name()) == Key(name)) return file.contents();
    }
    return std::nullopt;
  };
  for (const NamedPath& named : FindNamedPaths(ParseCommandLine(arguments, read))) {
    if (named.path == "-") continue;
    if (named.MayBeRead()) {
      // An option's pipe may be one to write to, so that waits until the job asks for it.
      const bool or_pipe = named.option.empty() || !named.MayBeWritten();
      MLIRD_RETURN_IF_ERROR(AttachIfThere(named.path, or_pipe));
    } else if (const std::string above = fs::path(named.path).parent_path();
               named.MayBeWritten() && !above.empty() && !exists(StatusOf(above)) &&
               !exists(StatusOf(named.path)) && !named.path.ends_with('/')) {
      job_.add_absent_files(above);  // So that the job cannot write there either.
    }
  }
  return status;
}

absl::Status Attacher::AttachVariable(const std::string& name) {
  const char* value = getenv(name.c_str());
  if (value == nullptr) return absl::OkStatus();
  const std::string variable = absl::StrCat(name, "=", value);
  if (std::ranges::count(job_.environment(), variable) == 0) job_.add_environment(variable);
  for (const std::string& path : PathsIn(variable)) {
    MLIRD_RETURN_IF_ERROR(AttachIfThere(path, /*or_pipe=*/false));
  }
  return absl::OkStatus();
}

void Attacher::AttachUnsentFolders() {
  const auto folders = job_.unsent_folders();  // Attach() may add to them.
  for (const std::string& name : folders) Attach(name).IgnoreError();
}

absl::StatusOr<bool> Attacher::Supply(const v1::JobResult& result) {
  const size_t count_before = sent_.size() + unsent_.size();
  for (const std::string& name : result.missing_files()) {
    const fs::file_status status = StatusOf(name);
    if (!exists(status) || !IsNamed(name)) continue;
    if (is_directory(status) && (name.ends_with('/') || unsent_.contains(Key(name)))) {
      MLIRD_RETURN_IF_ERROR(AttachFolder(name, /*with_inner_folders=*/false));
    } else {
      MLIRD_RETURN_IF_ERROR(AttachIfThere(name, /*or_pipe=*/true));
    }
  }
  if (sent_.size() + unsent_.size() > count_before) return true;
  if (!result.needs_input()) return false;
  const std::string& needed = result.missing_files(0);
  if (std::ranges::count(job_.absent_files(), needed) > 0) {
    return absl::InternalError(absl::StrCat("the job asks for '", needed, "' again and again"));
  }
  job_.add_absent_files(needed);
  return true;
}

bool Attacher::IsNamed(const std::string& path) {
  if (named_.empty()) {
    const auto add = [&](const std::string& name) {
      const std::string real = RealPathOf(name);
      if (real == "/") return;
      named_.insert(Key(name));
      really_named_.insert(real);
    };
    for (const NamedPath& named : FindNamedPaths(CommandLineOf(job_))) {
      if (named.MayBeRead() && exists(StatusOf(named.path))) add(named.path);
    }
    for (const std::string& name : job_.unsent_folders()) add(name);
    for (const v1::File& file : job_.files()) add(file.name());
  }
  // A job without a working directory has a made-up one, which says nothing of that path here.
  const bool is_spelled_alike = !path.starts_with('/') || !job_.working_directory().empty() ||
                                !PathBelow(Key("."), Key(path));
  return (is_spelled_alike && IsInOneOf(named_, Key(path))) ||
         IsInOneOf(really_named_, RealPathOf(path));
}

absl::Status Attacher::AttachFolder(const std::string& path, bool with_inner_folders) {
  // First the names, so that a folder that is too large is refused at once.
  std::vector<std::string> above;
  Found found;
  uint64_t bytes = bytes_;
  MLIRD_RETURN_IF_ERROR(Walk(path, with_inner_folders, above, found, bytes));
  // Backwards, so that a folder is marked as whole only after all that is in it.
  std::ranges::sort(found, std::greater());
  for (const auto& [name, kind] : found) MLIRD_RETURN_IF_ERROR(Add(name, kind));
  return absl::OkStatus();
}

absl::Status Attacher::Walk(const std::string& path, bool with_inner_folders,
                            std::vector<std::string>& above, Found& found, uint64_t& bytes) const {
  found.emplace_back(path, Kind::kFolder);
  above.push_back(RealPathOf(path));
  std::error_code error;
  for (fs::directory_iterator entry(folder_ / path, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = path / entry->path().filename();
    std::error_code dangling;
    if (entry->is_regular_file(dangling)) {
      found.emplace_back(name, Kind::kFile);
      if (!sent_.contains(Key(name)) && !BlobAt(entry->path())) bytes += entry->file_size(dangling);
    } else if (entry->is_directory(dangling)) {
      // A link that leads back up has no end, and is followed only as far as the job goes.
      const std::string real = RealPathOf(name);
      const bool leads_up = std::ranges::any_of(
          above, [&](const std::string& folder) { return PathBelow(real, folder).has_value(); });
      if (with_inner_folders && !leads_up) {
        MLIRD_RETURN_IF_ERROR(Walk(name, with_inner_folders, above, found, bytes));
      } else {
        found.emplace_back(name, Kind::kUnsentFolder);
      }
    }
    if (found.size() > kMaxSentFiles) return TooMany(name);
    if (bytes > kMaxMessageBytes) return PastLimit(name, FormatSize(kMaxMessageBytes));
  }
  above.pop_back();
  if (error) return absl::ErrnoToStatus(error.value(), absl::StrCat("cannot read '", path, "'"));
  return absl::OkStatus();
}

absl::Status Attacher::Add(const std::string& path, Kind kind) {
  const std::string key = Key(path);
  if (sent_.contains(key)) return absl::OkStatus();
  if (sent_.size() + unsent_.size() >= kMaxSentFiles) return TooMany(path);
  if (kind == Kind::kUnsentFolder) {
    if (unsent_.insert(key).second) job_.add_unsent_folders(path);
    return absl::OkStatus();
  }
  v1::File file;
  file.set_name(path);
  file.set_is_folder(kind == Kind::kFolder);
  const std::optional<v1::Blob> blob =
      kind == Kind::kFile && blobs_ < kMaxBlobs ? BlobAt(folder_ / path) : std::nullopt;
  if (blob) {
    *file.mutable_blob() = *blob;
    ++blobs_;
  } else if (kind == Kind::kFile) {
    MLIRD_ASSIGN_OR_RETURN(
        *file.mutable_contents(),
        ReadFile(folder_ / path, kMaxMessageBytes - std::min(bytes_, kMaxMessageBytes)));
  }
  bytes_ += file.contents().size();
  sent_.insert(key);
  *job_.add_files() = std::move(file);
  return absl::OkStatus();
}

}  // namespace mlird
