// The server and the job are not trusted with the caller's disk.

#include <unistd.h>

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

// A place that the user has named, and that the job may write to.
struct Output {
  // As the job spells it.
  std::string key;
  fs::path place;
  bool may_be_folder;
};

std::vector<Output> FindOutputs(const v1::Job& job, const fs::path& folder) {
  std::vector<Output> outputs;
  for (const NamedPath& named : FindNamedPaths(CommandLineOf(job))) {
    std::error_code error;
    const fs::path place = folder / named.path;
    const fs::file_status status = fs::status(place, error);
    // A word by itself is the input, or else the value of a flag that is not known here.
    if (!named.MayBeWritten() || named.path.empty() || named.path == "-" ||
        (named.option.empty() && exists(status))) {
      continue;
    }
    // A value may be the name of a folder by chance. Only the user's words can open one to a job.
    const bool may_be_folder =
        named.MayBeRead()
            ? !exists(status) || HasPart(named.option, {"dump", "dumps", "out", "output"})
            : named.option == "mlir-print-ir-tree-dir";
    outputs.push_back({PathInJob(job.working_directory(), named.path), place, may_be_folder});
  }
  return outputs;
}

// Where `file` goes, if it is `output` or in that folder. It is spelled from the user's own words,
// and does not lead through a link that the user did not name.
std::optional<fs::path> PlaceIn(const Output& output, const std::string& key, bool is_folder) {
  const std::optional<std::string> inner = PathBelow(output.key, key);
  if (!inner || (!output.may_be_folder && (is_folder || !inner->empty()))) return std::nullopt;
  fs::path place = output.place;
  for (const fs::path& part : fs::path(*inner)) {
    std::error_code error;
    place /= part;
    if (fs::is_symlink(place, error)) return std::nullopt;
  }
  return place;
}

absl::Status Write(const v1::File& file, const fs::path& place, bool make_folders) {
  const fs::path folder = file.is_folder() ? place : place.parent_path();
  std::error_code error;
  if ((make_folders || file.is_folder()) && !folder.empty()) fs::create_directories(folder, error);
  if (error) {
    return absl::ErrnoToStatus(error.value(),
                               absl::StrCat("cannot create '", folder.string(), "'"));
  }
  return file.is_folder() ? absl::OkStatus() : WriteFileAtomically(place, file.contents());
}

// As LLVM does, it leaves such as a device or a pipe.
absl::Status Remove(const fs::path& place) {
  std::error_code error;
  const bool is_descriptor = place.native().starts_with("/proc/") ||
                             place.parent_path() == "/dev" || place.parent_path() == "/dev/fd";
  if (is_descriptor || !is_regular_file(place, error) || unlink(place.c_str()) == 0)
    return absl::OkStatus();
  return absl::ErrnoToStatus(errno, absl::StrCat("cannot remove '", place.string(), "'"));
}

}  // namespace

absl::StatusOr<std::vector<std::string>> WriteReturnedFiles(const v1::Job& job,
                                                            const v1::JobResult& result,
                                                            const std::string& folder) {
  std::vector<std::string> unnamed;
  if (result.files().empty() && result.removed_files().empty()) return unnamed;
  const std::vector<Output> outputs = FindOutputs(job, folder);
  // The place for a name, and whether that is inside a named folder.
  const auto find = [&](const std::string& name,
                        bool is_folder) -> std::optional<std::pair<fs::path, bool>> {
    if (name.empty() || absl::StrContains(name, '\0')) return std::nullopt;
    const std::string key = PathInJob(job.working_directory(), name);
    for (const Output& output : outputs) {
      if (auto place = PlaceIn(output, key, is_folder)) return {{*place, key != output.key}};
    }
    return std::nullopt;
  };

  for (const std::string& name : result.removed_files()) {
    if (const auto found = find(name, false)) MLIRD_RETURN_IF_ERROR(Remove(found->first));
  }
  for (const v1::File& file : result.files()) {
    if (const auto found = find(file.name(), file.is_folder())) {
      MLIRD_RETURN_IF_ERROR(Write(file, found->first, found->second));
    } else if (!file.is_folder()) {
      unnamed.push_back(file.name());
    }
  }
  return unnamed;
}

}  // namespace mlird
