// Upstream's programs and the known broken pipelines. These print the figures of docs/lower.md.

#include <iostream>
#include <random>
#include <regex>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "nlohmann/json.hpp"
#include "test/e2e/lower/fixture.h"
#include "test/support/shared_lists.h"

namespace mlird::testing {
namespace {

using nlohmann::json;

class SharedLowerTest : public LowerTest {
 protected:
  void SetUp() override {
    if (SharedFolder().empty()) GTEST_SKIP() << "MLIRD_SHARED is not set";
  }

  // Those whose output any right lowering gives.
  static std::vector<json> Programs() {
    std::vector<json> programs = ReadList("programs/programs.jsonl");
    std::erase_if(programs,
                  [](const json& program) { return program["pipeline_matters"] == true; });
    return programs;
  }

  static std::string TextOf(const json& program) {
    return Contents(SharedFolder() + "/programs/upstream/" + program["id"].get<std::string>());
  }

  bool Translates(const std::string& pipeline, const std::string& input) {
    v1::Job job = PipelineJob(pipeline, input);
    job.set_emit(v1::EMIT_LLVM);
    return Must(server_.client().Compile(job)).outcome() == v1::OUTCOME_OK;
  }

  bool PrintsRight(const json& program, const std::string& pipeline) {
    if (pipeline.empty()) return false;
    std::vector<std::string> flags = program["runner_flags"];
    flags.push_back("-e=" + program["entry"].get<std::string>());
    flags.push_back("--entry-point-result=" + program["result"].get<std::string>());
    const Finished run = RunWithStock(server_.Run(pipeline, TextOf(program)).output(), flags);
    static const std::regex address("0x[0-9a-f]{6,}");
    return run.status == 0 && std::regex_replace(run.output, address, "0xADDR") ==
                                  program["stdout"].get<std::string>();
  }
};

TEST_F(SharedLowerTest, UpstreamsProgramsAreLoweredAndPrintWhatTheyShould) {
  std::vector<absl::Duration> times;
  int right = 0;
  for (const json& program : Programs()) {
    const absl::Time start = absl::Now();
    const std::string pipeline = Find(TextOf(program)).pipeline();
    times.push_back(absl::Now() - start);
    if (PrintsRight(program, pipeline)) {
      ++right;
    } else {
      std::cout << "missed " << program["id"] << " " << pipeline << "\n";
    }
  }
  std::ranges::sort(times);
  std::cout << right << " of " << times.size() << " are right; the median is "
            << times.at(times.size() / 2) << ", and the most " << times.back() << "\n";
  EXPECT_GE(right, 99);
}

TEST_F(SharedLowerTest, TheirOwnPipelinesAreRepairedWithAPassDroppedOrTwoSwapped) {
  std::mt19937 random(16);  // NOLINT(bugprone-random-generator-seed): the same cases each time.
  int broken = 0;
  int repaired = 0;
  std::map<int, int> by_edits;
  for (const json& program : Programs()) {
    for (const bool drops : {true, false, true, false}) {
      std::vector<std::string> passes = PassesOf(program);
      if (passes.size() < 2) continue;
      const size_t first = random() % passes.size();
      if (drops) {
        passes.erase(passes.begin() + static_cast<ptrdiff_t>(first));
      } else {
        std::swap(passes[first],
                  passes[(first + 1 + random() % (passes.size() - 1)) % passes.size()]);
      }
      const std::string pipeline = absl::StrJoin(passes, ",");
      if (Translates(pipeline, TextOf(program))) continue;
      ++broken;
      const v1::LowerResponse found = Find(TextOf(program), pipeline);
      EXPECT_EQ(found.edits().empty(), found.pipeline().empty()) << pipeline;
      const bool is_right = PrintsRight(program, found.pipeline());
      repaired += is_right ? 1 : 0;
      by_edits[found.edits_size()] += is_right ? 1 : 0;
      if (!is_right || found.edits_size() > (drops ? 1 : 2)) {
        std::cout << (is_right ? "long " : "missed ") << program["id"] << " " << pipeline << "\n  "
                  << found.pipeline() << "\n"
                  << std::flush;
      }
    }
  }
  std::cout << repaired << " of " << broken << " are repaired; edits:count "
            << absl::StrJoin(by_edits, " ", absl::PairFormatter(":")) << "\n";
  ASSERT_GT(broken, 50);
  EXPECT_GE(100 * repaired, 95 * broken);
}

TEST_F(SharedLowerTest, EveryKnownBrokenPipelineIsRepairedWithNoMoreEditsThanItsKnownRepair) {
  // Those from `pipeline` to `works`. The rest have one.
  const std::map<std::string, int> known_edits = {
      {"openmp-order", 2}, {"old-bufferize-pipeline", 6}, {"matmul", 5}};
  const std::vector<json> cases = ReadList("failures/repairs.jsonl");
  ASSERT_FALSE(cases.empty());
  for (const json& known : cases) {
    const std::string id = known["id"];
    const std::string input =
        Contents(SharedFolder() + "/failures/" + known["file"].get<std::string>());
    const v1::LowerResponse found = Find(input, known["pipeline"]);
    EXPECT_TRUE(Translates(found.pipeline(), input)) << id;
    EXPECT_LE(found.edits_size(), known_edits.contains(id) ? known_edits.at(id) : 1) << id;
  }
}

}  // namespace
}  // namespace mlird::testing
