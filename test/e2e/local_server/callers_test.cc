// A local server belongs to all who call it, and not to the first one.

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <list>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "lib/base/files.h"
#include "lib/base/installation.h"
#include "lib/base/socket.h"
#include "test/e2e/local_server/fixture.h"

namespace mlird::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

// Root is above some limits. So where the test is root, its calls are those of a user who has no
// other process.
class CallersTest : public LocalServerTest {
 protected:
  CallersTest() {
    if (geteuid() != 0) return;
    const uid_t user = 2'000'000 + getpid();
    bin_ = folder_ / "bin/";
    fs::create_directory(bin_);
    for (const char* name : {"mlird", "mlird-opt", "mlird-server", "mlird-worker"}) {
      std::error_code error;
      fs::create_hard_link(fs::canonical(BuiltProgram(name)), bin_ + name, error);
      if (error) fs::copy_file(BuiltProgram(name), bin_ + name);
    }
    EXPECT_EQ(chown(folder_.path().c_str(), user, user), 0);
    launcher_ = {"setpriv", absl::StrCat("--reuid=", user), absl::StrCat("--regid=", user),
                 "--clear-groups"};
  }

  // `limiter` is a command that runs another, such as nice.
  RunSpec Under(const std::vector<std::string>& limiter, std::vector<std::string> argv) const {
    RunSpec spec = Spec(std::move(argv));
    spec.argv.insert(spec.argv.begin() + std::ssize(launcher_), limiter.begin(), limiter.end());
    return spec;
  }

  void ExpectAllAreServedUnder(const std::string& limit) const {
    const RunSpec first = Under({"prlimit", limit}, {"mlird-opt"});
    ASSERT_EQ(RunProgram(first), kCompiled);
    const auto pid = [&] {
      return nlohmann::json::parse(
          RunProgram(Under({"prlimit", limit}, {"mlird", "status", "--json"})).output)["pid"];
    };
    const pid_t server = pid();
    // Stopped, it finds them all at its door at once.
    kill(server, SIGSTOP);
    std::list<Process> calls;
    for (int i = 0; i < 120; ++i) {
      calls.emplace_back(Under({"prlimit", limit}, {"mlird-opt"}));
      // A limit on processes may keep the caller itself from starting.
      ASSERT_TRUE(Eventually([&] {
        return calls.back().HasExited() || ProcFile(calls.back().pid(), "comm") == "mlird-opt\n";
      }));
    }
    kill(server, SIGCONT);
    for (Process& call : calls) {
      const Finished finished = call.Wait();
      if (finished == kCompiled) continue;
      EXPECT_THAT(finished.error,
                  ::testing::ContainsRegex("ulimit -[un]|Resource temporarily unavailable"))
          << finished;
    }
    EXPECT_EQ(RunProgram(first), kCompiled);
    EXPECT_EQ(pid(), server);
    EXPECT_EQ(
        nlohmann::json::parse(
            RunProgram(Under({"prlimit", limit}, {"mlird", "crashes", "--json"})).output)["crashes"]
            .size(),
        0);
  }
};

TEST_F(CallersTest, LaterJobsHaveNoneOfTheFirstCallersLimits) {
  cpu_set_t own;
  sched_getaffinity(0, sizeof own, &own);
  for (const std::vector<std::string>& limiter :
       std::vector<std::vector<std::string>>{{"prlimit", "--fsize=10000000", "--cpu=50"},
                                             {"prlimit", "--fsize=1000:", "--cpu=50:"},
                                             {"nice", "-n", "15"},
                                             {"taskset", "-c", absl::StrCat(sched_getcpu())}}) {
    SCOPED_TRACE(limiter[0] + " " + limiter[1]);
    ASSERT_EQ(RunProgram(Under(limiter, {"mlird-opt"})), kCompiled);
    const pid_t worker = Status()["workers"][0]["pid"];
    EXPECT_THAT(ProcFile(worker, "limits"),
                ::testing::ContainsRegex("cpu time +unlimited.*\nMax file size +unlimited"));
    EXPECT_LE(getpriority(PRIO_PROCESS, worker), getpriority(PRIO_PROCESS, 0));
    cpu_set_t cores;
    ASSERT_EQ(sched_getaffinity(worker, sizeof cores, &cores), 0);
    EXPECT_GE(CPU_COUNT(&cores), CPU_COUNT(&own));
    ASSERT_EQ(RunProgram(Spec({"mlird", "stop"})).status, 0);
  }
}

