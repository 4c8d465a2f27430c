#include "mlird/farm.h"

#include <csignal>
#include <list>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "test/support/test_farm.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;

constexpr char kPipeline[] = "builtin.module(canonicalize)";
constexpr char kHang[] = "builtin.module(fault{kind=sleep})";

std::string Module(int number) {
  return absl::StrCat("func.func @f() -> i32 {\n  %0 = arith.constant ", number,
                      " : i32\n  %1 = arith.addi %0, %0 : i32\n  return %1 : i32\n}\n");
}

std::string Folded(int number) {
  const std::string name = absl::StrCat("%c", 2 * number, "_i32");
  return absl::StrCat("module {\n  func.func @f() -> i32 {\n    ", name, " = arith.constant ",
                      2 * number, " : i32\n    return ", name, " : i32\n  }\n}\n\n");
}

class FarmTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!TestFarm::CanRun()) GTEST_SKIP() << "HAProxy or Redis is not installed";
    farm_ = std::make_unique<TestFarm>(
        3, std::vector<std::string>{"--jobs=1", "--worker", TestWorkerProgram()});
  }

  v1::JobResult Compile(int number, const std::string& server = "") {
    v1::JobResult result =
        Must(Client(farm_->Options(server)).Compile(PipelineJob(kPipeline, Module(number))));
    EXPECT_EQ(result.output(), Folded(number));
    return result;
  }

  v1::GetStatusResponse Status(const std::string& server) {
    return Must(Client(farm_->Options(server)).GetStatus());
  }

  RunSpec On(const std::string& server, std::vector<std::string> argv) {
    RunSpec spec = farm_->Spec(std::move(argv), Module(1));
    spec.environment.push_back("MLIRD_FARM_SERVER=" + server);
    return spec;
  }

  std::unique_ptr<TestFarm> farm_;
};

TEST_F(FarmTest, KillingOneOfThreeServersInABatchOf5000LosesNoJobAndChangesNoOutput) {
  constexpr int kJobs = 5'000;
  std::string manifest;
  for (int i = 0; i < kJobs; ++i) {
    const std::string input = farm_->files().Write(absl::StrCat(i, ".mlir"), Module(i));
    manifest +=
        nlohmann::json{{"input", input}, {"pipeline", kPipeline}, {"output", input + ".out"}}
            .dump() +
        "\n";
  }
  Process batch(farm_->Spec({"mlird", "batch", farm_->files().Write("jobs.jsonl", manifest)}));
  Client victim(farm_->Options("mlird2"));
  for (v1::GetStatusResponse status;
       status.cache().misses() < kJobs / 10 || status.queued_jobs() == 0;) {
    ASSERT_FALSE(batch.HasExited()) << batch.Wait();
    Eventually([&, seen = status.cache().misses()] {
      status = Must(victim.GetStatus());
      return status.cache().misses() > seen + 20 || batch.HasExited();
    });
  }
  kill(farm_->Pid("mlird2"), SIGKILL);

  const Finished finished = batch.Wait();
  ASSERT_EQ(finished.status, 0) << finished;
  for (int i = 0; i < kJobs; ++i) {
    ASSERT_EQ(Contents(farm_->files() / absl::StrCat(i, ".mlir.out")), Folded(i));
  }
  // What the dead server had finished was not run again.
  const uint64_t misses = Status("mlird1").cache().misses() + Status("mlird3").cache().misses();
  EXPECT_LT(misses, kJobs - kJobs / 20);
}

TEST_F(FarmTest, AResultMadeOnOneServerIsAHitOnAnother) {
  // Redis is written after the answer, and a look that comes before that runs the job.
  int number = 0;
  ASSERT_TRUE(Eventually([&] {
    EXPECT_FALSE(Compile(++number, "mlird1").cached());
    return Compile(number, "mlird2").cached();
  }));
  EXPECT_TRUE(Compile(number, "mlird3").cached());
  EXPECT_EQ(Status("mlird3").cache().redis().hits(), 1);
  EXPECT_EQ(Status("mlird3").cache().misses(), 0);
}

TEST_F(FarmTest, EqualRequestsMeetOnOneServerAndLosingRedisCostsOnlyHits) {
  kill(farm_->Pid("redis"), SIGSTOP);
  for (int i = 0; i < 30; ++i) EXPECT_FALSE(Compile(i).cached());
  for (int i = 0; i < 30; ++i) EXPECT_TRUE(Compile(i).cached());
  for (const char* server : {"mlird1", "mlird2", "mlird3"}) {
    EXPECT_GT(Status(server).cache().hits(), 0);
    EXPECT_FALSE(Status(server).cache().redis().connected());
  }
  kill(farm_->Pid("redis"), SIGCONT);
  EXPECT_TRUE(Eventually([&] { return Status("mlird1").cache().redis().connected(); }));
  kill(farm_->Pid("redis"), SIGKILL);
  EXPECT_FALSE(Compile(30, "mlird1").cached());
  EXPECT_TRUE(Compile(30, "mlird1").cached());
}

