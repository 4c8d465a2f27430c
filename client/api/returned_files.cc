// The server and the job are not trusted with the caller's disk.

#include <algorithm>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/base/files.h"
#include "lib/base/status_macros.h"
#include "lib/job/command.h"
#include "lib/job/named_paths.h"
#include "mlird/jobs.h"

namespace mlird {
namespace {

namespace fs = std::filesystem;

fs::path Normal(const std::string& path) {
  std::error_code error;
  return (fs::absolute(path, error) / "").lexically_normal().parent_path();
}

// Where to write `file` if it is `output`, or in that folder. It is spelled from the user's own
// words, and does not lead through a link that the user did not name.
std::optional<fs::path> PlaceIn(const NamedPath& output, const v1::File& file,
                                const fs::path& folder) {
  fs::path place = folder / output.path;
  const fs::path inner = Normal(folder / file.name()).lexically_relative(Normal(place));
  if (inner == "." && (output.MayBeFolder() || !file.is_folder())) return place;
  if (!output.MayBeFolder() || inner.empty() || *inner.begin() == "..") return std::nullopt;
  for (const fs::path& part : inner) {
    std::error_code error;
    place /= part;
    if (fs::is_symlink(place, error)) return std::nullopt;
  }
  return place;
}

absl::Status Write(const v1::File& file, const fs::path& place, bool make_folders) {
  const fs::path folder = file.is_folder() ? place : place.parent_path();
  std::error_code error;
  if (make_folders && !folder.empty()) fs::create_directories(folder, error);
  if (error) {
    return absl::ErrnoToStatus(error.value(),
                               absl::StrCat("cannot create '", folder.string(), "'"));
  }
  return file.is_folder() ? absl::OkStatus() : WriteFileAtomically(place, file.contents());
}

}  // namespace

absl::StatusOr<std::vector<std::string>> WriteReturnedFiles(const v1::Job& job,
                                                            const v1::JobResult& result,
                                                            const std::string& folder) {
  std::vector<std::string> unnamed;
  if (result.files().empty()) return unnamed;
  std::vector<NamedPath> outputs = FindNamedPaths(CommandLineOf(job));
  std::erase_if(outputs,
                [](const NamedPath& named) { return !named.MayBeWritten() || named.path == "-"; });

  for (const v1::File& file : result.files()) {
    const auto output = std::ranges::find_if(outputs, [&](const NamedPath& named) {
      return !file.name().empty() && !absl::StrContains(file.name(), '\0') &&
             PlaceIn(named, file, folder);
    });
    if (output != outputs.end()) {
      MLIRD_RETURN_IF_ERROR(Write(file, *PlaceIn(*output, file, folder), output->MayBeFolder()));
    } else if (!file.is_folder()) {
      unnamed.push_back(file.name());
    }
  }
  return unnamed;
}

}  // namespace mlird
