// Reducing each buried crash, beside 100 runs of the stock tool that only parse and print its file.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "nlohmann/json.hpp"
#include "test/bench/bench.h"

namespace mlird::testing {
namespace {

void Reducing(const Bench& bench) {
  const std::string folder = bench.shared + "/failures/";
  if (!Exists(folder + "buried.jsonl")) return;
  const std::string list = Contents(folder + "buried.jsonl");
  for (const absl::string_view line : absl::StrSplit(list, '\n', absl::SkipEmpty())) {
    const nlohmann::json entry = nlohmann::json::parse(line);
    const std::string file = folder + entry["file"].get<std::string>();
    const RunSpec reduce =
        bench.server.Spec({"mlird", "reduce", file, "-p", entry["pipeline"], "--json"});
    Finished reduced;
    const Times times = TimeInTurns(
        3, 1,
        [&] {
          for (int i = 0; i < 100; ++i) MustRun({.argv = {StockProgram("mlir-opt"), file}});
        },
        [&] { reduced = MustRun(reduce); });
    const nlohmann::json reduction = nlohmann::json::parse(reduced.output)["reduction"];
    PrintRow(absl::StrCat("reduce ", entry["id"].get<std::string>(), " from ",
                          reduction["original"]["ops"].get<std::string>(), " ops to ",
                          reduction["reduced"]["ops"].get<std::string>(),
                          ", against 100 stock parse-and-print runs"),
             times);
  }
  // Or the server would reduce them in the pauses of later benchmarks.
  MustRun(bench.server.Spec({"mlird", "crashes", "rm", "--all"}));
}

const BenchRegistration kRegistration(40, "reduce", Reducing);

}  // namespace
}  // namespace mlird::testing
