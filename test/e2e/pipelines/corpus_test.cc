// The check against pipelines that people typed, and against those of MLIR's own tests.

#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "mlird/jobs.h"
#include "mlird/pipelines.h"
#include "test/support/corpus_case.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;

class CorpusTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (SharedFolder().empty()) GTEST_SKIP() << "MLIRD_SHARED is not set";
  }

  static std::vector<nlohmann::json> Lines(const std::string& name) {
    std::vector<nlohmann::json> lines;
    std::ifstream file(SharedFolder() + "/" + name);
    for (std::string line; std::getline(file, line);) lines.push_back(nlohmann::json::parse(line));
    return lines;
  }

  TestServer server_{{.test_worker = false}};
};

// Without the quoted source lines, which would mention anything that was typed.
std::string Said(const v1::JobResult& result) {
  std::string text;
  for (const v1::Diagnostic& said : result.diagnostics()) {
    text += said.message() + "\n";
    for (const v1::Diagnostic& note : said.notes()) text += note.message() + "\n";
  }
  return text;
}

bool Has(const v1::JobResult& result, v1::Severity severity) {
  return std::ranges::any_of(result.diagnostics(), [&](const v1::Diagnostic& said) {
    return said.severity() == severity;
  });
}

TEST_F(CorpusTest, EachTypedPipelineIsTreatedAsItsLineExpects) {
  const std::string file = SharedFolder() + "/failures/pipelines-input.mlir";
  const std::vector<nlohmann::json> lines = Lines("failures/pipelines.jsonl");
  ASSERT_FALSE(lines.empty());
  for (const nlohmann::json& line : lines) {
    SCOPED_TRACE(line.dump());
    const std::string expect = line["expect"];
    const std::string pipeline = line["pipeline"];
    const v1::Job job = Must(MakePipelineJob(file, pipeline));
    const v1::CheckPipelineResponse checked = Must(CheckPipeline(server_.client(), job));
    const v1::JobResult compiled = Must(server_.client().Compile(job));

    const bool is_refused = expect == "refused";
    EXPECT_EQ(server_.Command({"mlird", "check", "-p", pipeline, file}).status, is_refused ? 1 : 0);
    for (const v1::JobResult* result : {&checked.result(), &compiled}) {
      EXPECT_EQ(result->outcome(), is_refused ? v1::OUTCOME_FAILED : v1::OUTCOME_OK);
      EXPECT_EQ(result->error_output(), "");
      if (expect == "runs" || expect == "warns") {
        EXPECT_EQ(Has(*result, v1::SEVERITY_WARNING), expect == "warns") << Said(*result);
      }
    }
    // A compile has no word for layout that it takes, such as a comment.
    const bool is_layout = Has(checked.result(), v1::SEVERITY_NOTE);
    for (const std::string word : line["should_mention"]) {
      EXPECT_THAT(Said(checked.result()) + checked.pipeline(), HasSubstr(word));
      if (is_layout) continue;
      EXPECT_THAT(Said(compiled) + (is_refused ? "" : compiled.stock_command()), HasSubstr(word));
    }
    if (is_refused) continue;
    const Finished stock =
        RunProgram({.argv = {StockProgram("mlir-opt"), file, "-p", checked.pipeline()}});
    EXPECT_EQ(compiled.output(), stock.output);
  }
}

// The stock tool prints that a pipeline in an option has an unknown pass, and exits with 0.
bool StockFindsAnUnknownPass(const nlohmann::json& line) {
  RunSpec spec = {.argv = {StockProgram("mlir-opt")},
                  .folder = SharedFolder() + "/corpus/upstream"};
  for (const std::string word : line["args"]) {
    if (!word.ends_with("-verify-diagnostics")) spec.argv.push_back(word);
  }
  return RunProgram(spec).error.find("does not refer to a registered pass") != std::string::npos;
}

TEST_F(CorpusTest, NoPipelineThatDoesItsWorkUnderTheStockToolIsRefused) {
  const std::set<std::string> passes = PassNames(server_.client());
  std::set<std::string> checked;
  int compared = 0;
  for (const nlohmann::json& line : Lines("corpus/cases.jsonl")) {
    if (line["tool"] != "mlir-opt" || line["exit"] != 0) continue;
    const CorpusCase test(line, passes);
    if (test.pipeline.empty()) continue;
    SCOPED_TRACE(line.dump());
    v1::Job job;
    job.set_pipeline(test.pipeline);
    job.mutable_flags()->Add(test.flags.begin(), test.flags.end());
    if (checked.insert(test.pipeline).second) {
      const v1::JobResult result = Must(CheckPipeline(server_.client(), job)).result();
      if (result.outcome() != v1::OUTCOME_OK && StockFindsAnUnknownPass(line)) continue;
      EXPECT_EQ(result.outcome(), v1::OUTCOME_OK) << Said(result);
    }
    if (!test.is_anchored) continue;

    // A stock command line is not checked, so it shows what the check must leave as it is.
    job.set_input(Contents(SharedFolder() + "/corpus/upstream/" + test.file));
    const v1::JobResult with_check = Must(server_.client().Compile(job));
    job.add_command("mlir-opt");
    job.add_command("--pass-pipeline=" + test.pipeline);
    for (const std::string& flag : test.flags) job.add_command(flag);
    job.clear_pipeline();
    job.clear_flags();
    const v1::JobResult without = Must(server_.client().Compile(job));
    EXPECT_EQ(with_check.outcome(), without.outcome()) << Said(with_check);
    EXPECT_TRUE(with_check.output() == without.output());
    ++compared;
  }
  EXPECT_GT(checked.size(), 500U);
  EXPECT_GT(compared, 150);
  std::cout << checked.size() << " pipelines were checked, and " << compared << " runs compared\n";
}

TEST_F(CorpusTest, ThePipelinesOfWholeModelsPassWithoutAWord) {
  for (const nlohmann::json& line : Lines("corpus/workloads.jsonl")) {
    const std::string file = SharedFolder() + "/corpus/" + std::string(line["file"]);
    const v1::CheckPipelineResponse answer =
        Must(CheckPipeline(server_.client(), Must(MakePipelineJob(file, line["pipeline"]))));
    EXPECT_EQ(answer.pipeline(), std::string(line["pipeline"]));
    EXPECT_EQ(Said(answer.result()), "");
  }
}

}  // namespace
}  // namespace mlird::testing
