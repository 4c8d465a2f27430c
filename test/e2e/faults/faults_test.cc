// Many clients send mixed jobs while children, workers, clients and the server are killed, stopped
// and resumed, and the disk fills. MLIRD_FULL_FAULT_TEST makes it 64 clients and 100,000 jobs.

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include <atomic>
#include <csignal>
#include <map>
#include <mutex>
#include <random>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "gtest/gtest.h"
#include "lib/base/process.h"
#include "lib/base/units.h"
#include "lib/wire/fields.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

// A small file system that only this test's processes see. Mounting one takes root.
class SmallDisk {
 public:
  SmallDisk()
      : mounted_(unshare(CLONE_NEWNS) == 0 && mount("", "/", "", MS_REC | MS_PRIVATE, "") == 0 &&
                 mount("tmpfs", path().c_str(), "tmpfs", 0, "size=8m") == 0) {
    if (!mounted_) std::cout << "The disk will not fill: no file system can be mounted here.\n";
  }
  ~SmallDisk() { umount2(path().c_str(), MNT_DETACH); }

  const std::string& path() const { return folder_.path(); }

  void FillOrEmpty() const {
    const std::string filler = folder_ / "filler";
    if (!mounted_ || unlink(filler.c_str()) == 0) return;
    const Descriptor file(open(filler.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    EXPECT_FALSE(WriteAll(file.get(), std::string(9 * kMiB, 'x')).ok());
  }

 private:
  const TempFolder folder_;
  const bool mounted_;
};

class FaultTest : public ::testing::Test {
 protected:
  // Sends job number `id`, and returns what kind of answer it got.
  std::string RunJob(Client& client, int id) {
    const std::string name = absl::StrCat("job", id, "x");
    const std::string good = absl::StrFormat(
        "func.func @%s() -> i32 {\n  %%a = arith.constant %d : i32\n  %%b = arith.addi %%a, %%a : "
        "i32\n  return %%b : i32\n}",
        name, id);
    const auto fault = [&](const std::string& kind) {
      return PipelineJob("builtin.module(func.func(fault{kind=" + kind + "}))", good);
    };
    v1::Job job = PipelineJob("builtin.module(canonicalize)", good);
    v1::Outcome expected = v1::OUTCOME_OK;
    const auto dice = std::mt19937(id)() % 200;
    if (dice < 20) {
      job.set_input(name);
      expected = v1::OUTCOME_FAILED;
    } else if (dice < 26) {
      job = fault(dice % 2 == 0 ? "segv" : "exit");
      expected = v1::OUTCOME_CRASHED;
    } else if (dice == 26) {
      job = fault("sleep");
      *job.mutable_timeout() = ToProto(absl::Milliseconds(100));
      expected = v1::OUTCOME_TIMED_OUT;
    } else if (dice == 27) {
      job = fault("memory");
      job.set_memory_limit_bytes(64 * kMiB);
      expected = v1::OUTCOME_OUT_OF_MEMORY;
    } else if (dice == 28) {
      const absl::Status status =
          client.Compile(fault("sleep"), absl::Now() + absl::Milliseconds(200)).status();
      EXPECT_TRUE(status.ok() || !status.message().empty());
      return "given up";
    }

    const absl::StatusOr<v1::JobResult> result = client.Compile(job);
    if (!result.ok()) {
      ADD_FAILURE() << name << " was lost: " << result.status();
      return "lost";
    }
    if (result->crash().signal() == "SIGKILL" && result->outcome() == v1::OUTCOME_CRASHED)
      return "killed";
    EXPECT_EQ(result->outcome(), expected) << name << ": " << result->DebugString();
    if (expected == v1::OUTCOME_OK) {
      EXPECT_EQ(result->output(), absl::StrFormat("module {\n  func.func @%1$s() -> i32 {\n    "
                                                  "%%c%2$d_i32 = arith.constant %2$d : i32\n"
                                                  "    return %%c%2$d_i32 : i32\n  }\n}\n\n",
                                                  name, 2 * id));
    } else if (expected == v1::OUTCOME_FAILED) {
      EXPECT_TRUE(result->diagnostics_size() > 0 &&
                  absl::StrContains(result->diagnostics(0).message(), name));
    }
    return "right";
  }

  // For longer than some jobs' time limit.
  static void Pause(pid_t pid) {
    kill(pid, SIGSTOP);
    absl::SleepFor(absl::Milliseconds(120));
    kill(pid, SIGCONT);
  }

  // Resumes the one that was stopped before. It gets its trace, unless a harm has met its job.
  void StopAClient() {
    ResumeClient();
    tracing_.emplace(
        server_.Spec({"mlird", "trace", "-", "-p", "stamp,stamp", "--diff"}, "module {}"));
    absl::SleepFor(absl::Microseconds(random_() % 20'000));  // At any point of its call.
    kill(tracing_->pid(), SIGSTOP);
  }

  void ResumeClient() {
    if (!tracing_) return;
    kill(tracing_->pid(), SIGCONT);
    const Finished finished = tracing_->Wait();
    tracing_.reset();
    if (finished.status == 0) {
      EXPECT_TRUE(absl::StrContains(finished.output, "a.stamp = 2")) << finished;
    } else {
      EXPECT_TRUE(finished.status == 5 || absl::StrContains(finished.error, "SIGKILL")) << finished;
    }
  }

  void DoHarm(bool may_kill_server) {
    const auto pick = [&](const std::vector<pid_t>& pids) {
      return pids.empty() ? 0 : pids[random_() % pids.size()];
    };
    const pid_t worker = pick(ChildrenOf(server_.process().pid()));
    if (stopped_ != 0) kill(std::exchange(stopped_, 0), SIGCONT);
    const auto dice = random_() % 26;
    if (dice >= 24) {
      Pause(server_.process().pid());
    } else if (dice >= 22) {
      StopAClient();
    } else if (dice >= 20) {
      // The next harm resumes a child.
      if (worker != 0 && dice == 21) stopped_ = pick(ChildrenOf(worker));
      if (stopped_ != 0) kill(stopped_, SIGSTOP);
      if (stopped_ == 0 && worker != 0) Pause(worker);
    } else if (dice < 8) {
      if (const pid_t child = worker == 0 ? 0 : pick(ChildrenOf(worker))) kill(child, SIGKILL);
    } else if (dice < 11) {
      if (worker != 0) kill(worker, SIGKILL);
    } else if (dice < 15) {
      vanishing_.emplace(server_.Spec({"mlird-opt", "--fault=kind=sleep"}));  // Kills the last.
    } else if (dice < 18 || !may_kill_server) {
      disk_.FillOrEmpty();
    } else {
      server_.Restart();
    }
  }

  // One harm for every `kJobsPerHarm` jobs.
  void RunPhase(int jobs, bool may_kill_server) {
    constexpr int kJobsPerHarm = 20;
    const int end = next_job_ + jobs;
    std::vector<std::thread> clients;
    clients.reserve(clients_);
    for (int i = 0; i < clients_; ++i) {
      clients.emplace_back([&, address = i % 2 == 0 ? server_.address() : server_.tcp_address()] {
        Client client({.server = address, .retry_time = absl::Minutes(2)});
        for (int id = 0; (id = next_job_++) < end;) {
          const std::string answer = RunJob(client, id);
          const std::lock_guard lock(mutex_);
          ++answers_[answer];
        }
      });
    }
    for (int due = next_job_ + kJobsPerHarm; due < end; due += kJobsPerHarm) {
      EXPECT_TRUE(Eventually([&] { return next_job_ >= due; }));
      DoHarm(may_kill_server);
    }
    if (stopped_ != 0) kill(std::exchange(stopped_, 0), SIGCONT);
    ResumeClient();
    for (std::thread& client : clients) client.join();
    vanishing_.reset();
  }

  void AwaitRest() {
    EXPECT_TRUE(Eventually([&] {
      const std::vector<pid_t> workers = ChildrenOf(server_.process().pid());
      return Must(server_.client().GetStatus()).running_jobs() == 0 && workers.size() == 1 &&
             ChildrenOf(workers[0]).empty();
    }));
  }

  const bool full_ = !GetEnvironment("MLIRD_FULL_FAULT_TEST").empty();
  const int clients_ = full_ ? 64 : 16;
  const int jobs_ = full_ ? 100'000 : 1'500;
  SmallDisk disk_;
  TestServer server_{{.flags = {"--jobs=4"}, .tcp = "127.0.0.1:0", .state_folder = disk_.path()}};
  std::optional<Process> vanishing_;
  std::optional<Process> tracing_;
  pid_t stopped_ = 0;
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed)
  std::atomic<int> next_job_ = 1;
  std::mutex mutex_;
  std::map<std::string, int> answers_;
};

TEST_F(FaultTest, EveryJobGetsItsOwnAnswerAndNothingLeaks) {
  RunPhase(jobs_ * 4 / 10, /*may_kill_server=*/true);

  // One server lives through the rest, so that what it leaks can add up.
  RunPhase(jobs_ * 2 / 10, /*may_kill_server=*/false);
  AwaitRest();
  const pid_t pid = server_.process().pid();
  const int descriptors = CountDescriptors(pid);
  const uint64_t memory = ProportionalSetBytes(pid);

  RunPhase(jobs_ * 4 / 10, /*may_kill_server=*/false);
  AwaitRest();
  EXPECT_TRUE(Eventually([&] { return CountDescriptors(pid) <= descriptors; }))
      << CountDescriptors(pid) << " descriptors, from " << descriptors;
  if (!kIsSanitized) {
    EXPECT_TRUE(Eventually([&] { return ProportionalSetBytes(pid) <= memory + 2 * kMiB; }));
  }

  EXPECT_GT(answers_["right"], jobs_ * 9 / 10);
  for (const auto& [answer, count] : answers_) std::cout << count << " " << answer << ", ";
  std::cout << "descriptors " << descriptors << " to " << CountDescriptors(pid) << ", memory "
            << FormatSize(memory) << " to " << FormatSize(ProportionalSetBytes(pid)) << "\n";
}

}  // namespace
}  // namespace mlird::testing
