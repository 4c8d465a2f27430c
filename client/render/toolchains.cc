#include "client/render/toolchains.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "lib/base/text.h"
#include "lib/job/capabilities.h"

namespace mlird {
namespace {

using Row = std::vector<std::string>;

constexpr std::pair<v1::Capability, const char*> kColumns[] = {
    {v1::CAPABILITY_DIAGNOSTICS, "messages"}, {v1::CAPABILITY_PASS_REPRODUCERS, "crashes"},
    {v1::CAPABILITY_TRACE, "trace"},          {v1::CAPABILITY_REDUCE, "reduce"},
    {v1::CAPABILITY_CHECK, "check"},          {v1::CAPABILITY_WHY, "why"},
    {v1::CAPABILITY_BLAME, "blame"},          {v1::CAPABILITY_EMIT, "emit"}};

Row RowOf(const v1::ToolchainStatus& status) {
  const v1::Toolchain& toolchain = status.toolchain();
  Row row = {OneLine(toolchain.name()),
             status.mlir_version().empty() ? "?" : OneLine(status.mlir_version())};
  for (const auto& [capability, heading] : kColumns) {
    const char* cell = std::ranges::count(status.through_flags(), capability) > 0 ? "flags" : "yes";
    if (std::ranges::count(status.lacks(), capability) > 0) cell = "no";
    row.emplace_back(status.error().empty() ? cell : "-");
  }
  row.push_back(toolchain.program().empty() ? "mlird's own mlir-opt"
                                            : OneLine(toolchain.program()));
  return row;
}

std::string Table(const std::vector<Row>& rows, const Painter& paint) {
  std::vector<int> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max<int>(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i + 1 < row.size(); ++i) {
      absl::StrAppendFormat(&line, "%-*s  ", widths[i], row[i]);
    }
    line += row.back();
    absl::StrAppend(&text, text.empty() ? paint(Color::kBold, line) : line, "\n");
  }
  return text;
}

// Empty if the table says it all.
std::string Notes(const v1::ToolchainStatus& status, bool is_alone, const Painter& paint) {
  const v1::Toolchain& toolchain = status.toolchain();
  std::string text;
  const auto add = [&](absl::string_view label, absl::string_view value) {
    for (const absl::string_view line : absl::StrSplit(value, '\n', absl::SkipEmpty())) {
      absl::StrAppend(&text, "  ", paint(Color::kDim, absl::StrFormat("%-16s", label)),
                      OneLine(line), "\n");
      label = "";
    }
  };
  for (const std::string& path : toolchain.dialect_plugins()) add("dialect plugin", path);
  for (const std::string& path : toolchain.pass_plugins()) add("pass plugin", path);
  add("library path", toolchain.library_path());
  add("error", status.error());
  add("cannot", absl::StrJoin(status.lacks(), "; ", [](std::string* out, int capability) {
        *out += CapabilityText(static_cast<v1::Capability>(capability));
      }));
  add("because", status.lack_reason());
  if (is_alone && status.error().empty() && status.lacks().empty()) add("can", "do everything");
  if (text.empty()) return "";
  return absl::StrCat("\n", paint(Color::kBold, OneLine(toolchain.name())), "\n", text);
}

}  // namespace

std::string RenderToolchains(const std::vector<v1::ToolchainStatus>& toolchains,
                             const Painter& paint) {
  std::vector<Row> rows = {{"toolchain", "MLIR"}};
  for (const auto& [capability, heading] : kColumns) rows.front().emplace_back(heading);
  rows.front().emplace_back("program");
  std::string notes;
  bool has_flags = false;
  for (const v1::ToolchainStatus& status : toolchains) {
    rows.push_back(RowOf(status));
    notes += Notes(status, toolchains.size() == 1, paint);
    has_flags |= !status.through_flags().empty();
  }
  return absl::StrCat(
      Table(rows, paint),
      has_flags ? "\nflags: it works, by running the program with its own flags, which is slower\n"
                : "",
      notes);
}

}  // namespace mlird
