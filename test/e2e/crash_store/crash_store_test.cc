#include <csignal>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "mlird/crashes.h"
#include "nlohmann/json.hpp"
#include "test/support/system.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

constexpr char kCrash[] = "builtin.module(picky{do=crash})";

// It crashes with kCrash, because of the two functions that come last.
std::string Input(const std::string& name = "f", int innocent = 0) {
  std::string text;
  for (int i = 0; i < innocent + 2; ++i) {
    absl::StrAppend(&text, "func.func private @", i < innocent ? "innocent" : name, i, "()",
                    i < innocent ? "\n" : " attributes {demo.key = \"```\"}\n");
  }
  return text;
}

TEST(CrashesTest, OneBugIsOneRowThatSurvivesAKill) {
  TestServer server;
  const std::string id = server.Run(kCrash, Input("f", 5)).crash().id();
  const Finished drop_in =
      server.Command({"mlird-opt", std::string("--pass-pipeline=") + kCrash}, Input());
  EXPECT_EQ(drop_in.status, -SIGSEGV);
  EXPECT_THAT(drop_in.error, HasSubstr("mlird crashes show " + id));
  server.Run("builtin.module(fault{kind=abort})", "module {}");
  server.Run("builtin.module(fault{kind=error})", "module {}");
  kill(server.process().pid(), SIGKILL);
  server.process().Wait();
  server.Restart();

  const nlohmann::json list =
      nlohmann::json::parse(server.Command({"mlird", "crashes", "--json"}).output)["crashes"];
  ASSERT_THAT(list, SizeIs(2));
  EXPECT_EQ(list[1]["id"], id);
  EXPECT_EQ(list[1]["count"], "2");
  EXPECT_THAT(server.Command({"mlird", "crashes"}).output,
              AllOf(HasSubstr(id), HasSubstr("picky")));
  EXPECT_THAT(server.Command({"mlird", "crashes", "show", id.substr(0, 6)}).output,
              AllOf(HasSubstr("2 times"), HasSubstr("MLIR " + std::to_string(MlirVersion())),
                    HasSubstr("// RUN: mlir-opt"), Not(HasSubstr("innocent"))));

  EXPECT_EQ(server.Command({"mlird", "crashes", "rm", id}).status, 0);
  const Finished gone = server.Command({"mlird", "crashes", "show", id});
  EXPECT_EQ(gone.status, 2);
  EXPECT_THAT(gone.error, HasSubstr("there is no crash"));
}

TEST(CrashesTest, TheExportKeepsTheReproducerInsideItsFence) {
  TestServer server;
  const std::string id = server.Run(kCrash, Input()).crash().id();
  const Finished finished = server.Command(
      {"mlird", "crashes", "export", id, "-o", "bug.md", "--reproducer", "bug.mlir"});

  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_THAT(Contents(server.files() / "bug.md"),
              AllOf(HasSubstr("````mlir\n" + Contents(server.files() / "bug.mlir") + "````\n"),
                    HasSubstr("mlir-opt reproducer.mlir"), HasSubstr("SIGSEGV"),
                    HasSubstr("PickyPass::runOnOperation")));
}

