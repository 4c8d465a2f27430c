// Servers that share a Redis over TCP, which asks for a password.

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "test/support/test_farm.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kPassword[] = "sésame ouvre-toi";

class RedisTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!TestFarm::CanRun()) GTEST_SKIP() << "HAProxy or Redis is not installed";
    StartRedis();
  }

  void StartRedis() {
    redis_.reset();
    const std::string log = folder_.Write("redis.log", "");
    redis_ = std::make_unique<Process>(
        RunSpec{.argv = {"setpriv", "--pdeathsig=KILL", "redis-server", "--bind", "127.0.0.1",
                         "--port", port_, "--requirepass", kPassword, "--save", "", "--dir",
                         folder_.path(), "--logfile", log}});
    Eventually(
        [&] { return absl::StrContains(Contents(log), "Ready to accept") || redis_->HasExited(); });
    ASSERT_FALSE(redis_->HasExited()) << Contents(log);
  }

  TestServerOptions With(const std::string& password_file, const std::string& host = "127.0.0.1") {
    return {.flags = {"--redis", host + ":" + port_, "--redis-password-file",
                      folder_.Write("password", password_file)}};
  }

  Finished Tell(std::vector<std::string> command) const {
    command.insert(command.begin(),
                   {"redis-cli", "-p", port_, "--no-auth-warning", "-a", kPassword});
    return RunProgram({.argv = command});
  }

  // A module that no server has seen.
  std::string NewModule() { return absl::StrCat("func.func private @f", ++modules_, "()"); }

  // Redis is written after the answer, and a look that comes before that runs the job.
  bool EventuallyShare(TestServer& maker, TestServer& taker) {
    return Eventually([&] {
      const std::string module = NewModule();
      const v1::JobResult made = maker.Run("cse", module);
      const v1::JobResult taken = taker.Run("cse", module);
      EXPECT_THAT(made.output(), HasSubstr(module));
      EXPECT_EQ(taken.output(), made.output());
      return taken.cached();
    });
  }

  const TempFolder folder_;
  const std::string port_ = absl::StrCat(FreePort());
  std::unique_ptr<Process> redis_;
  int modules_ = 0;
};

TEST_F(RedisTest, ServersWithThePasswordShareResultsAndDoSoAgainAfterRedisRestarts) {
  TestServer first(With(absl::StrCat(kPassword, "\n")));
  TestServer second(With(absl::StrCat("\xEF\xBB\xBF", kPassword, "\r\n"), "localhost"));
  ASSERT_TRUE(EventuallyShare(first, second)) << second.process().ErrorSoFar();
  StartRedis();
  EXPECT_TRUE(EventuallyShare(second, first));
  EXPECT_THAT(first.process().ErrorSoFar(), Not(HasSubstr(kPassword)));
  EXPECT_THAT(first.Command({"mlird", "status", "--json"}).output, Not(HasSubstr("ouvre")));
}

TEST_F(RedisTest, AServerWithAWrongPasswordOrNoneSaysSoAndGoesOnWithItsDisk) {
  for (const auto& [options, reason] :
       {std::pair(With("open barley"), "WRONGPASS"),
        std::pair(TestServerOptions{.flags = {"--redis", "127.0.0.1:" + port_}}, "NOAUTH")}) {
    TestServer server(options);
    const std::string module = NewModule();
    EXPECT_FALSE(server.Run("cse", module).cached());
    EXPECT_TRUE(server.Run("cse", module).cached());
    EXPECT_FALSE(Must(server.client().GetStatus()).cache().redis().connected());
    EXPECT_THAT(server.process().ErrorSoFar(), HasSubstr(reason));
    EXPECT_THAT(server.process().ErrorSoFar(), Not(HasSubstr("barley")));
  }
}

TEST_F(RedisTest, AServerLogsInAsAUserOfItsOwn) {
  ASSERT_EQ(Tell({"ACL", "SETUSER", "farm", "on", ">barley", "~*", "+get", "+set", "+ping"}).output,
            "OK\n");
  TestServerOptions options = With("barley");
  options.flags.emplace_back("--redis-user=farm");
  TestServer first(options);
  TestServer second(options);
  EXPECT_TRUE(EventuallyShare(first, second)) << first.process().ErrorSoFar();
}

TEST_F(RedisTest, AServerLeavesARedisThatBecameAReplicaAndSaysThatItCannotWrite) {
  TestServer server(With(kPassword));
  const auto redis = [&] {
    server.Run("cse", NewModule());
    return Must(server.client().GetStatus()).cache().redis();
  };
  const auto oldest_link = [&] { return std::stoi(Tell({"CLIENT", "LIST"}).output.substr(3)); };
  ASSERT_TRUE(Eventually([&] { return redis().connected(); }));
  const int link = oldest_link();

  // Of a primary that is down.
  ASSERT_EQ(Tell({"REPLICAOF", "127.0.0.1", absl::StrCat(FreePort())}).output, "OK\n");
  EXPECT_TRUE(Eventually([&] { return redis().write_error().starts_with("READONLY"); }));
  EXPECT_THAT(server.Command({"mlird", "status"}).output, HasSubstr("refuses writes"));
  EXPECT_GT(oldest_link(), link);

  ASSERT_EQ(Tell({"REPLICAOF", "NO", "ONE"}).output, "OK\n");
  EXPECT_TRUE(Eventually([&] { return redis().write_error().empty(); }));
}

}  // namespace
}  // namespace mlird::testing
