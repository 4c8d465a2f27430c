// The benchmarks' results, as Markdown tables. Not thread-safe.

#ifndef MLIRD_TEST_BENCH_TABLES_H_
#define MLIRD_TEST_BENCH_TABLES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace mlird::testing {

struct Table {
  const char* title;
  // With " | " between them.
  const char* columns;
  // How many of them, from the left, hold words and not numbers.
  int text_columns = 1;
};

// Seconds.
struct Times {
  double peer;
  double ours;
};

// The rows from now on come from this group.
void StartGroup(const std::string& name);
// Notes that the group has no rows, and why.
void Skip(const std::string& why);

// A row also goes to standard error at once, as a sign of progress.
void AddRow(const Table& table, const std::vector<std::string>& cells);

// For the tables that several groups share.
void AddSpeedRow(const std::string& work, Times times, std::optional<double> limit = std::nullopt);
void AddMeanSpeedRow(const std::string& work, const std::vector<Times>& times);
void AddCostRow(const std::string& what, Times times);
void AddExplainingRow(const std::string& work, Times times);

// In the order of their first rows.
void PrintTables();

// Such as "72.8 ms", "48.4 MiB", "1.40" and "1,000".
std::string FormatSeconds(double seconds);
std::string FormatBytes(uint64_t bytes);
std::string FormatRatio(double ratio);
std::string FormatCount(int count);

}  // namespace mlird::testing

#endif  // MLIRD_TEST_BENCH_TABLES_H_
