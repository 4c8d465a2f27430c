#include "test/bench/bench.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "lib/base/flags.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "nlohmann/json.hpp"

namespace mlird::testing {
namespace {

int64_t max_rounds = 1000;

struct Registered {
  const char* name;
  void (*run)(const Bench&);
};

std::multimap<int, Registered>& Benchmarks() {
  static auto& benchmarks = *new std::multimap<int, Registered>;
  return benchmarks;
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// A chain of `layers` dense layers, spread over `functions` functions.
std::string GenerateModel(int functions, int layers) {
  std::string text;
  for (int f = 0; f < functions; ++f) {
    const std::string type = absl::StrFormat("tensor<%dx%dxf32>", 16 + f, 16 + f);
    absl::StrAppendFormat(&text, "func.func @model%d(%%x0: %s, %%w: %s) -> %s {\n", f, type, type,
                          type);
    for (int i = 0; i < layers / functions; ++i) {
      absl::StrAppendFormat(
          &text,
          "  %%m%1$d = linalg.matmul ins(%%x%1$d, %%w : %3$s, %3$s) outs(%%x%1$d : %3$s) -> %3$s\n"
          "  %%a%1$d = arith.addf %%m%1$d, %%w : %3$s\n"
          "  %%x%2$d = math.tanh %%a%1$d : %3$s\n",
          i, i + 1, type);
    }
    absl::StrAppendFormat(&text, "  return %%x%d : %s\n}\n", layers / functions, type);
  }
  return text;
}

std::vector<Workload> OwnWorkloads(const TempFolder& folder) {
  const std::string pipeline =
      "builtin.module(convert-elementwise-to-linalg,canonicalize,cse,"
      "one-shot-bufferize{bufferize-function-boundaries=true},canonicalize,"
      "func.func(convert-linalg-to-loops),expand-strided-metadata,lower-affine,canonicalize,cse,"
      "convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts)";
  return {{"one long function", folder.Write("long.mlir", GenerateModel(1, 600)), pipeline},
          {"200 functions", folder.Write("wide.mlir", GenerateModel(200, 1000)), pipeline}};
}

std::vector<Workload> CorpusWorkloads(const std::string& corpus) {
  std::vector<Workload> workloads;
  for (const absl::string_view line :
       absl::StrSplit(Contents(corpus + "/workloads.jsonl"), '\n', absl::SkipEmpty())) {
    const nlohmann::json entry = nlohmann::json::parse(line);
    workloads.push_back(
        {entry["id"], corpus + "/" + entry["file"].get<std::string>(), entry["pipeline"]});
  }
  return workloads;
}

int Main(const std::vector<std::string>& arguments) {
  std::string shared;
  std::string only;
  Flags flags("scripts/bench", "Measures mlird beside the stock tools.", "");
  flags.Text("FOLDER", "", &shared, "The corpus, or the folder that holds corpus/ and failures/");
  flags.Text("--only", "NAME", &only, "Run only the benchmarks whose name holds this");
  flags.Number("--rounds", 1, 1000, &max_rounds, "Measure nothing in more rounds than this");
  if (const std::optional<int> exit_code = flags.Parse(arguments)) return *exit_code;
  if (!shared.empty()) shared = std::filesystem::absolute(shared);
  if (Exists(shared + "/workloads.jsonl")) shared += "/..";

  TestServer server({.test_worker = false});
  const TempFolder folder;
  const Bench bench = {
      .server = server,
      .shared = shared,
      .small = {"small module",
                shared.empty() ? SourcePath("examples/sum.mlir") : shared + "/corpus/small.mlir",
                "builtin.module(canonicalize,cse)"},
      .large = shared.empty() ? OwnWorkloads(folder) : CorpusWorkloads(shared + "/corpus")};
  absl::PrintF("| work | stock | mlird | ratio |\n|---|--:|--:|--:|\n");
  for (const auto& [order, benchmark] : Benchmarks()) {
    if (absl::StrContains(benchmark.name, only)) benchmark.run(bench);
  }
  return 0;
}

}  // namespace

BenchRegistration::BenchRegistration(int order, const char* name, void (*run)(const Bench&)) {
  Benchmarks().emplace(order, Registered{name, run});
}

int Rounds(int wanted) { return std::min<int>(wanted, max_rounds); }

Times TimeInTurns(int rounds, int repeats, const std::function<void()>& stock,
                  const std::function<void()>& ours) {
  std::vector<double> seconds[2];
  for (int turn = 0; turn < 2 * Rounds(rounds); ++turn) {
    for (int i = 0; i < repeats; ++i) {
      const absl::Time start = absl::Now();
      (turn % 2 == 0 ? stock : ours)();
      seconds[turn % 2].push_back(absl::ToDoubleSeconds(absl::Now() - start));
    }
  }
  return {Median(seconds[0]), Median(seconds[1])};
}

Finished MustRun(const RunSpec& spec) {
  Finished finished = RunProgram(spec);
  if (finished.status != 0) Die(ShellJoin(spec.argv) + " failed: " + finished.error);
  return finished;
}

void PrintRow(const std::string& work, Times seconds) {
  PrintRow(work, FormatElapsed(absl::Seconds(seconds.stock)),
           FormatElapsed(absl::Seconds(seconds.ours)),
           absl::StrFormat("%.2f", seconds.stock / seconds.ours));
}

void PrintRow(const std::string& work, const std::string& stock, const std::string& ours,
              const std::string& ratio) {
  absl::PrintF("| %s | %s | %s | %s |\n", work, stock, ours, ratio);
  fflush(stdout);
}

}  // namespace mlird::testing

int main(int argc, char** argv) { return mlird::testing::Main({argv + 1, argv + argc}); }
