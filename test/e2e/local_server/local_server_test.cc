#include <csignal>
#include <filesystem>
#include <list>

#include "gmock/gmock.h"
#include "lib/base/text.h"
#include "test/e2e/local_server/fixture.h"

namespace mlird::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

TEST_F(LocalServerTest, FiftyFirstCallsStartOneServerThatOnlyThisUserReaches) {
  std::list<Process> calls;
  for (int i = 0; i < 25; ++i) {
    calls.emplace_back(Spec({"mlird-opt"}));
    calls.emplace_back(Spec({"mlird", "compile", "--", "mlir-opt"}));
  }
  for (Process& call : calls) EXPECT_EQ(call.Wait(), kCompiled);
  EXPECT_EQ(Status()["finished_jobs"]["ok"], "50");
  EXPECT_EQ(fs::status(folder_ / "home").permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(folder_ / "home/server.sock").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(LocalServerTest, ItKeepsNoneOfItsCallersPipesOpen) {
  RunSpec spec = Spec({"mlird-opt"});
  spec.argv = {"timeout", "30", "bash", "-c", ShellQuote(spec.argv[0]) + " 2>&1 7>&1 | cat"};
  EXPECT_EQ(RunProgram(spec), kCompiled);
}

TEST_F(LocalServerTest, StopEndsItAndItsWorker) {
  EXPECT_EQ(RunProgram(Spec({"mlird", "stop"})), Finished{.output = "No server is running.\n"});
  const nlohmann::json status = Status();
  EXPECT_EQ(RunProgram(Spec({"mlird", "stop"})), Finished{.output = "Stopped the server.\n"});
  EXPECT_EQ(ProportionalSetBytes(status["pid"]), 0);
  EXPECT_TRUE(Ends(status["workers"][0]["pid"]));
  EXPECT_FALSE(Exists(folder_ / "home/server.sock"));
}

TEST_F(LocalServerTest, ItLeavesWhenIdle) {
  environment_.emplace_back("MLIRD_IDLE_TIMEOUT=500ms");
  EXPECT_TRUE(Ends(Status()["pid"]));
  EXPECT_EQ(RunProgram(Spec({"mlird-opt"})), kCompiled);
}

TEST_F(LocalServerTest, ItLeavesWhenItsHomeIsRemoved) {
  const pid_t pid = Status()["pid"];
  fs::remove_all(folder_ / "home");
  EXPECT_TRUE(Ends(pid));
}

TEST_F(LocalServerTest, AStaleSocketIsReplaced) {
  const pid_t pid = Status()["pid"];
  kill(pid, SIGKILL);
  ASSERT_TRUE(Ends(pid));
  ASSERT_TRUE(Exists(folder_ / "home/server.sock"));
  EXPECT_EQ(RunProgram(Spec({"mlird-opt"})), kCompiled);
}

TEST_F(LocalServerTest, ADeepHomeAndAProxyVariableDoNotMatter) {
  environment_ = {
      "MLIRD_HOME=" + folder_ / (std::string(200, 'a') + "/\xC3\xA9 b/" + std::string(200, 'c')),
      "http_proxy=unix:" + folder_ / "no-proxy", "grpc_proxy=unix:" + folder_ / "no-proxy"};
  EXPECT_EQ(RunProgram(Spec({"mlird-opt"})), kCompiled);
  EXPECT_EQ(RunProgram(Spec({"mlird", "compile", "-", "-p", "builtin.module(cse)"})), kCompiled);
}

TEST_F(LocalServerTest, WithoutAHomeItUsesTheXdgFolders) {
  fs::create_directory(folder_ / "run");
  environment_ = {"XDG_RUNTIME_DIR=" + folder_ / "run", "XDG_STATE_HOME=" + folder_ / "state"};
  EXPECT_EQ(RunProgram(Spec({"mlird-opt"})), kCompiled);
  EXPECT_TRUE(Exists(folder_ / "run/mlird/server.sock"));
  EXPECT_TRUE(Exists(folder_ / "state/mlird/server.log"));
}

TEST_F(LocalServerTest, AServerFromAnotherBuildIsReplaced) {
  const pid_t old_pid = Status()["pid"];
  EXPECT_EQ(Status()["pid"], old_pid);

  bin_ = folder_ / "newer/";
  fs::create_directory(bin_);
  for (const char* name : {"mlird", "mlird-server"}) fs::copy_file(BuiltProgram(name), bin_ + name);
  fs::create_symlink(BuiltProgram("mlird-worker"), bin_ + "mlird-worker");
  EXPECT_NE(Status()["pid"], old_pid);
  EXPECT_TRUE(Ends(old_pid));
}

TEST_F(LocalServerTest, ASecondServerDoesNotTakeALiveSocket) {
  const pid_t pid = Status()["pid"];
  const Finished second = RunProgram(Spec({"mlird-server"}));
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.error, HasSubstr("another server is already listening"));
  EXPECT_EQ(Status()["pid"], pid);
}

TEST_F(LocalServerTest, AHomeThatCannotBeMadeIsNamed) {
  environment_ = {"MLIRD_HOME=" + folder_.Write("file", "") + "/home"};
  const Finished failed = RunProgram(Spec({"mlird-opt"}));
  EXPECT_EQ(failed.status, 5);
  EXPECT_THAT(failed.error, HasSubstr("file/home"));
}

}  // namespace
}  // namespace mlird::testing
