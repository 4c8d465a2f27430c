#include "test/bench/bench.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "lib/base/flags.h"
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

int Misuse(const std::string& why) {
  absl::FPrintF(stderr, "scripts/bench: error: %s\n", why);
  return 2;
}

int Main(const std::vector<std::string>& arguments) {
  std::string shared;
  std::string only;
  std::vector<std::string> names;
  for (const auto& [order, benchmark] : Benchmarks()) names.emplace_back(benchmark.name);
  Flags flags("scripts/bench",
              "Measures mlird beside the stock tools. The tables go to standard output at the end.",
              "");
  flags.Text("FOLDER", "", &shared, "The corpus, or the folder that holds corpus/ and failures/");
  flags.Text("--only", "NAME,...", &only, "Run only these groups: " + absl::StrJoin(names, ", "));
  flags.Number("--rounds", 1, 1000, &max_rounds, "Measure nothing in more rounds than this");
  if (const std::optional<int> exit_code = flags.Parse(arguments)) return *exit_code;
  if (!shared.empty()) shared = std::filesystem::absolute(shared);
  if (Exists(shared + "/workloads.jsonl")) shared += "/..";
  if (!shared.empty() && !Exists(shared + "/corpus/workloads.jsonl")) {
    return Misuse(shared + " holds no corpus/workloads.jsonl");
  }
  std::vector<std::string> wanted = absl::StrSplit(only, ',', absl::SkipEmpty());
  if (wanted.empty()) wanted = names;
  for (const std::string& part : wanted) {
    if (std::ranges::none_of(
            names, [&](const std::string& name) { return absl::StrContains(name, part); })) {
      return Misuse("there is no group '" + part + "'; see --help");
    }
  }

  TestServer server(ServerOptions());
  const TempFolder folder;
  const Bench bench = {
      .server = server,
      .shared = shared,
      .small = {"Small module",
                shared.empty() ? SourcePath("examples/sum.mlir") : shared + "/corpus/small.mlir",
                "builtin.module(canonicalize,cse)"},
      .large = shared.empty() ? OwnWorkloads(folder) : CorpusWorkloads(shared + "/corpus")};
  for (const auto& [order, benchmark] : Benchmarks()) {
    const auto is_part = [&](const std::string& part) {
      return absl::StrContains(benchmark.name, part);
    };
    if (std::ranges::none_of(wanted, is_part)) continue;
    StartGroup(benchmark.name);
    const double seconds = Timed([&] { benchmark.run(bench); })();
    absl::FPrintF(stderr, "%s took %s\n", benchmark.name, FormatSeconds(seconds));
  }
  PrintTables();
  return 0;
}

}  // namespace

BenchRegistration::BenchRegistration(int order, const char* name, void (*run)(const Bench&)) {
  Benchmarks().emplace(order, Registered{name, run});
}

int Rounds(int wanted) { return std::min<int>(wanted, max_rounds); }

}  // namespace mlird::testing

int main(int argc, char** argv) { return mlird::testing::Main({argv + 1, argv + argc}); }
