#include <sys/stat.h>

#include <csignal>
#include <future>

#include "absl/time/clock.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/units.h"
#include "lib/wire/fields.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;

constexpr char kInput[] = "func.func @victim() { return }";
constexpr char kHang[] = "builtin.module(fault{kind=sleep})";

bool HasLoad(TestServer& server, uint32_t running, uint32_t queued) {
  return Eventually([&] {
    const v1::GetStatusResponse status = Must(server.client().GetStatus());
    return status.running_jobs() == running && status.queued_jobs() == queued;
  });
}

bool HasNoChildren(TestServer& server) {
  return Eventually([&] { return ChildrenOf(server.WorkerPid()).empty(); });
}

RunSpec Hanging(const TestServer& server) {
  return server.Spec({"mlird", "compile", "-", "-p", kHang}, kInput);
}

struct Fault {
  std::string kind;
  v1::Outcome outcome;
  v1::CrashKind crash;
};

TEST(IsolationTest, EachFaultGetsItsOutcomeAndSparesTheNeighbours) {
  TestServer server({.flags = {"--jobs", "2", "--max-output", "8M"}});
  const std::string expected = server.Run("builtin.module(cse)", kInput).output();
  for (const Fault& fault :
       std::vector<Fault>{{"segv", v1::OUTCOME_CRASHED, v1::CRASH_KIND_SIGNAL},
                          {"abort", v1::OUTCOME_CRASHED, v1::CRASH_KIND_SIGNAL},
                          {"exit", v1::OUTCOME_CRASHED, v1::CRASH_KIND_EXIT},
                          {"stack-overflow", v1::OUTCOME_CRASHED, v1::CRASH_KIND_STACK_OVERFLOW},
                          {"hang", v1::OUTCOME_TIMED_OUT, v1::CRASH_KIND_TIME_LIMIT},
                          {"memory", v1::OUTCOME_OUT_OF_MEMORY, v1::CRASH_KIND_MEMORY_LIMIT},
                          {"output", v1::OUTCOME_OUT_OF_MEMORY, v1::CRASH_KIND_OUTPUT_LIMIT}}) {
    SCOPED_TRACE(fault.kind);
    v1::Job job = PipelineJob("builtin.module(func.func(fault{kind=" + fault.kind + "}))", kInput);
    job.set_memory_limit_bytes(128 * kMiB);
    if (fault.kind == "hang") *job.mutable_timeout() = ToProto(absl::Milliseconds(300));
    auto faulty = std::async([&] { return Must(server.client().Compile(job)); });
    v1::Job neighbour = PipelineJob("builtin.module(cse)", kInput);
    neighbour.set_no_cache(true);
    do {
      EXPECT_EQ(Must(server.client().Compile(neighbour)).output(), expected);
    } while (faulty.wait_for(std::chrono::seconds(0)) != std::future_status::ready);
    const v1::JobResult result = faulty.get();
    EXPECT_EQ(result.outcome(), fault.outcome);
    EXPECT_EQ(result.crash().kind(), fault.crash);
  }
  EXPECT_EQ(Must(server.client().GetStatus()).workers(0).restarts(), 0);
}

TEST(IsolationTest, TheCommandLineExitsWith3ForACrashAnd4ForALimit) {
  const TestServer server;
  const auto run = [&](const std::string& kind, const std::string& limit) {
    return server.Command(
        {"mlird", "compile", "-", "-p", "builtin.module(fault{kind=" + kind + "})", limit}, kInput);
  };
  EXPECT_EQ(run("segv", "--no-cache").status, 3);
  EXPECT_EQ(run("hang", "--timeout=200ms").status, 4);
  const Finished hog = run("memory", "--memory=100M");
  EXPECT_EQ(hog.status, 4);
  EXPECT_THAT(hog.error, HasSubstr("memory limit of 100 MiB"));
}

TEST(IsolationTest, JobsPastTheSlotsWaitAndCanBeListedAndCancelled) {
  TestServer server({.flags = {"--jobs", "1"}});
  Process first(Hanging(server));
  ASSERT_TRUE(HasLoad(server, 1, 0));
  Process second(server.Spec({"mlird", "compile", "-", "-p", "builtin.module(cse)"}, kInput));
  ASSERT_TRUE(HasLoad(server, 1, 1));
  EXPECT_THAT(server.Command({"mlird", "jobs"}).output,
              ::testing::ContainsRegex("1 +running.*fault.*\n2 +queued.*cse"));

  EXPECT_EQ(server.Command({"mlird", "cancel", "1"}).status, 0);
  const Finished cancelled = first.Wait();
  EXPECT_EQ(cancelled.status, 5);
  EXPECT_THAT(cancelled.error, HasSubstr("job 1 was cancelled"));
  EXPECT_EQ(second.Wait().status, 0);
  EXPECT_THAT(server.Command({"mlird", "cancel", "1"}).error, HasSubstr("no job 1"));
}

