#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/crashes/reduce/reducer.h"
#include "server/crashes/reduce/search.h"
#include "server/crashes/reduce/steps.h"
#include "test/support/programs.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

v1::JobResult CrashIn(const std::string& pass, const std::string& signature) {
  v1::JobResult result;
  result.mutable_crash()->set_kind(v1::CRASH_KIND_SIGNAL);
  result.mutable_crash()->set_pass_name(pass);
  result.mutable_crash()->set_signature(signature);
  return result;
}

TEST(GoalTest, ACrashKeepsItsSignatureUntilTheGoalIsWidenedToItsPass) {
  Goal goal(CrashIn("cse", "a").crash());
  EXPECT_TRUE(goal.IsMetBy(CrashIn("cse", "a")));
  EXPECT_FALSE(goal.IsMetBy(CrashIn("cse", "b")));
  goal.Widen();
  EXPECT_TRUE(goal.IsMetBy(CrashIn("cse", "b")));
  EXPECT_FALSE(goal.IsMetBy(CrashIn("inline", "a")));
  EXPECT_FALSE(goal.IsMetBy({}));
}

TEST(GoalTest, APatternMatchesAMessageAndNotTheIrThatANoteQuotes) {
  const Goal goal = Must(Goal::OfPattern("error: .*addi"));
  v1::JobResult result;
  v1::Diagnostic& error = *result.add_diagnostics();
  error.set_severity(v1::SEVERITY_ERROR);
  error.add_notes()->set_message("error: see arith.addi");
  EXPECT_FALSE(goal.IsMetBy(result));
  error.set_message("cannot lower addi");
  EXPECT_TRUE(goal.IsMetBy(result));
  EXPECT_THAT(std::string(Goal::OfPattern("(").status().message()), HasSubstr("backslash"));
}

// Trials run in children of a real worker, without a server around them.
class SearchTest : public ::testing::Test {
 protected:
  Search Start(const std::string& input, absl::Time deadline = absl::InfiniteFuture()) {
    return {{std::bind_front(&Judge::Try, &judge_), deadline, [](bool) {}},
            {.failing = {.input = input}}};
  }

  Scheduler scheduler_{.limits = {},
                       .queue{1, {}},
                       .toolchains{{.opt_worker = TestWorkerProgram()}},
                       .blobs{"", {}}};
  std::unique_ptr<JobQueue::Ticket> ticket_ = Must(scheduler_.queue.Receive({}, "", 0));
  Compiler compiler_{Must(scheduler_.toolchains.Find("")), scheduler_.toolchains,
                     [] { return false; }};
  JobRunner runner_{scheduler_, *ticket_, compiler_};
  Judge judge_{runner_, Must(Goal::OfPattern("custom op 'needle' is unknown")), {}};
};

TEST_F(SearchTest, OnlyACandidateThatStillFailsBecomesTheBestAndNoneRunsTwice) {
  Search search = Start("module {}\nneedle\n");
  EXPECT_FALSE(search.Offer({.failing = {.input = "module {}"}}));
  EXPECT_FALSE(search.Offer({.failing = {.input = "module {}"}}));
  EXPECT_EQ(judge_.trials(), 1);
  EXPECT_TRUE(search.Offer({.failing = {.input = "needle"}}));
  EXPECT_EQ(search.best().input, "needle");
}

TEST_F(SearchTest, OneLineAmongHundredsIsFoundInFewTrials) {
  std::string input;
  for (int i = 0; i < 500; ++i) {
    absl::StrAppend(&input, i == 317 ? "needle\n" : absl::StrCat("module @hay", i, " {}\n"));
  }
  Search search = Start(input);
  ShrinkText(search);
  EXPECT_THAT(search.best().input, HasSubstr("needle"));
  EXPECT_THAT(search.best().input, Not(HasSubstr("hay")));
  EXPECT_LT(judge_.trials(), 100);
}

TEST_F(SearchTest, OneThatIsOutOfTimeRunsNothing) {
  Search search = Start("module {}\nneedle\n", absl::InfinitePast());
  ShrinkText(search);
  EXPECT_EQ(judge_.trials(), 0);
}

}  // namespace
}  // namespace mlird::testing
