// Reducing each buried crash, beside 100 runs of the stock tool that only parse and print its file.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "nlohmann/json.hpp"
#include "test/bench/bench.h"

namespace mlird::testing {
namespace {

// Of the 100, in each round.
constexpr int kTimedRuns = 20;

void Reducing(const Bench& bench) {
  const std::string folder = bench.shared + "/failures/";
  if (!Exists(folder + "buried.jsonl")) return Skip("it needs the folder with failures/");
  const std::string list = Contents(folder + "buried.jsonl");
  for (const absl::string_view line : absl::StrSplit(list, '\n', absl::SkipEmpty())) {
    const nlohmann::json entry = nlohmann::json::parse(line);
    const std::string file = folder + entry["file"].get<std::string>();
    const RunSpec reduce =
        bench.server.Spec({"mlird", "reduce", file, "-p", entry["pipeline"], "--json"});
    Finished reduced;
    Times times = TimeInTurns(
        3, 1,
        [&] {
          for (int i = 0; i < kTimedRuns; ++i) MustRun({.argv = {StockProgram("mlir-opt"), file}});
        },
        [&] { reduced = MustRun(reduce); });
    times.peer *= 100.0 / kTimedRuns;
    const nlohmann::json reduction = nlohmann::json::parse(reduced.output)["reduction"];
    AddExplainingRow(
        absl::StrCat("Reducing ",
                     FormatCount(std::stoi(reduction["original"]["ops"].get<std::string>())),
                     " ops to ", reduction["reduced"]["ops"].get<std::string>(),
                     ", against 100 stock runs that parse and print"),
        times);
  }
}

const BenchRegistration kRegistration(51, "reduce", Reducing);

}  // namespace
}  // namespace mlird::testing
