#include "server/crashes/report/triage.h"

#include <csignal>
#include <random>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/report/crash_text.h"
#include "test/support/programs.h"

namespace mlird {
namespace {

using ::testing::StartsWith;

TEST(TriageTest, ARecordFullOfGarbageStillGivesAReportThatCanBeSent) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run is the same.
  for (int round = 0; round < 12; ++round) {
    JobRun run = {.arguments = {"mlir-opt"},
                  .code = std::make_shared<LoadedCode>(testing::BuiltProgram("mlird"),
                                                       std::vector<std::string>())};
    run.exit.stop = round % 2 == 0 ? Stop::kNone : Stop::kTime;
    run.exit.wait_status = SIGSEGV;
    run.exit.record = std::make_unique<FlightRecord>();
    FlightRecord& record = *run.exit.record;
    std::generate_n(reinterpret_cast<char*>(&record), sizeof record, std::ref(random));
    // Steps that lead in circles are more likely with small numbers.
    for (Step& step : record.steps) {
      step.parent %= FlightRecord::kMaxSteps;
      step.kind = static_cast<StepKind>(1 + (random() % 6));
    }
    for (RecordedStack& stack : record.stacks) stack.step %= FlightRecord::kMaxSteps;

    ClassifyOutcome(run.exit, run.result);
    FillInCrash(run);
    v1::JobResult received;
    ASSERT_TRUE(received.ParseFromString(run.result.SerializeAsString()));
    EXPECT_NE(received.crash().signature(), "");
  }
}

TEST(TriageTest, ACaseComesBackFromItsReproducer) {
  Case failing = {.flags = {"--allow-unregistered-dialect"},
                  .pipeline = "builtin.module(a{b=\"it's 5%\"})",
                  .input = "module {}\n"};
  failing.settings.set_emit(v1::EMIT_OBJ);
  failing.settings.set_target("aarch64-linux-gnu");
  failing.settings.set_optimization_level(2);
  const v1::Reproducer reproducer = ToReproducer(failing);
  EXPECT_THAT(reproducer.contents(),
              StartsWith(R"(// RUN: mlir-opt %s --allow-unregistered-dialect )"
                         R"x('--pass-pipeline=builtin.module(a{b="it'\''s 5%%"})' )x"));

  const Case back = testing::Must(FromReproducer(reproducer));
  EXPECT_EQ(ToJob(back).DebugString(), ToJob(failing).DebugString());
}

TEST(TriageTest, BytecodeStaysAsItIs) {
  const Case failing = {.pipeline = "builtin.module(cse)", .input = "ML\xEFR// RUN: x\n"};
  EXPECT_EQ(ToReproducer(failing).contents(), failing.input);
}

TEST(TriageTest, AShortFunctionNameHasNoTypes) {
  EXPECT_EQ(
      ShortFunctionName("std::pair<int, int> a::(anonymous namespace)::B<c<d> >::f(int) const"),
      "a::B::f");
  EXPECT_EQ(ShortFunctionName("llvm::raw_ostream::operator<<(llvm::StringRef)"),
            "llvm::raw_ostream::operator<<");
  EXPECT_EQ(
      ShortFunctionName("void llvm::function_ref<void ()>::callback_fn<a::f(int)::$_0>(long)"),
      "a::f::$_0");
}

}  // namespace
}  // namespace mlird
