#include "server/scheduler/toolchain_file.h"

#include <filesystem>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "google/protobuf/util/json_util.h"
#include "lib/base/encoding.h"
#include "lib/base/files.h"
#include "lib/base/status_macros.h"
#include "lib/base/units.h"
#include "server/scheduler/toolchains.h"

namespace mlird {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kVersion = 1;

void MakeAbsolute(const fs::path& folder, v1::Toolchain& toolchain) {
  if (!toolchain.program().empty()) toolchain.set_program(folder / toolchain.program());
  for (std::string& path : *toolchain.mutable_pass_plugins()) path = folder / path;
  for (std::string& path : *toolchain.mutable_dialect_plugins()) path = folder / path;
  std::vector<std::string> folders =
      absl::StrSplit(toolchain.library_path(), ':', absl::SkipEmpty());
  for (std::string& path : folders) path = folder / path;
  toolchain.set_library_path(absl::StrJoin(folders, ":"));
}

}  // namespace

absl::StatusOr<std::vector<v1::Toolchain>> ReadToolchainFile(const std::string& path) {
  const auto wrong = [&](absl::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat("mend or remove '", path, "': ", why));
  };
  MLIRD_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, 16 * kMiB));
  if (IsUtf16(text)) return wrong("it is UTF-16; save it as UTF-8");
  v1::ToolchainFile file;
  const auto parsed =
      google::protobuf::util::JsonStringToMessage(std::string(WithoutByteOrderMark(text)), &file);
  if (!parsed.ok()) return wrong(std::string(parsed.message()));
  if (file.version() > kVersion) return wrong("it is of a later release of mlird");

  std::error_code error;
  std::set<std::string> names;
  for (v1::Toolchain& toolchain : *file.mutable_toolchains()) {
    MakeAbsolute(fs::absolute(path, error).parent_path(), toolchain);
    if (const absl::Status valid = ValidateToolchain(toolchain); !valid.ok()) {
      return wrong(valid.message());
    }
    if (!names.insert(toolchain.name()).second) {
      return wrong(absl::StrCat("two toolchains are named '", toolchain.name(), "'"));
    }
  }
  return std::vector(file.toolchains().begin(), file.toolchains().end());
}

absl::Status WriteToolchainFile(const std::string& path,
                                const std::vector<v1::Toolchain>& toolchains) {
  v1::ToolchainFile file;
  file.set_version(kVersion);
  file.mutable_toolchains()->Add(toolchains.begin(), toolchains.end());
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.preserve_proto_field_names = true;
  std::string text;
  const auto printed = google::protobuf::util::MessageToJsonString(file, &text, options);
  if (!printed.ok()) return absl::InternalError(std::string(printed.message()));
  return WriteFileAtomically(path, text);
}

}  // namespace mlird