TEST(IsolationTest, AClientThatDiesTakesItsRunningOrQueuedJobWithIt) {
  TestServer server({.flags = {"--jobs", "1"}});
  for (const RunSpec& spec :
       {Hanging(server), server.Spec({"mlird-opt", "--fault=kind=hang"}, kInput)}) {
    {
      const Process running(spec);
      ASSERT_TRUE(HasLoad(server, 1, 0));
      {
        const Process queued(spec);
        ASSERT_TRUE(HasLoad(server, 1, 1));
      }
      EXPECT_TRUE(HasLoad(server, 1, 0));
    }
    EXPECT_TRUE(HasLoad(server, 0, 0));
    EXPECT_TRUE(HasNoChildren(server));
  }
}

TEST(IsolationTest, ADeadlineEndsTheJob) {
  TestServer server;
  const auto result =
      server.client().Compile(PipelineJob(kHang, kInput), absl::Now() + absl::Milliseconds(300));
  EXPECT_TRUE(absl::IsDeadlineExceeded(result.status())) << result.status();
  EXPECT_TRUE(HasLoad(server, 0, 0));
  EXPECT_TRUE(HasNoChildren(server));
}

TEST(IsolationTest, AWorkerThatDiesIsReplacedAndItsJobRunsAgain) {
  TestServer server;
  Process job(Hanging(server));
  ASSERT_TRUE(HasLoad(server, 1, 0));
  const pid_t first = server.WorkerPid();
  kill(first, SIGKILL);
  ASSERT_TRUE(Eventually([&] {
    const pid_t now = server.WorkerPid();
    return now != first && now != 0 && !ChildrenOf(now).empty();
  }));
  EXPECT_FALSE(job.HasExited());
  EXPECT_EQ(server.Run("builtin.module(cse)", kInput).outcome(), v1::OUTCOME_OK);
  EXPECT_TRUE(Eventually([&] { return ChildrenOf(server.process().pid()).size() == 1; }));
}

TEST(IsolationTest, AKilledServerLeavesNoProcess) {
  TestServer server;
  const Process job(Hanging(server));
  ASSERT_TRUE(HasLoad(server, 1, 0));
  std::vector<pid_t> processes;
  ASSERT_TRUE(Eventually([&] { return !(processes = ChildrenOf(server.WorkerPid())).empty(); }));
  processes.push_back(server.WorkerPid());
  kill(server.process().pid(), SIGKILL);
  // A zombie, which is for this machine's init to reap, has no memory.
  for (const pid_t pid : processes)
    EXPECT_TRUE(Eventually([&] { return ProportionalSetBytes(pid) == 0; }));
}

TEST(IsolationTest, SigtermFinishesTheJobsAndASecondOneCancelsThem) {
  TestServer server({.flags = {"--jobs", "2"}});
  Process ending(server.Spec({"mlird", "compile", "-", "-p", kHang, "--timeout=1s"}, kInput));
  Process endless(Hanging(server));
  ASSERT_TRUE(HasLoad(server, 2, 0));
  server.client().Disconnect();
  kill(server.process().pid(), SIGTERM);
  EXPECT_EQ(ending.Wait().status, 4);
  EXPECT_FALSE(server.process().HasExited());
  kill(server.process().pid(), SIGTERM);
  EXPECT_EQ(endless.Wait().status, 5);
  EXPECT_EQ(server.process().Wait().status, 0);
  EXPECT_FALSE(Exists(server.home() / "server.sock"));
}

TEST(IsolationTest, AWorkerThatCannotStartGivesItsOwnError) {
  const TempFolder folder;
  const std::string worker = folder.Write("worker", "#!/bin/sh\necho 'libfoo.so is missing' >&2\n");
  chmod(worker.c_str(), 0700);
  const Finished failed = RunProgram({.argv = {BuiltProgram("mlird-server"), "--worker", worker},
                                      .environment = {"MLIRD_HOME=" + folder.path()}});
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.error, HasSubstr("libfoo.so is missing"));
}

}  // namespace
}  // namespace mlird::testing
