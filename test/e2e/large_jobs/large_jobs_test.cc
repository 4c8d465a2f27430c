// What a large job is spared must not show in its answer.

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;

// One function of over 256 KiB, with `extra` among them.
std::string LargeModule(const std::string& extra = "") {
  constexpr int kOps = 8000;
  std::string text =
      "func.func @large(%v0: f32, %m: memref<4xf32>, %s: memref<f32>) -> f32 {\n" + extra;
  for (int i = 1; i <= kOps; ++i) {
    absl::StrAppend(&text, "  %v", i, " = arith.addf %v", i - 1, ", %v0 : f32\n");
  }
  return absl::StrCat(text, "  return %v", kOps, " : f32\n}\n");
}

class LargeJobTest : public ::testing::Test {
 protected:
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

  TestServer server_;
};

TEST_F(LargeJobTest, PassesThatChangeNothingGiveTheStockToolsAnswer) {
  RunBesideStock(LargeModule(), "cse,cse,stamp,func.func(cse),cse");
}

TEST_F(LargeJobTest, AVerifierThatSaysSomethingSaysItAfterEveryPass) {
  const v1::JobResult result = RunBesideStock(
      LargeModule(
          "  %i = arith.constant 0 : i32\n  \"test.verifiers\"(%i) ({ ^bb0: }) : (i32) -> ()\n"),
      "tamper,tamper,tamper");
  if (result.outcome() != v1::OUTCOME_OK) GTEST_SKIP() << "this MLIR lacks the test dialect";
  EXPECT_THAT(result.error_output(), HasSubstr("success run of verifier"));
}

TEST_F(LargeJobTest, EachPartOfASplitInputIsVerifiedForItself) {
  RunBesideStock(LargeModule() + "// -----\n" + LargeModule(), "tamper,tamper{how=break}",
                 {"--split-input-file"});
}

TEST_F(LargeJobTest, InvalidIrFailsAsUnderStockWhateverTheNextPassMakesOfIt) {
  for (const std::string next : {"mend", "crash-if-broken", "hang-if-broken", "nothing"}) {
    const v1::JobResult result =
        RunBesideStock(LargeModule(), "cse,cse,tamper{how=break},tamper{how=" + next + "},cse");
    EXPECT_EQ(result.outcome(), v1::OUTCOME_FAILED) << next;
    EXPECT_THAT(result.error_output(), HasSubstr("visibility expected to be one of"));
    EXPECT_EQ(result.output(), "");
  }
}

TEST_F(LargeJobTest, InvalidInputAndAnInvalidResultFailAsUnderStock) {
  const std::string wrong = "  memref.store %v0, %m[] : memref<4xf32>\n";
  EXPECT_EQ(RunBesideStock(LargeModule(wrong), "cse").outcome(), v1::OUTCOME_FAILED);
  EXPECT_EQ(RunBesideStock(LargeModule(), "tamper{how=break}").outcome(), v1::OUTCOME_FAILED);
  // Only the printer verifies here, and falls back on the generic form.
  RunBesideStock(LargeModule(), "tamper{how=break}", {"--verify-each=0"});
}

TEST_F(LargeJobTest, WhatAVerifierStoresInAnOpIsStillThere) {
  const v1::JobResult result = RunBesideStock(
      LargeModule(
          "  linalg.dot ins(%m, %m : memref<4xf32>, memref<4xf32>) outs(%s : memref<f32>)\n"),
      "stamp", {"--mlir-print-op-generic"});
  EXPECT_THAT(result.output().substr(0, 2000), HasSubstr("memoized_indexing_maps"));
}

TEST_F(LargeJobTest, ACrashOnValidIrIsReportedAsEver) {
  const v1::JobResult result = server_.Run("builtin.module(stamp,fault{kind=segv})", LargeModule());
  EXPECT_EQ(result.crash().pass_name(), "fault");
  EXPECT_TRUE(result.crash().reproducer().verified());
}

}  // namespace
}  // namespace mlird::testing
