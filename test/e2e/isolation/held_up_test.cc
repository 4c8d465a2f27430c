// Jobs that somebody kills, stops or keeps waiting. None of that is the compiler's fault.

#include <csignal>
#include <list>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/text.h"
#include "mlird/crashes.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr char kHang[] = "fault{kind=hang}";

class HeldUpTest : public ::testing::Test {
 protected:
  bool HasRunning(uint32_t count) {
    return Eventually([&] { return Must(server_.client().GetStatus()).running_jobs() == count; });
  }

  // Waits for a child that has been in an endless loop for a while.
  pid_t BusyChild() {
    pid_t busy = 0;
    EXPECT_TRUE(Eventually([&] {
      for (const pid_t child : ChildrenOf(server_.WorkerPid())) {
        clockid_t clock = 0;
        timespec time = {};
        if (clock_getcpuclockid(child, &clock) == 0 && clock_gettime(clock, &time) == 0 &&
            absl::DurationFromTimespec(time) > absl::Milliseconds(150)) {
          busy = child;
        }
      }
      return busy != 0;
    }));
    return busy != 0 ? busy : server_.WorkerPid();
  }

  // A trace far larger than a connection's buffers, whose client is stopped as by Ctrl-Z.
  void StartStoppedTrace(const std::string& last_pass) {
    std::string input;
    for (uint64_t i = 0, x = 1; i < 30'000; ++i) {
      absl::StrAppend(&input, "func.func private @f", x = x * 6364136223846793005 + 1, "()\n");
    }
    std::string pipeline;
    for (int i = 0; i < 12; ++i) pipeline += "stamp,";
    const uint32_t running = Must(server_.client().GetStatus()).running_jobs();
    const pid_t worker = server_.WorkerPid();
    kill(worker, SIGSTOP);
    clients_.emplace_back(
        server_.Spec({"mlird", "trace", "-", "--diff", "-p", pipeline + last_pass}, input));
    ASSERT_TRUE(HasRunning(running + 1));
    kill(clients_.back().pid(), SIGSTOP);
    kill(worker, SIGCONT);
  }

  TestServer server_{{.flags = {"--jobs=2"}}};
  std::list<Process> clients_;
};

TEST_F(HeldUpTest, AJobThatSomebodyKilledIsNeitherRepeatedNorStored) {
  for (const int signal : {SIGKILL, SIGTERM, SIGABRT, SIGSEGV}) {
    Process drop_in(server_.Spec({"mlird-opt", "--fault=kind=hang"}, "module {}"));
    kill(BusyChild(), signal);
    ASSERT_TRUE(Eventually([&] { return drop_in.HasExited(); })) << signal;
    EXPECT_EQ(drop_in.Wait().status, -signal);

    Process compile(server_.Spec({"mlird", "compile", "-", "-p", kHang}, "module {}"));
    kill(BusyChild(), signal);
    ASSERT_TRUE(Eventually([&] { return compile.HasExited(); })) << signal;
    EXPECT_THAT(compile.Wait().error, HasSubstr("came from another process"));
  }
  EXPECT_THAT(Must(ListCrashes(server_.client())).crashes(), IsEmpty());
}

TEST_F(HeldUpTest, AStoppedClientsJobRunsToItsEndAndItsAnswerIsKept) {
  StartStoppedTrace("stamp");
  EXPECT_TRUE(HasRunning(0));
  kill(clients_.back().pid(), SIGCONT);
  const Finished finished = clients_.back().Wait();
  EXPECT_EQ(finished.status, 0);
  EXPECT_TRUE(absl::StrContains(finished.output, "a.stamp = 13"));
}

TEST_F(HeldUpTest, StoppedClientsKeepNeitherCancellingNorStoppingFromWorking) {
  StartStoppedTrace("fault{kind=sleep}");
  StartStoppedTrace("fault{kind=sleep}");
  ASSERT_TRUE(server_.client().CancelJob(1).ok());
  EXPECT_TRUE(HasRunning(1));
  EXPECT_EQ(server_.Run("cse", "module {}").outcome(), v1::OUTCOME_OK);
  // Signals that come together count as one.
  EXPECT_TRUE(Eventually([&] {
    kill(server_.process().pid(), SIGTERM);
    return server_.process().HasExited();
  }));
}

TEST_F(HeldUpTest, ALimitHoldsWhileTheWorkerIsStopped) {
  Process job(server_.Spec({"mlird", "compile", "-", "-p", kHang, "--timeout=1s"}, "module {}"));
  BusyChild();
  kill(server_.WorkerPid(), SIGSTOP);
  ASSERT_TRUE(Eventually([&] { return job.HasExited(); }));
  EXPECT_EQ(job.Wait().status, 4);

  kill(server_.WorkerPid(), SIGSTOP);
  EXPECT_EQ(server_.Run("cse", "module {}").outcome(), v1::OUTCOME_OK);
}

TEST_F(HeldUpTest, AStoppedJobsTimeOutIsNotStored) {
  Process job(server_.Spec({"mlird", "compile", "-", "-p", kHang, "--timeout=2s"}, "module {}"));
  kill(BusyChild(), SIGSTOP);
  const Finished finished = job.Wait();
  EXPECT_EQ(finished.status, 4);
  EXPECT_THAT(finished.error, HasSubstr("while it was stopped"));
  EXPECT_THAT(Must(ListCrashes(server_.client())).crashes(), IsEmpty());
}

TEST_F(HeldUpTest, StatusSaysThatTheServerIsStopped) {
  kill(server_.process().pid(), SIGSTOP);
  const Finished status = server_.Command({"mlird", "status"});
  kill(server_.process().pid(), SIGCONT);
  EXPECT_EQ(status.status, 5);
  EXPECT_THAT(status.error,
              HasSubstr(absl::StrCat("is stopped; 'kill -CONT ", server_.process().pid())));
}

TEST_F(HeldUpTest, QuestionsPassFullSlotsAndAJobSaysOnATerminalWhatItWaitsFor) {
  for (int i = 0; i < 2; ++i)
    clients_.emplace_back(
        server_.Spec({"mlird", "compile", "-", "--no-cache", "-p", "fault{kind=sleep}"}));
  ASSERT_TRUE(HasRunning(2));
  EXPECT_THAT(server_.Command({"mlird", "passes", "cse"}).output, HasSubstr("cse"));
  EXPECT_EQ(server_.Command({"mlird", "check", "-p", "cse"}).status, 0);

  Process piped(server_.Spec({"mlird", "compile", "-", "--no-cache"}, "module {}"));
  server_.files().Write("in.mlir", "module {}");
  const std::string screen = server_.files().Write("screen", "");
  RunSpec spec = server_.Spec({"mlird"});
  spec.argv = {"script", "-qefc", ShellQuote(spec.argv[0]) + " compile in.mlir", screen};
  Process on_terminal(spec);
  EXPECT_TRUE(Eventually([&] {
    return absl::StrContains(Contents(screen), "waiting for a free slot (2 running, 2 queued)");
  })) << Contents(screen);
  clients_.clear();
  EXPECT_EQ(on_terminal.Wait().status, 0);
  EXPECT_EQ(piped.Wait().error, "");
}

}  // namespace
}  // namespace mlird::testing
