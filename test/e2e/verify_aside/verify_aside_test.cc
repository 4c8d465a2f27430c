#include <sched.h>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;

int CountCores() {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  return CPU_COUNT(&cores);
}

// One function of several thousand ops, with `extra` among them.
std::string LargeModule(const std::string& extra = "") {
  constexpr int kOps = 4000;
  std::string text =
      "func.func @large(%v0: f32, %m: memref<4xf32>, %s: memref<f32>) -> f32 {\n" + extra;
  for (int i = 1; i <= kOps; ++i) {
    absl::StrAppend(&text, "  %v", i, " = arith.addf %v", i - 1, ", %v0 : f32\n");
  }
  return absl::StrCat(text, "  return %v", kOps, " : f32\n}\n");
}

class VerifyAsideTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (CountCores() < 2) GTEST_SKIP() << "it takes a second core";
  }

  // Runs the job as a stand-in for the stock tool, and expects just what the tool itself does.
  v1::JobResult RunBesideStock(const std::string& input, const std::string& passes,
                               const std::vector<std::string>& flags = {}) {
    const std::string pipeline = "builtin.module(" + passes + ")";
    v1::Job job = PipelineJob(pipeline, input);
    job.mutable_flags()->Add(flags.begin(), flags.end());
    job.clear_input_name();
    job.mutable_streams()->set_stock(true);
    const v1::JobResult result = Must(server_.client().Compile(job));

    RunSpec by_hand = {.argv = {TestWorkerProgram(), "--pass-pipeline=" + pipeline},
                       .input = input};
    by_hand.argv.insert(by_hand.argv.end(), flags.begin(), flags.end());
    const Finished stock = RunProgram(by_hand);
    EXPECT_EQ(result.exit_code(), stock.status) << passes;
    // Not EXPECT_EQ, whose difference of two such texts would take minutes.
    EXPECT_TRUE(result.output() == stock.output) << passes;
    EXPECT_TRUE(result.error_output() == stock.error) << result.error_output().substr(0, 500);
    return result;
  }

  uint32_t CountAside(v1::Job job) {
    job.set_no_cache(true);
    const v1::JobResult result = Must(server_.client().Compile(job));
    EXPECT_EQ(result.outcome(), v1::OUTCOME_OK);
    return result.verified_aside();
  }

  TestServer server_{{.flags = {"--jobs", absl::StrCat(CountCores() + 1)}}};
};

TEST_F(VerifyAsideTest, ALargeJobOnAnIdleServerIsVerifiedInCopies) {
  EXPECT_GT(RunBesideStock(LargeModule(), "stamp,func.func(cse),stamp").verified_aside(), 0);
}

TEST_F(VerifyAsideTest, InvalidIrFailsAsUnderStockWhateverTheNextPassMakesOfIt) {
  for (const std::string next : {"mend", "crash-if-broken", "hang-if-broken", "nothing"}) {
    const v1::JobResult result =
        RunBesideStock(LargeModule(), "tamper{how=break},tamper{how=" + next + "},cse");
    EXPECT_EQ(result.outcome(), v1::OUTCOME_FAILED) << next;
    EXPECT_THAT(result.error_output(), HasSubstr("visibility expected to be one of"));
    EXPECT_EQ(result.output(), "");
  }
}

TEST_F(VerifyAsideTest, InvalidInputAndAnInvalidResultFailAsUnderStock) {
  const std::string wrong = "  memref.store %v0, %m[] : memref<4xf32>\n";
  EXPECT_EQ(RunBesideStock(LargeModule(wrong), "cse").outcome(), v1::OUTCOME_FAILED);
  EXPECT_EQ(RunBesideStock(LargeModule(), "tamper{how=break}").outcome(), v1::OUTCOME_FAILED);
  // Only the printer verifies here, and falls back on the generic form.
  RunBesideStock(LargeModule(), "tamper{how=break}", {"--verify-each=0"});
}

TEST_F(VerifyAsideTest, NoFileComesOfARunWhoseCheckFailed) {
  v1::Job job = PipelineJob(
      "builtin.module(tamper{how=break},tamper{how=mend},snapshot-op-locations{filename=late.mlir}"
      ")",
      LargeModule());
  const v1::JobResult result = Must(server_.client().Compile(job));
  EXPECT_EQ(result.outcome(), v1::OUTCOME_FAILED);
  EXPECT_EQ(result.files_size(), 0);
}

TEST_F(VerifyAsideTest, WhatAVerifierStoresInAnOpIsStillThere) {
  const v1::JobResult result = RunBesideStock(
      LargeModule(
          "  linalg.dot ins(%m, %m : memref<4xf32>, memref<4xf32>) outs(%s : memref<f32>)\n"),
      "stamp", {"--mlir-print-op-generic"});
  EXPECT_THAT(result.output().substr(0, 2000), HasSubstr("memoized_indexing_maps"));
  EXPECT_GT(result.verified_aside(), 0);
}

TEST_F(VerifyAsideTest, ACrashOnValidIrIsReportedAsEver) {
  const v1::JobResult result = server_.Run("builtin.module(stamp,fault{kind=segv})", LargeModule());
  EXPECT_EQ(result.crash().pass_name(), "fault");
  EXPECT_TRUE(result.crash().reproducer().verified());
}

TEST_F(VerifyAsideTest, AJobThatForksForItselfIsEndedAndRunUnderTheUsualSeal) {
  for (const std::string how : {"spawn", "spawn-brief"}) {
    const v1::JobResult result = server_.Run("tamper{how=" + how + "}", LargeModule());
    ASSERT_EQ(result.diagnostics_size(), 1) << how;
    EXPECT_EQ(result.diagnostics(0).message(), "cannot fork");
  }
  EXPECT_TRUE(Eventually([&] { return ChildrenOf(server_.WorkerPid()).empty(); }));
  // Orphans come to the server.
  EXPECT_TRUE(Eventually([&] { return ChildrenOf(server_.process().pid()).size() == 1; }));
}

TEST_F(VerifyAsideTest, SmallOpenAndTimedJobsTakeTheOrdinaryWay) {
  EXPECT_EQ(CountAside(PipelineJob("cse", "func.func @small() { return }")), 0);
  v1::Job timed = PipelineJob("cse", LargeModule());
  timed.add_flags("--mlir-timing");
  EXPECT_EQ(CountAside(timed), 0);

  v1::Job command;
  command.set_input(LargeModule());
  for (const char* word : {"mlir-opt", "--cse"}) command.add_command(word);
  EXPECT_GT(CountAside(command), 0);
  command.mutable_open();
  EXPECT_EQ(CountAside(command), 0);
}

TEST_F(VerifyAsideTest, ABusyServerTakesTheOrdinaryWay) {
  std::vector<std::unique_ptr<Process>> others;
  for (int i = 1; i < CountCores(); ++i) {
    others.push_back(std::make_unique<Process>(server_.Spec(
        {"mlird", "compile", "-", "--no-cache", "-p", "fault{kind=sleep}"}, "module {}")));
  }
  ASSERT_TRUE(Eventually(
      [&] { return Must(server_.client().GetStatus()).running_jobs() == others.size(); }));
  EXPECT_EQ(CountAside(PipelineJob("cse", LargeModule())), 0);
}

}  // namespace
}  // namespace mlird::testing
