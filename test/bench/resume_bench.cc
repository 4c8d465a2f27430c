// What an edit to a model's pipeline costs, and what the first compile pays for that.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lib/pipeline/syntax.h"
#include "test/bench/bench.h"

namespace mlird::testing {
namespace {

constexpr Table kEdits = {
    "After an edit to the pipeline (`resume`)",
    "model | first compile | over one without the cache | stock, last pass edited | mlird | times "
    "faster | the rest after an edit in the middle | mlird | over that"};

// Each is another pipeline for mlird, and none loads a dialect.
std::string EditedPass(int edit) {
  return absl::StrCat("symbol-privatize{exclude=edit", edit, "}");
}

// With an edited pass in place of the one at `place`, or before it.
Workload Edited(Workload work, size_t place, bool replaces, int edit) {
  std::vector<PipelineElement> elements = ParsePipeline(work.pipeline).elements;
  std::vector<PipelineElement>& passes = elements.front().children;
  const auto at = passes.begin() + static_cast<ptrdiff_t>(place);
  passes.insert(replaces ? passes.erase(at) : at, ParsePipeline(EditedPass(edit)).elements.front());
  work.pipeline = PrintPipeline(elements);
  return work;
}

Workload Part(Workload work, size_t begin, size_t end) {
  std::vector<PipelineElement> elements = ParsePipeline(work.pipeline).elements;
  std::vector<PipelineElement>& passes = elements.front().children;
  passes.resize(std::min(end, passes.size()));
  passes.erase(passes.begin(), passes.begin() + static_cast<ptrdiff_t>(begin));
  work.pipeline = PrintPipeline(elements);
  return work;
}

RunSpec CachedRun(const TestServer& server, const Workload& work) {
  return server.Spec({"mlird", "compile", work.file, "-p", work.pipeline});
}

std::string Over(double seconds, double base) {
  return absl::StrFormat("%+.0f%%", 100 * (seconds / base - 1));
}

void Resume(const Bench& bench) {
  TestServer server(ServerOptions());
  std::vector<Times> all;
  for (Workload work : bench.large) {
    const size_t count = ParsePipeline(work.pipeline).elements.front().children.size();
    const std::string text = Contents(work.file);
    int edit = 0;
    const std::vector<double> first = MediansInTurns(
        5, 1, {Timed([&] { MustRun(CompileRun(server, work)); }), [&] {
                 work.file = server.files().Write(absl::StrCat(work.name, ++edit, ".mlir"), text);
                 return Timed([&] { MustRun(CachedRun(server, work)); })();
               }});

    // Both get the same edits, and have to agree.
    std::string expected;
    const auto ours = [&](size_t place, bool replaces) {
      return Timed([&, place, replaces] {
        if (MustRun(CachedRun(server, Edited(work, place, replaces, edit))).output != expected) {
          Die(work.name + " differs after an edit");
        }
      });
    };
    const std::vector<double> last = MediansInTurns(
        5, 1,
        {Timed([&] { expected = MustRun(StockRun(Edited(work, count - 1, true, ++edit))).output; }),
         ours(count - 1, true)});
    all.push_back({last[0], last[1]});

    // The rest is a job of its own, on the bytecode that the first half makes.
    const size_t half = count / 2;
    RunSpec first_half = StockRun(Part(work, 0, half));
    first_half.argv.emplace_back("--emit-bytecode");
    Workload rest = work;
    rest.file = server.files().Write("half.mlirbc", MustRun(first_half).output);
    const std::vector<double> middle =
        MediansInTurns(5, 1,
                       {Timed([&] {
                          rest.pipeline = Edited(work, half, false, ++edit).pipeline;
                          expected = MustRun(CompileRun(server, Part(rest, half, SIZE_MAX))).output;
                        }),
                        ours(half, false)});
    AddRow(kEdits,
           {work.name, FormatSeconds(first[1]), Over(first[1], first[0]), FormatSeconds(last[0]),
            FormatSeconds(last[1]), FormatRatio(last[0] / last[1]), FormatSeconds(middle[0]),
            FormatSeconds(middle[1]), Over(middle[1], middle[0])});
  }
  AddMeanSpeedRow("The models after an edit to the last pass", all);
}

const BenchRegistration kResume(15, "resume", Resume);

}  // namespace
}  // namespace mlird::testing
