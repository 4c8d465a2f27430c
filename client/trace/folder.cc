#include "client/trace/folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <ranges>
#include <set>

#include "absl/strings/str_cat.h"
#include "client/trace/file_names.h"
#include "lib/base/files.h"
#include "lib/base/status_macros.h"
#include "nlohmann/json.hpp"

namespace mlird {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr char kIndexName[] = "index.json";
constexpr char kIndexFormat[] = "mlird-trace";
constexpr int kIndexVersion = 1;

absl::Status FileError(absl::string_view action, const fs::path& path,
                       const std::error_code& error) {
  return absl::InvalidArgumentError(
      absl::StrCat("cannot ", action, " '", path.string(), "': ", error.message()));
}

// The index's own name, its files and the folders above those. Empty if it is not a trace's.
absl::StatusOr<std::set<fs::path>> ListedPaths(const fs::path& folder) {
  std::set<fs::path> paths;
  std::error_code error;
  if (!fs::is_regular_file(folder / kIndexName, error)) return paths;
  Json index =
      Json::parse(ReadFile(folder / kIndexName).value_or(""), nullptr, /*allow_exceptions=*/false);
  if (!index.is_object() || index["format"] != kIndexFormat) return paths;
  if (index["version"] != kIndexVersion) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", folder.string(),
                     "' holds a trace from a newer mlird; remove it, or name another folder"));
  }
  paths.insert(kIndexName);
  for (Json& step : index["steps"]) {
    for (const char* key : {"file", "before_file"}) {
      if (!step.is_object() || !step[key].is_string()) continue;
      fs::path path = step[key].get<std::string>();
      while (paths.insert(path).second) path = path.parent_path();
    }
  }
  return paths;
}

// What an earlier trace left, each folder before its contents. The index only vouches for what is
// found in the folder, so it cannot name anything outside.
absl::StatusOr<std::vector<fs::path>> EarlierTrace(const TraceFolder& folder) {
  std::vector<fs::path> found;
  std::error_code error;
  if (!fs::exists(folder.path, error) && !error) return found;
  MLIRD_ASSIGN_OR_RETURN(const std::set<fs::path> listed, ListedPaths(folder.path));
  for (fs::recursive_directory_iterator at(folder.path, error), end; !error && at != end;
       at.increment(error)) {
    const fs::path name = at->path().lexically_relative(folder.path);
    std::error_code ignored;
    const auto is_it = [&](const std::string& path) { return fs::equivalent(path, *at, ignored); };
    if (listed.contains(name) && !at->is_symlink(ignored)) {
      found.push_back(at->path());
    } else if (std::ranges::none_of(folder.other_outputs, is_it)) {
      return absl::InvalidArgumentError(
          absl::StrCat("'", folder.path, "' holds '", name.string(),
                       "', which is not from an earlier trace; give --dir a new or empty folder"));
    }
  }
  if (error) return FileError("use the folder", folder.path, error);
  return found;
}

// Without times, so that two traces of one job are the same files.
std::string Index(const v1::TraceTree& tree, const std::vector<TraceFile>& files) {
  Json index = {{"format", kIndexFormat},
                {"version", kIndexVersion},
                {"outcome", v1::Outcome_Name(tree.result().outcome())}};
  if (tree.has_failing_step()) index["failing_step"] = tree.failing_step();
  if (tree.result().has_crash()) index["crash"] = tree.result().crash().message();
  Json& steps = index["steps"] = Json::array();
  auto file = files.begin();
  for (const v1::TraceStep& step : tree.steps()) {
    Json entry = {{"number", step.number()}, {"state", v1::StepState_Name(step.state())}};
    for (const v1::TraceOp& op : step.ops())
      entry["ops"].push_back(op.has_symbol() ? op.name() + " @" + op.symbol() : op.name());
    if (step.state() != v1::STEP_STATE_INPUT) {
      entry["pass_name"] = step.pass_name();
      entry["options"] = step.options();
      entry["changed"] = step.changed();
    }
    if (step.has_started_by()) entry["started_by"] = step.started_by();
    for (; file != files.end() && file->step == &step; ++file) {
      entry[file->is_before ? "before_file" : "file"] = file->path;
    }
    steps.push_back(std::move(entry));
  }
  return index.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string Header(const TraceFile& file) {
  const v1::TraceStep& step = *file.step;
  const bool has_failed = !file.is_before && step.state() == v1::STEP_STATE_FAILED;
  return absl::StrCat("// -----// IR Dump ", file.is_before ? "Before " : "After ",
                      step.pass_class(), has_failed ? " Failed (" : " (",
                      step.pass_name() == step.pass_class() ? "" : step.pass_name(),
                      ") //----- //\n");
}

absl::Status WriteDump(const fs::path& path, const TraceFile& file, const std::string& text) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error) return FileError("create", path.parent_path(), error);
  const Descriptor out(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  const bool is_input = file.step->state() == v1::STEP_STATE_INPUT;
  if (out.valid() && (is_input || WriteAll(out.get(), Header(file)).ok()) &&
      WriteAll(out.get(), text).ok() && (is_input || WriteAll(out.get(), "\n\n").ok())) {
    return absl::OkStatus();
  }
  return FileError("write", path, {errno, std::generic_category()});
}

}  // namespace

absl::Status CheckTraceFolder(const TraceFolder& folder) { return EarlierTrace(folder).status(); }

absl::Status WriteTraceFolder(const TraceFolder& folder, const v1::TraceTree& tree,
                              const IrStore& store) {
  // The index goes last and comes first, so a command that is cut short leaves a folder that the
  // next one knows for a trace.
  MLIRD_ASSIGN_OR_RETURN(const std::vector<fs::path> earlier, EarlierTrace(folder));
  const fs::path root = folder.path;
  std::error_code error;
  for (const fs::path& path : std::views::reverse(earlier)) {
    if (path != root / kIndexName) fs::remove(path, error);
    if (error && error != std::errc::directory_not_empty) return FileError("remove", path, error);
  }
  fs::create_directories(root, error);
  if (error) return FileError("create", root, error);

  const std::vector<TraceFile> files = NameTraceFiles(tree, folder.with_before);
  MLIRD_RETURN_IF_ERROR(WriteFileAtomically(root / kIndexName, Index(tree, files)));
  uint64_t held = 0;
  std::string text;
  for (const TraceFile& file : files) {
    const uint64_t id = file.is_before ? file.step->ir_before() : file.step->ir_after();
    if (std::exchange(held, id) != id) {
      MLIRD_ASSIGN_OR_RETURN(text, store.Text(id));
    }
    MLIRD_RETURN_IF_ERROR(WriteDump(root / file.path, file, text));
  }
  return absl::OkStatus();
}

}  // namespace mlird
