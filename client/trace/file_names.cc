#include "client/trace/file_names.h"

#include <algorithm>
#include <climits>
#include <map>
#include <ranges>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "zlib.h"

namespace mlird {
namespace {

// Of a name that is too long, which leaves room for what is put behind it.
constexpr size_t kKeptBytes = 200;

// `name` as stock has it, if a file system and a line of text can hold that in `max_bytes`.
// Otherwise its harmless part and a checksum.
std::string SafeName(const std::string& name, size_t max_bytes) {
  std::string safe = absl::StrReplaceAll(name, {{"/", "_"}, {"\\", "_"}});
  if (safe.size() <= max_bytes && std::ranges::none_of(safe, absl::ascii_iscntrl)) return safe;
  std::ranges::replace_if(safe, absl::ascii_iscntrl, '_');
  size_t size = std::min(safe.size(), kKeptBytes);
  while (size > 0 && (safe[size] & 0xC0) == 0x80) --size;  // Not within a character.
  return absl::StrFormat("%s~%08x", safe.substr(0, size),
                         crc32_z(0, reinterpret_cast<const Bytef*>(name.data()), name.size()));
}

std::string FolderName(const v1::TraceOp& op, size_t max_bytes) {
  return SafeName(absl::StrCat(absl::StrReplaceAll(op.name(), {{".", "_"}}), "_",
                               op.has_symbol() ? op.symbol() : "no-symbol-name"),
                  max_bytes);
}

std::string FolderOf(const v1::TraceStep& step, size_t max_last_bytes = NAME_MAX) {
  std::string path;
  for (const v1::TraceOp& op : step.ops()) {
    const bool is_last = &op == &*step.ops().rbegin();
    absl::StrAppend(&path, FolderName(op, is_last ? max_last_bytes : NAME_MAX), is_last ? "" : "/");
  }
  return path;
}

std::string FileName(const TraceFile& file) {
  const v1::TraceStep& step = *file.step;
  const std::string prefix = step.stock_counters().empty()
                                 ? absl::StrCat("step", step.number())
                                 : absl::StrJoin(step.stock_counters(), "_");
  // A pass that has no name in pipelines has none in stock's file names either.
  const std::string pass = step.pass_name() == step.pass_class() ? "" : step.pass_name();
  const absl::string_view ending = file.is_before ? ".before.mlir" : ".mlir";
  return absl::StrCat(SafeName(absl::StrCat(prefix, "_", pass), NAME_MAX - ending.size()), ending);
}

// Where two ops come to one file, stock overwrites it. So the later keeps that name, and the
// earlier op gets a folder of its own beside it.
void SeparateClashes(std::vector<TraceFile>& files) {
  std::set<std::string> folders;
  for (const TraceFile& file : files) {
    for (size_t end = 0; (end = file.path.find('/', end + 1)) != std::string::npos;) {
      folders.insert(file.path.substr(0, end));
    }
  }
  std::set<std::string> taken;
  std::vector<TraceFile*> losers;
  for (TraceFile& file : std::views::reverse(files)) {
    if (!taken.insert(file.path).second) losers.push_back(&file);
  }
  std::map<uint32_t, std::string> own_folders;
  std::map<std::string, int> last_numbers;
  for (TraceFile* file : std::views::reverse(losers)) {
    std::string& folder = own_folders[file->step->node()];
    const std::string stem = FolderOf(*file->step, kKeptBytes);
    const std::string name = "/" + FileName(*file);
    while (folder.empty() || !taken.insert(folder + name).second) {
      folder = absl::StrCat(stem, "~", ++last_numbers[stem]);
      if (!folders.insert(folder).second) folder.clear();
    }
    file->path = folder + name;
  }
}

}  // namespace

std::vector<TraceFile> NameTraceFiles(const v1::TraceTree& tree, bool with_before) {
  std::vector<TraceFile> files;
  for (const v1::TraceStep& step : tree.steps()) {
    const auto add = [&](bool is_before) {
      TraceFile& file = files.emplace_back(&step, is_before);
      file.path = absl::StrCat(FolderOf(step), "/", FileName(file));
    };
    if (step.state() == v1::STEP_STATE_INPUT) {
      const std::string part = step.number() == 0 ? "" : absl::StrCat("-", step.position(0) + 1);
      if (step.ir_after() != 0)
        files.push_back({&step, false, absl::StrCat("input", part, ".mlir")});
      continue;
    }
    if (step.ir_before() != 0 && (with_before || step.state() == v1::STEP_STATE_RUNNING)) add(true);
    if (step.ir_after() != 0) add(false);
  }
  SeparateClashes(files);
  return files;
}

}  // namespace mlird