TEST_F(FarmTest, ADrainingServerGetsNoNewJobsAndItsOwnCanBeFoundAndCancelled) {
  Process hanging(On("mlird2", {"mlird", "compile", "-", "-p", kHang}));
  ASSERT_TRUE(Eventually([&] { return Status("mlird2").running_jobs() == 1; }));
  kill(farm_->Pid("mlird2"), SIGTERM);
  for (int i = 0; i < 20; ++i) Compile(i);
  ASSERT_TRUE(Eventually(
      [&] { return absl::StrContains(farm_->Log("haproxy"), "farm/mlird2 is stopping"); }));

  EXPECT_THAT(RunProgram(farm_->Spec({"mlird", "jobs"})).output,
              HasSubstr("mlird2    1        running"));
  const Finished anywhere = RunProgram(farm_->Spec({"mlird", "cancel", "1"}));
  EXPECT_EQ(anywhere.status, 2);
  EXPECT_THAT(anywhere.error, HasSubstr("MLIRD_FARM_SERVER"));
  EXPECT_EQ(RunProgram(On("mlird2", {"mlird", "cancel", "1"})).status, 0);
  EXPECT_THAT(hanging.Wait().error, HasSubstr("was cancelled"));
  EXPECT_TRUE(Eventually([&] {
    return nlohmann::json::parse(
               RunProgram(farm_->Spec({"mlird", "farm", "--json"})).output)["servers"]
               .size() == 2;
  }));
}

TEST_F(FarmTest, CallsOnAFrozenServerGoToAnother) {
  kill(farm_->Pid("mlird2"), SIGSTOP);
  RunSpec named = On("mlird2", {"mlird", "compile", "-", "-p", kPipeline});
  named.environment.emplace_back("MLIRD_RETRY_TIME=0");
  Process pinned(named);
  std::list<Process> calls;
  for (int i = 0; i < 20; ++i)
    calls.emplace_back(farm_->Spec({"mlird", "compile", "-", "-p", kPipeline}, Module(i)));
  int number = 0;
  for (Process& call : calls) {
    ASSERT_TRUE(Eventually([&] { return call.HasExited(); }));
    EXPECT_EQ(call.Wait(), Finished{.output = Folded(number++)});
  }
  ASSERT_TRUE(Eventually([&] { return pinned.HasExited(); }));
  EXPECT_EQ(pinned.Wait().status, 5);
  kill(farm_->Pid("mlird2"), SIGCONT);
}

TEST_F(FarmTest, ACallForAnUnknownServerReachesNoOther) {
  RunSpec spec = On("mlird9", {"mlird", "stop"});
  spec.environment.emplace_back("MLIRD_RETRY_TIME=0");
  EXPECT_EQ(RunProgram(spec).status, 5);
  Client client(farm_->Options());
  EXPECT_EQ(Must(FindFarmServers(client)).size(), 3);
}

TEST_F(FarmTest, AnAdministratorSeesTheWholeFarmsCrashes) {
  const auto crash = [&](const std::string& server, const std::string& kind) {
    const Finished crashed = RunProgram(On(server, {"mlird", "compile", "-", "--json", "-p",
                                                    "builtin.module(fault{kind=" + kind + "})"}));
    return nlohmann::json::parse(crashed.output)["crash"]["id"].get<std::string>();
  };
  const auto crashes = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"mlird", "crashes", "--json"});
    const Finished finished = RunProgram(farm_->Spec(std::move(words)));
    EXPECT_EQ(finished.status, 0) << finished;
    return nlohmann::json::parse(finished.output);
  };
  const std::string segv = crash("mlird1", "segv");
  ASSERT_EQ(crash("mlird2", "segv"), segv);
  const std::string abort = crash("mlird3", "abort");

  nlohmann::json list = crashes({})["crashes"];
  ASSERT_EQ(list.size(), 2);
  EXPECT_EQ(list[0]["id"], abort);
  EXPECT_EQ(list[1]["count"], "2");
  EXPECT_EQ(crashes({"show", segv.substr(0, 6)})["count"], "2");
  EXPECT_NE(crashes({"show", abort})["crash"]["reproducer"]["contents"], "");
  EXPECT_EQ(crashes({"replay"})["replays"].size(), 2);
  EXPECT_EQ(RunProgram(farm_->Spec({"mlird", "crashes", "rm", segv, "nothing"})).status, 2);
  EXPECT_EQ(crashes({"rm", segv})["ids"].size(), 1);
  EXPECT_EQ(crashes({})["crashes"].size(), 1);
}

TEST(FallbackTest, OnlyAJobGoesToTheLocalServerAndOnlyIfTheOtherIsUnavailable) {
  TestServer remote({.tcp = "127.0.0.1:0"});
  const TempFolder home;
  const auto run = [&](std::vector<std::string> argv, const std::string& fallback,
                       const std::string& server) {
    RunSpec spec = remote.Spec(std::move(argv), Module(1));
    spec.environment = {"MLIRD_SERVER=" + server, "MLIRD_HOME=" + home.path(),
                        "MLIRD_FALLBACK=" + fallback, "MLIRD_RETRY_TIME=0"};
    return RunProgram(spec);
  };
  const std::string address = remote.tcp_address();
  const std::vector<std::string> compile = {"mlird", "compile", "-", "-p", kPipeline};
  const Finished expected = {.output = Folded(1)};
  EXPECT_EQ(run(compile, "local", address), expected);
  EXPECT_FALSE(Exists(home / "server.sock"));

  kill(remote.process().pid(), SIGKILL);
  remote.process().Wait();
  EXPECT_EQ(run(compile, "", address).status, 5);
  EXPECT_EQ(run(compile, "yes", address).status, 2);
  for (const std::string& server : {address, remote.address()}) {
    EXPECT_EQ(run(compile, "local", server), expected);
    EXPECT_EQ(run({"mlird-opt", "--canonicalize"}, "local", server), expected);
    EXPECT_EQ(run({"mlird", "compile", "--", "mlir-opt", "--canonicalize"}, "local", server),
              expected);
  }
  EXPECT_EQ(run({"mlird", "stop"}, "local", address).status, 5);
  EXPECT_EQ(run({"mlird", "stop"}, "", "").output, "Stopped the server.\n");
}

}  // namespace
}  // namespace mlird::testing