TEST_F(CallersTest, ManyCallersUnderALimitOnProcessesAreServedOrToldOfIt) {
  if (launcher_.empty()) GTEST_SKIP() << "this user has other processes";
  ExpectAllAreServedUnder("--nproc=100");
}

TEST_F(CallersTest, ManyCallersUnderALimitOnFilesAreServedOrToldOfIt) {
  ExpectAllAreServedUnder("--nofile=256");
}

TEST_F(CallersTest, ADescriptorThatTheServerHasNoRoomForIsNamed) {
  const Finished finished = RunProgram(
      Under({"bash", "-c", R"(exec 255</dev/null; ulimit -n 256; exec "$0")"}, {"mlird-opt"}));
  if (finished == kCompiled) return;
  EXPECT_THAT(finished.error, HasSubstr("ulimit -n")) << finished;
  EXPECT_EQ(finished.status, 5);
}

TEST_F(LocalServerTest, OneWhoseHomeWasRemovedLeavesItsSuccessorsSocketAlone) {
  const pid_t old_pid = Status()["pid"];
  kill(old_pid, SIGSTOP);
  fs::remove_all(folder_ / "home");
  const pid_t new_pid = Status()["pid"];
  kill(old_pid, SIGCONT);
  EXPECT_TRUE(Ends(old_pid));
  EXPECT_EQ(Status()["pid"], new_pid);
}

TEST_F(LocalServerTest, AMachineThatSharesItsHomeWithAnotherHasAServerOfItsOwn) {
  // From here, the other's server is a lock that is held, and a socket that leads nowhere.
  const pid_t other = Status()["pid"];
  kill(other, SIGKILL);
  ASSERT_TRUE(Ends(other));
  const Descriptor lock =
      Must(LockFile(SocketLockPath(folder_ / "home/server.sock"), /*wait=*/true));

  EXPECT_EQ(RunProgram(Spec({"mlird-opt"})), kCompiled);
  EXPECT_EQ(Status()["finished_jobs"]["ok"], "1");
  EXPECT_EQ(RunProgram(Spec({"mlird", "stop"})).output, "Stopped the server.\n");
  EXPECT_TRUE(Exists(folder_ / "home/server.sock"));
}

TEST_F(LocalServerTest, ACallerWithOtherMountsGetsItsOwnFiles) {
  if (RunProgram({.argv = {"unshare", "--mount", "true"}}).status != 0)
    GTEST_SKIP() << "this user cannot mount";
  folder_.Write("work/in.mlir", "module @outside {}");
  folder_.Write("inside/in.mlir", "module @inside {}");
  const pid_t pid = Status()["pid"];
  launcher_ = {"unshare", "--mount", "sh", "-c", R"(mount --bind inside work && exec "$0" "$@")"};
  for (std::vector<std::string> argv : std::vector<std::vector<std::string>>{
           {"mlird-opt"}, {"mlird", "compile"}, {"mlird", "compile", "--", "mlir-opt"}}) {
    argv.insert(argv.end(), {folder_ / "work/in.mlir", "-o", folder_ / "work/out.mlir"});
    EXPECT_EQ(RunProgram(Spec(argv)), Finished());
    EXPECT_THAT(Contents(folder_ / "inside/out.mlir"), HasSubstr("@inside"));
    EXPECT_FALSE(Exists(folder_ / "work/out.mlir"));
    fs::remove(folder_ / "inside/out.mlir");
  }
  launcher_.clear();
  EXPECT_EQ(Status()["pid"], pid);
}

}  // namespace
}  // namespace mlird::testing
