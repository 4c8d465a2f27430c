#include "lib/job/named_paths.h"

#include <algorithm>
#include <climits>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace mlird {
namespace {

struct StockOption {
  absl::string_view name;
  bool reads = false;
  bool writes = false;
};

// What a client has to know without asking a server, which may be neither near nor trusted. A
// plugin is loaded from the server's disk or not at all, so it does not travel with a job.
constexpr StockOption kStockFlags[] = {
    {"p"},
    {"pass-pipeline"},
    {"load-pass-plugin"},
    {"load-dialect-plugin"},
    {.name = "irdl-file", .reads = true},
    {.name = "shared-libs", .reads = true},
    {.name = "o", .writes = true},
    {.name = "object-filename", .writes = true},
    {.name = "log-actions-to", .writes = true},
    {.name = "profile-actions-to", .writes = true},
    {.name = "remarks-output-file", .writes = true},
    {.name = "mlir-print-ir-tree-dir", .writes = true},
    {.name = "mlir-generate-reproducer", .writes = true},
    {.name = "mlir-pass-pipeline-crash-reproducer", .writes = true},
};
constexpr StockOption kStockPassOptions[] = {
    {.name = "transform-library-paths", .reads = true},
    {.name = "toolkit", .reads = true},
    {.name = "l", .reads = true},
};

StockOption Describe(absl::string_view name) {
  for (const std::span<const StockOption> table :
       {std::span<const StockOption>(kStockFlags), {kStockPassOptions}}) {
    const auto found = std::ranges::find(table, name, &StockOption::name);
    if (found != table.end()) return *found;
  }
  return {.reads = true, .writes = true};
}

// Adds the items of a pass option's value, which starts `text`: a, "a b", {a b} or a list of those.
void AddItems(absl::string_view option, absl::string_view text, std::vector<NamedPath>& found) {
  const auto add = [&](absl::string_view path) {
    if (!path.empty()) found.push_back({std::string(path), std::string(option)});
  };
  do {
    text = absl::StripLeadingAsciiWhitespace(text);
    while (absl::ConsumePrefix(&text, "{")) add(text.substr(0, text.find('}')));
    size_t end = 0;
    if (absl::StartsWith(text, "\"") || absl::StartsWith(text, "'")) {
      end = std::min(text.find(text[0], 1), text.size() - 1) + 1;
      add(text.substr(1, end - 2));
    } else {
      end = std::min(text.find_first_of(" \t\r\n,{}"), text.size());
      add(text.substr(0, end));
    }
    text.remove_prefix(end);
    absl::ConsumePrefix(&text, "}");
  } while (absl::ConsumePrefix(&text, ","));
}

// Adds the values of each OPTION=VALUE in `text`, however deeply nested.
void AddOptionValues(absl::string_view text, std::vector<NamedPath>& found) {
  for (size_t equals = text.find('='); equals != absl::string_view::npos;
       equals = text.find('=', equals + 1)) {
    const absl::string_view before = absl::StripTrailingAsciiWhitespace(text.substr(0, equals));
    const absl::string_view option = before.substr(before.find_last_of(" \t\r\n={(,\"'") + 1);
    // Bounded, so that the time stays linear in the text.
    AddItems(option, text.substr(equals + 1, 16 * PATH_MAX), found);
  }
}

}  // namespace

bool NamedPath::MayBeRead() const { return Describe(option).reads; }

bool NamedPath::MayBeWritten() const { return Describe(option).writes; }

bool HasPart(absl::string_view option, std::initializer_list<absl::string_view> parts) {
  const std::vector<absl::string_view> own = absl::StrSplit(option, absl::ByAnyChar("-_"));
  return std::ranges::find_first_of(own, parts) != own.end();
}

bool IsKnownToTakeValue(absl::string_view flag) {
  return std::ranges::count(kStockFlags, flag, &StockOption::name) > 0;
}

std::vector<NamedPath> FindNamedPaths(const CommandLine& line) {
  std::vector<NamedPath> found;
  for (const std::string& word : line.positionals) {
    found.push_back({word, ""});
    AddOptionValues(word, found);  // It may be the value of a flag that is not known here.
  }
  for (const std::string& flag : line.flags) {
    if (FlagValue(flag).empty()) continue;
    if (FlagName(flag) == "shared-libs") {
      for (const absl::string_view path : absl::StrSplit(FlagValue(flag), ',', absl::SkipEmpty())) {
        found.push_back({std::string(path), "shared-libs"});
      }
      continue;
    }
    found.push_back({std::string(FlagValue(flag)), std::string(FlagName(flag))});
    const StockOption option = Describe(FlagName(flag));
    if (option.reads == option.writes) AddOptionValues(FlagValue(flag), found);
  }
  // The one output whose name mlir-opt makes up.
  const std::string format = line.Value("remark-format").value_or("");
  if ((format == "yaml" || format == "bitstream") &&
      line.Value("remarks-output-file").value_or("").empty()) {
    found.push_back({"mlir-remarks." + format, "remarks-output-file"});
  }
  return found;
}

absl::string_view BaseName(absl::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string PathInJob(absl::string_view working_directory, absl::string_view path) {
  const absl::string_view start = working_directory.empty() ? "/job" : working_directory;
  std::string spelled;
  for (const absl::string_view text : {absl::StartsWith(path, "/") ? "" : start, path}) {
    for (const absl::string_view part : absl::StrSplit(text, '/', absl::SkipEmpty())) {
      if (part != ".") absl::StrAppend(&spelled, "/", part);
    }
  }
  return spelled.empty() ? "/" : spelled;
}

absl::string_view FolderAbove(absl::string_view path) {
  if (path == "/" || BaseName(path) == "..") return "";
  return path.substr(0, std::max<size_t>(path.rfind('/'), 1));
}

std::optional<std::string> PathBelow(absl::string_view folder, absl::string_view path) {
  for (absl::string_view above = path; !above.empty(); above = FolderAbove(above)) {
    if (above == folder) return std::string(absl::StripPrefix(path.substr(folder.size()), "/"));
  }
  return std::nullopt;
}

}  // namespace mlird