TEST(CrashesTest, ReplayTellsWhatAnotherBuildHasFixed) {
  if (!HasTestPasses()) GTEST_SKIP() << "this MLIR has no test passes";
  TestServer before;
  const std::string gone = before.Run(kCrash, Input()).crash().id();
  const std::string lasting =
      before.Run("builtin.module(func.func(test-pass-crash))", "func.func @f() { return }")
          .crash()
          .id();
  EXPECT_EQ(Must(ReplayCrashes(before.client(), {gone})).replays(0).verdict(),
            v1::REPLAY_VERDICT_STILL_FAILS);
  EXPECT_EQ(Must(GetCrash(before.client(), gone)).count(), 1);
  ASSERT_EQ(before.Command({"mlird", "stop"}).status, 0);

  // The product's worker has no pass that crashes on that input.
  TestServer after({.test_worker = false});
  std::filesystem::copy(before.home() / "crashes.db", after.home() / "crashes.db");
  const v1::ReplayCrashesResponse response = Must(ReplayCrashes(after.client(), {}));
  ASSERT_THAT(response.replays(), SizeIs(2));
  EXPECT_EQ(response.replays(0).stored().id(), lasting);
  EXPECT_EQ(response.replays(0).verdict(), v1::REPLAY_VERDICT_STILL_FAILS);
  EXPECT_EQ(response.replays(1).verdict(), v1::REPLAY_VERDICT_FIXED);
  EXPECT_THAT(after.Command({"mlird", "crashes", "replay"}).output, HasSubstr("1 of 2 fixed"));
}

TEST(CrashesTest, OneBugInTwoToolchainsIsReplayedInTheOneThatItsReproducerIsFor) {
  if (!HasTestPasses()) GTEST_SKIP() << "this MLIR has no test passes";
  const TempFolder folder;
  const nlohmann::json other = {{"name", "other"}, {"program", TestWorkerProgram()}};
  TestServer server({.flags = {"--toolchains",
                               folder.Write("t.json", R"({"toolchains": [)" + other.dump() + "]}")},
                     .test_worker = false});
  // The first reproducer is the smaller, and so is kept.
  v1::Job job =
      PipelineJob("builtin.module(func.func(test-pass-crash))", "func.func @f() { return }");
  job.set_toolchain("other");
  const std::string id = Must(server.client().Compile(job)).crash().id();
  job.set_toolchain("default");
  job.set_input("func.func @" + std::string(500, 'f') + "() { return }");
  ASSERT_EQ(Must(server.client().Compile(job)).crash().id(), id);

  const v1::StoredCrash stored = Must(GetCrash(server.client(), id));
  EXPECT_EQ(stored.count(), 2);
  EXPECT_EQ(stored.toolchain(), "other");
  EXPECT_EQ(stored.crash().reproducer().command(0), TestWorkerProgram());
  EXPECT_EQ(Must(ReplayCrashes(server.client(), {id})).replays(0).verdict(),
            v1::REPLAY_VERDICT_STILL_FAILS);
}

