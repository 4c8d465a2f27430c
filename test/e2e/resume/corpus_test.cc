// Resuming at every pass boundary, on MLIR's own tests and on whole models.

#include "absl/strings/match.h"
#include "gtest/gtest.h"
#include "lib/base/process.h"
#include "lib/pipeline/syntax.h"
#include "mlird/pipelines.h"
#include "test/support/corpus_case.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

// Each as Job.reuse_before names it.
void ListPasses(const std::vector<PipelineElement>& elements, std::map<std::string, int>& counts,
                std::vector<std::string>& names) {
  for (const PipelineElement& element : elements) {
    ListPasses(element.children, counts, names);
    if (!element.is_nest) names.push_back(absl::StrCat(element.name, "#", ++counts[element.name]));
  }
}

// Without what mlird says of its reuse.
std::string Said(const v1::JobResult& result) {
  std::string text = result.error_output();
  for (const v1::Diagnostic& said : result.diagnostics()) {
    if (!absl::StrContains(said.message(), "all passes ran")) text += said.DebugString();
  }
  return text;
}

class CorpusTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (SharedFolder().empty()) GTEST_SKIP() << "MLIRD_SHARED is not set";
  }

  // Goes from boundary to boundary: each job starts from what the last has kept, and keeps the
  // next. Returns at how many a job has resumed.
  int ExpectTheSameAtEveryBoundary(v1::Job job) {
    job.set_no_cache(true);
    const v1::JobResult whole = Must(server_.client().Compile(job));
    if (whole.outcome() > v1::OUTCOME_FAILED) return 0;
    std::map<std::string, int> counts;
    std::vector<std::string> names;
    ListPasses(ParsePipeline(job.pipeline()).elements, counts, names);
    if (names.size() < 2) return 0;
    names.push_back(names.back());
    std::set<uint32_t> resumed = {0};
    for (const std::string& name : std::span(names).subspan(1)) {
      job.set_reuse_before(name);
      const v1::JobResult result = Must(server_.client().Compile(job));
      EXPECT_EQ(result.outcome(), whole.outcome()) << name;
      EXPECT_TRUE(result.output() == whole.output()) << "after " << result.resumed_passes();
      if (result.resumed_passes() > 0) EXPECT_EQ(Said(result), Said(whole)) << name;
      resumed.insert(result.resumed_passes());
    }
    return static_cast<int>(resumed.size()) - 1;
  }

  TestServer server_{{.flags = {"--no-idle-reduce"}, .test_worker = false}};
};

// Each part of a split input is a job, and one more pass makes a boundary of the pipeline's end.
TEST_F(CorpusTest, EveryTestOfMlirGivesTheBytesOfAWholeRun) {
  const std::set<std::string> passes = PassNames(server_.client());
  int boundaries = 0;
  for (const nlohmann::json& line : ReadList("corpus/cases.jsonl")) {
    if (line["tool"] != "mlir-opt" || line["deterministic"] != true) continue;
    const CorpusCase test(line, passes);
    if (test.pipeline.empty() || !ParsePipeline(test.pipeline).ok()) continue;
    // It goes by addresses, and so which of two errors it finds varies under the stock tool too.
    if (absl::StrContains(test.pipeline, "arm-sme-tile-allocation")) continue;
    std::vector<PipelineElement> elements = ParsePipeline(test.pipeline).elements;
    (test.is_anchored ? elements.front().children : elements).push_back({.name = "cse"});
    v1::Job job;
    job.set_pipeline(PrintPipeline(elements));
    job.add_flags("--mlir-print-debuginfo");
    job.add_flags("--mlir-disable-threading");
    bool is_split = false;
    for (const std::string& flag : test.flags) {
      is_split |= absl::StrContains(flag, "split-input-file");
      if (flag.ends_with("allow-unregistered-dialect")) job.add_flags(flag);
    }
    const std::string id = line["id"];
    const std::string text =
        Contents(SharedFolder() + "/corpus/upstream/" + id.substr(0, id.find('#')));
    std::vector<std::string> parts = {text};
    if (is_split) parts = absl::StrSplit(text, "// -----");
    if (GetEnvironment("MLIRD_TEST_ALL").empty()) parts.resize(1);
    for (size_t i = 0; i < parts.size(); ++i) {
      SCOPED_TRACE(absl::StrCat(id, " part ", i, " ", job.pipeline()));
      job.set_input(parts[i]);
      boundaries += ExpectTheSameAtEveryBoundary(job);
    }
  }
  EXPECT_GT(boundaries, 1000);
  std::cout << boundaries << " boundaries were resumed at\n";
}

TEST_F(CorpusTest, WholeModelsGiveTheBytesOfAWholeRun) {
  for (const nlohmann::json& line : ReadList("corpus/workloads.jsonl")) {
    SCOPED_TRACE(line["id"].dump());
    const std::string input = Contents(SharedFolder() + "/corpus/" + std::string(line["file"]));
    EXPECT_GE(ExpectTheSameAtEveryBoundary(PipelineJob(line["pipeline"], input)), 20);
  }
}

}  // namespace
}  // namespace mlird::testing
