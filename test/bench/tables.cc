#include "test/bench/tables.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "lib/base/units.h"

namespace mlird::testing {
namespace {

constexpr Table kSpeed = {"Compiling", "work | `--only` | stock | mlird | times faster | the limit",
                          2};
constexpr Table kCost = {"What a job that succeeds pays", "for | `--only` | without | with | cost",
                         2};
constexpr Table kExplaining = {"Explaining", "work | `--only` | stock | mlird | ratio", 2};

struct Report {
  std::string group;
  std::vector<std::pair<const Table*, std::string>> tables;
  std::string notes;
};

Report& TheReport() {
  static auto& report = *new Report;
  return report;
}

std::string Head(const Table& table) {
  std::string head = absl::StrCat("## ", table.title, "\n\n| ", table.columns, " |\n|");
  const int64_t count = std::ranges::count(std::string_view(table.columns), '|') + 1;
  for (int i = 0; i < count; ++i) head += i < table.text_columns ? "---|" : "--:|";
  return head + "\n";
}

std::vector<std::string> BothTimes(const std::string& work, Times times,
                                   const std::string& verdict) {
  return {work, TheReport().group, FormatSeconds(times.peer), FormatSeconds(times.ours), verdict};
}

}  // namespace

void StartGroup(const std::string& name) { TheReport().group = "`" + name + "`"; }

void Skip(const std::string& why) {
  absl::StrAppend(&TheReport().notes, TheReport().group, " was skipped: ", why, ".\n");
}

void AddRow(const Table& table, const std::vector<std::string>& cells) {
  auto& tables = TheReport().tables;
  auto found = std::ranges::find(tables, &table, [](const auto& entry) { return entry.first; });
  if (found == tables.end()) found = tables.emplace(found, &table, Head(table));
  const std::string row = "| " + absl::StrJoin(cells, " | ") + " |\n";
  found->second += row;
  absl::FPrintF(stderr, "  %s", row);
}

void AddSpeedRow(const std::string& work, Times times, std::optional<double> limit) {
  std::vector<std::string> cells = BothTimes(work, times, FormatRatio(times.peer / times.ours));
  cells.push_back(limit ? FormatSeconds(*limit) : "");
  AddRow(kSpeed, cells);
}

void AddMeanSpeedRow(const std::string& work, const std::vector<Times>& times) {
  double log_sum = 0;
  for (const Times& one : times) log_sum += std::log(one.peer / one.ours);
  const double mean = std::exp(log_sum / static_cast<double>(times.size()));
  AddRow(kSpeed, {work + ", geometric mean", TheReport().group, "", "", FormatRatio(mean), ""});
}

void AddCostRow(const std::string& what, Times times) {
  AddRow(kCost,
         BothTimes(what, times, absl::StrFormat("%+.1f%%", 100 * (times.ours / times.peer - 1))));
}

void AddExplainingRow(const std::string& work, Times times) {
  AddRow(kExplaining, BothTimes(work, times, FormatRatio(times.peer / times.ours)));
}

void PrintTables() {
  for (const auto& [table, text] : TheReport().tables) absl::PrintF("%s\n", text);
  absl::PrintF("%s", TheReport().notes);
}

std::string FormatSeconds(double seconds) {
  return seconds < 1 ? FormatRatio(seconds * 1000) + " ms" : FormatRatio(seconds) + " s";
}

std::string FormatBytes(uint64_t bytes) {
  return FormatRatio(static_cast<double>(bytes) / kMiB) + " MiB";
}

std::string FormatRatio(double ratio) {
  int decimals = 0;
  for (const int below : {100, 10}) decimals += ratio < below ? 1 : 0;
  return absl::StrFormat("%.*f", decimals, ratio);
}

std::string FormatCount(int count) {
  return count < 1000 ? absl::StrCat(count)
                      : absl::StrFormat("%s,%03d", FormatCount(count / 1000), count % 1000);
}

}  // namespace mlird::testing
