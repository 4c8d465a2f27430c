#include "client/batch/file_list.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "client/flags/emit_flags.h"
#include "lib/base/status_macros.h"

namespace mlird {
namespace {

namespace fs = std::filesystem;

struct ListedFile {
  std::string input;
  std::string output;
};

class FileList : public EntrySource {
 public:
  explicit FileList(std::vector<ListedFile> files) : files_(std::move(files)) {}

  std::optional<BatchEntry> Next() override {
    if (next_ == files_.size()) return std::nullopt;
    const ListedFile& file = files_[next_++];
    return BatchEntry{.name = file.input, .input = file.input, .output = file.output};
  }

  std::optional<uint64_t> Count() override { return files_.size(); }

 private:
  const std::vector<ListedFile> files_;
  size_t next_ = 0;
};

bool HasMlirExtension(const fs::path& path) {
  return path.extension() == ".mlir" || path.extension() == ".mlirbc";
}

bool IsFolder(const fs::path& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

// Absolute, and without a slash at its end.
fs::path Absolute(const fs::path& path) {
  std::error_code error;
  return (fs::absolute(path, error) / "").lexically_normal().parent_path();
}

// What an earlier run left in `output_folder` is not input.
absl::Status AddFolder(const fs::path& here, const std::string& folder,
                       const std::string& output_folder, std::vector<ListedFile>& files) {
  std::set<std::string> found;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(here / folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    if (!entry->is_directory(ignored)) {
      if (HasMlirExtension(entry->path()))
        found.insert(folder / entry->path().lexically_relative(here / folder));
    } else if (!output_folder.empty() &&
               fs::equivalent(entry->path(), here / output_folder, ignored)) {
      entry.disable_recursion_pending();
    }
  }
  if (error || found.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot take jobs from '", folder,
                     "': ", error ? error.message() : "it holds no .mlir or .mlirbc file"));
  }
  for (const std::string& path : found) files.push_back({.input = path});
  return absl::OkStatus();
}

fs::path CommonFolder(const fs::path& here, const std::vector<std::string>& paths) {
  fs::path common = Absolute(here / paths.front());
  for (const std::string& name : paths) {
    const fs::path path = Absolute(here / name);
    const fs::path folder = IsFolder(here / name) ? path : path.parent_path();
    while (std::ranges::mismatch(common, folder).in1 != common.end()) common = common.parent_path();
  }
  return common;
}

absl::Status NameOutputs(const fs::path& here, const fs::path& from, const fs::path& to,
                         v1::Emit emit, std::vector<ListedFile>& files) {
  std::map<std::string, std::string> input_of;
  for (ListedFile& file : files) {
    const fs::path input = Absolute(here / file.input);
    file.output = to / input.lexically_relative(from).replace_extension(ExtensionOf(emit));
    std::error_code ignored;
    if (fs::equivalent(here / file.input, here / file.output, ignored)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the result of '", file.input, "' would replace it; give another --output-dir"));
    }
    const std::string& first = input_of.try_emplace(file.output, file.input).first->second;
    if (Absolute(here / first) != input) {
      return absl::InvalidArgumentError(absl::StrCat("'", first, "' and '", file.input,
                                                     "' would both be written to '", file.output,
                                                     "'; name their outputs in a manifest"));
    }
  }
  return absl::OkStatus();
}

}  // namespace

bool LooksLikeMlir(const std::string& path) { return HasMlirExtension(path) || IsFolder(path); }

absl::StatusOr<std::unique_ptr<EntrySource>> ListFiles(const std::string& here,
                                                       const std::vector<std::string>& paths,
                                                       const std::string& output_folder,
                                                       v1::Emit emit) {
  std::vector<ListedFile> files;
  for (const std::string& path : paths) {
    if (path == "-" || path.empty()) {
      return absl::InvalidArgumentError(absl::StrCat("'", path, "' is not the name of a file"));
    }
    if (IsFolder(fs::path(here) / path)) {
      MLIRD_RETURN_IF_ERROR(AddFolder(here, path, output_folder, files));
    } else {
      files.push_back({.input = path});
    }
  }
  if (!output_folder.empty()) {
    MLIRD_RETURN_IF_ERROR(NameOutputs(here, CommonFolder(here, paths), output_folder, emit, files));
  }
  return std::make_unique<FileList>(std::move(files));
}

}  // namespace mlird