TEST(CrashesTest, ACheckThatKillsTheParserIsReportedAndStored) {
  TestServer server;
  const Finished checked = server.Command({"mlird", "check", "-p", "cse", "-"},
                                          "module attributes {a.b = " + std::string(500'000, '['));
  EXPECT_EQ(checked.status, 3);
  const v1::ListCrashesResponse list = Must(ListCrashes(server.client()));
  ASSERT_THAT(list.crashes(), SizeIs(1));
  EXPECT_THAT(checked.error, AllOf(HasSubstr("parseAttribute"), HasSubstr(list.crashes(0).id())));
  EXPECT_EQ(Must(ReplayCrashes(server.client(), {})).replays(0).verdict(),
            v1::REPLAY_VERDICT_STILL_FAILS);
}

TEST(CrashesTest, AnIdleServerReducesACrashWithoutCountingAJob) {
  TestServer server;
  const std::string id = server.Run(kCrash, Input("f", 50)).crash().id();
  ASSERT_TRUE(Eventually([&] {
    EXPECT_THAT(Must(server.client().ListJobs()).jobs(), IsEmpty());
    return Must(GetCrash(server.client(), id)).reduced();
  }));

  const v1::StoredCrash stored = Must(GetCrash(server.client(), id));
  EXPECT_THAT(stored.crash().reproducer().contents(), Not(HasSubstr("innocent")));
  EXPECT_TRUE(stored.crash().reproducer().verified());
  EXPECT_EQ(stored.count(), 1);
  const v1::GetStatusResponse status = Must(server.client().GetStatus());
  uint64_t jobs = 0;
  for (const auto& [ending, count] : status.finished_jobs()) jobs += count;
  EXPECT_EQ(jobs, 1);
}

TEST(CrashesTest, IdleReducingGivesWayToAJobAndToTheIdleExit) {
  TestServer server({.flags = {"--jobs", "1", "--idle-timeout", "3s"}});
  // Its reduction takes longer than the second between the quiet time and the exit.
  v1::Job hang = PipelineJob("builtin.module(picky{do=hang})", Input("f", 200));
  hang.mutable_timeout()->set_seconds(1);
  const std::string id = Must(server.client().Compile(hang)).crash().id();
  const auto workers = [&] { return ChildrenOf(server.process().pid()).size(); };
  ASSERT_TRUE(Eventually([&] { return workers() == 1; }));
  ASSERT_TRUE(Eventually([&] { return workers() > 1; }));

  EXPECT_EQ(server.Run("builtin.module(cse)", "module {}").outcome(), v1::OUTCOME_OK);
  ASSERT_TRUE(Eventually([&] { return workers() == 1; }));
  EXPECT_FALSE(Must(GetCrash(server.client(), id)).reduced());
  server.client().Disconnect();
  EXPECT_EQ(server.process().Wait().status, 0);
}

TEST(CrashesTest, ACallerNeverGetsAnothersReproducer) {
  const TempFolder folder;
  const std::string padding = "-0123456789abcdef";
  TestServer server(
      {.flags = {"--tokens",
                 folder.Write("tokens", absl::StrCat("ann ann", padding, "\nbob bob", padding,
                                                     "\nops ops", padding, " admin\n"))},
       .tcp = "127.0.0.1:0"});
  Client ann({.server = server.tcp_address(), .token = "ann" + padding});
  Client bob({.server = server.tcp_address(), .token = "bob" + padding});
  Client ops({.server = server.tcp_address(), .token = "ops" + padding});
  const std::string id = Must(ann.Compile(PipelineJob(kCrash, Input("secret")))).crash().id();

  EXPECT_THAT(Must(ListCrashes(bob)).crashes(), IsEmpty());
  EXPECT_TRUE(absl::IsNotFound(GetCrash(bob, id).status()));
  EXPECT_TRUE(absl::IsNotFound(ReplayCrashes(bob, {id}).status()));
  EXPECT_TRUE(absl::IsNotFound(RemoveCrashes(bob, {id}).status()));

  EXPECT_EQ(Must(bob.Compile(PipelineJob(kCrash, Input("much_longer", 9)))).crash().id(), id);
  EXPECT_THAT(Must(GetCrash(bob, id)).DebugString(), Not(HasSubstr("secret")));
  EXPECT_EQ(Must(GetCrash(ops, id)).count(), 2);
  Must(RemoveCrashes(bob, {id}));
  EXPECT_THAT(Must(GetCrash(ann, id)).crash().reproducer().contents(), HasSubstr("secret"));
}

TEST(CrashesTest, AnOperatorCanKeepCrashesOffTheDisk) {
  TestServer server({.flags = {"--no-crash-store"}});
  EXPECT_EQ(server.Run(kCrash, Input()).crash().id(), "");
  EXPECT_FALSE(Exists(server.home() / "crashes.db"));
}

TEST(CrashesTest, AStoreThatCannotBeWrittenCostsAJobOnlyItsId) {
  TestServer server;
  std::filesystem::create_directory(server.home() / "crashes.db");
  const v1::JobResult result = server.Run(kCrash, Input());

  EXPECT_TRUE(result.crash().reproducer().verified());
  EXPECT_EQ(result.crash().id(), "");
  EXPECT_THAT(server.Command({"mlird", "crashes"}).error, HasSubstr("cannot use its crash store"));
  EXPECT_EQ(server.Command({"mlird", "reduce", "-", "-p", kCrash}, Input("f", 3)).status, 0);
}

}  // namespace
}  // namespace mlird::testing
