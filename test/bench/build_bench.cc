// Many small modules, as a build has them. Both sides run as many jobs at once as there are cores,
// and every round has empty output folders and modules that no cache has seen.

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "test/bench/bench.h"

namespace mlird::testing {
namespace {

constexpr int kModules = 1000;
constexpr int kRounds = 3;

std::string ModuleName(int number) { return absl::StrCat("m", number, ".mlir"); }

// Fills in/ with new modules, and returns their names, one a line.
std::string WriteModules(const Bench& bench, const TempFolder& folder) {
  const std::string text = Contents(bench.small.file);
  const int64_t now = absl::GetCurrentTimeNanos();
  std::string names;
  for (int i = 0; i < kModules; ++i) {
    folder.Write("in/" + ModuleName(i),
                 absl::StrCat(text, "func.func private @unique_", now, "_", i, "()\n"));
    absl::StrAppend(&names, ModuleName(i), "\n");
  }
  return names;
}

RunSpec InFolder(const Bench& bench, const TempFolder& folder, std::vector<std::string> argv) {
  RunSpec spec = bench.server.Spec({"mlird"});
  spec.argv = std::move(argv);
  spec.folder = folder.path();
  return spec;
}

// Reports the round with the median ratio. `stock` has to fill stock/, and `ours` out/.
void Compare(const Bench& bench, const TempFolder& folder, const std::string& work, RunSpec stock,
             const RunSpec& ours) {
  std::vector<Times> rounds;
  for (int round = 0; round < Rounds(kRounds); ++round) {
    for (const char* results : {"stock", "out"}) {
      std::filesystem::remove_all(folder / results);
      std::filesystem::create_directory(folder / results);
    }
    stock.input = WriteModules(bench, folder);
    rounds.push_back(TimeInTurns(1, 1, [&] { MustRun(stock); }, [&] { MustRun(ours); }));
    for (int i = 0; i < kModules; ++i) {
      const std::string name = ModuleName(i);
      if (Contents(folder / "stock/" + name) != Contents(folder / "out/" + name)) {
        Die(name + " differs");
      }
    }
  }
  std::ranges::sort(rounds, {}, [](const Times& times) { return times.peer / times.ours; });
  AddSpeedRow(absl::StrCat(work, ", ", Cores(), " at once"), rounds[rounds.size() / 2]);
}

void Batch(const Bench& bench) {
  const TempFolder folder;
  const std::string& pipeline = bench.small.pipeline;
  Compare(
      bench, folder, "A cold batch of 1,000 small modules",
      InFolder(bench, folder,
               {"xargs", "-P", absl::StrCat(Cores()), "-I%", StockProgram("mlir-opt"), "in/%", "-o",
                "stock/%", "--pass-pipeline=" + pipeline}),
      InFolder(bench, folder, {BuiltProgram("mlird"), "batch", "in", "-p", pipeline, "-o", "out"}));
}

void Ninja(const Bench& bench) {
  const TempFolder folder;
  WriteModules(bench, folder);
  folder.Write("in/CMakeLists.txt", R"cmake(
cmake_minimum_required(VERSION 3.20)
project(bench NONE)
find_package(mlird REQUIRED)
file(GLOB modules RELATIVE ${CMAKE_SOURCE_DIR} *.mlir)
mlird_compile(TARGET through_mlird INPUT ${modules} PIPELINE "${PASSES}" OUTPUT_DIRECTORY out)
foreach(module IN LISTS modules)
  add_custom_command(OUTPUT stock/${module} DEPENDS ${CMAKE_SOURCE_DIR}/${module} VERBATIM
    COMMAND ${STOCK} ${CMAKE_SOURCE_DIR}/${module} "--pass-pipeline=${PASSES}" -o stock/${module})
  list(APPEND results stock/${module})
endforeach()
add_custom_target(through_stock DEPENDS ${results})
)cmake");
  MustRun(
      InFolder(bench, folder,
               {"cmake", "-S", "in", "-B", ".", "-G", "Ninja", "-Dmlird_DIR=" + BuiltProgram(".."),
                "-DSTOCK=" + StockProgram("mlir-opt"), "-DPASSES=" + bench.small.pipeline}));
  Compare(bench, folder, "A cold Ninja build of them",
          InFolder(bench, folder, {"ninja", "-j", absl::StrCat(Cores()), "through_stock"}),
          InFolder(bench, folder, {"ninja", "-j", absl::StrCat(Cores()), "through_mlird"}));
}

const BenchRegistration kBatch(30, "batch", Batch);
const BenchRegistration kNinja(31, "ninja", Ninja);

}  // namespace
}  // namespace mlird::testing
