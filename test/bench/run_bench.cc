// Upstream's programs, each with its own pipeline.

#include "lib/base/text.h"
#include "test/bench/bench.h"
#include "test/support/shared_lists.h"

namespace mlird::testing {
namespace {

void Programs(const Bench& bench) {
  if (bench.shared.empty()) return Skip("it needs the folder with programs/");
  const TestServer server(ServerOptions({"--allow-run"}));
  std::vector<Times> runs;
  std::vector<Times> drop_ins;
  for (const nlohmann::json& program : ReadList("programs/programs.jsonl", bench.shared)) {
    const std::string input =
        Contents(bench.shared + "/programs/upstream/" + program["id"].get<std::string>());
    const auto piped = [&](const std::string& tools) {
      std::string command;
      for (const std::vector<std::string> flags : program["reference"]) {
        absl::StrAppend(&command, ShellQuote(tools + "-opt"), " ", ShellJoin(flags), " | ");
      }
      std::vector<std::string> words = program["runner_flags"];
      words.insert(words.begin(), {tools + "-runner", "-e", program["entry"], RunnerLibrariesFlag(),
                                   "--entry-point-result=" + program["result"].get<std::string>()});
      RunSpec spec = server.Spec({"mlird"}, input);
      spec.argv = {"sh", "-c", command + ShellJoin(words)};
      return Timed([spec] { MustRun(spec); });
    };
    const RunSpec run = server.Spec(
        {"mlird", "run", "-", "-p", PipelineOf(program), "-e", program["entry"]}, input);
    const std::vector<double> medians = MediansInTurns(
        5, 1,
        {piped(StockProgram("mlir")), Timed([&] { MustRun(run); }), piped(BuiltProgram("mlird"))});
    runs.push_back({medians[0], medians[1]});
    drop_ins.push_back({medians[0], medians[2]});
  }
  const auto middle = [](std::vector<Times>& all) {
    std::ranges::sort(all, {}, [](const Times& times) { return times.peer / times.ours; });
    return all[all.size() / 2];
  };
  AddSpeedRow(absl::StrCat("`mlird run` against `mlir-opt` and `mlir-runner`, the median of ",
                           runs.size(), " programs"),
              middle(runs));
  AddSpeedRow("The same through the two drop-ins", middle(drop_ins));
}

const BenchRegistration kRegistration(12, "run", Programs);

}  // namespace
}  // namespace mlird::testing
