// Limits, retries, and what an operator's tools see.

#include <csignal>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/network.h"
#include "nlohmann/json.hpp"
#include "test/support/system.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;

constexpr char kHang[] = "builtin.module(fault{kind=sleep})";

RunSpec Remote(const TestServer& server, std::vector<std::string> argv,
               const std::string& retry_time = "0") {
  RunSpec spec = server.Spec(std::move(argv), "module {}");
  spec.environment = {"MLIRD_SERVER=" + server.tcp_address(), "MLIRD_RETRY_TIME=" + retry_time};
  return spec;
}

uint64_t Count(TestServer& server, const std::string& ending) {
  v1::GetStatusResponse status = Must(server.client().GetStatus());
  return (*status.mutable_finished_jobs())[ending];
}

bool HasJobs(TestServer& server, int count) {
  return Eventually([&] { return Must(server.client().ListJobs()).jobs_size() == count; });
}

TEST(LimitsTest, ARequestPastALimitIsRefusedByTheLimitsName) {
  const TestServer server(
      {.flags = {"--timeout=1m", "--memory=1G", "--max-request=64K"}, .tcp = "127.0.0.1:0"});
  const std::string near = server.files().Write("near.mlir", std::string(100'000, ' '));
  const std::string far = server.files().Write("far.mlir", std::string(5'000'000, ' '));
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"-", "--timeout=2m"}, "limit is 1m; it is set by mlird-server --timeout"},
      {{"-", "--memory=2G"}, "limit is 1 GiB; it is set by mlird-server --memory"},
      {{near}, "limit is 64 KiB; it is set by mlird-server --max-request"},
      {{far}, "--max-request"},
      {{"-", "--toolchain=other"}, "no toolchain 'other'"}};
  for (auto [argv, cause] : cases) {
    argv.insert(argv.begin(), {"mlird", "compile"});
    const Finished refused = RunProgram(Remote(server, argv));
    EXPECT_EQ(refused.status, 5) << cause;
    EXPECT_THAT(refused.error, HasSubstr(cause));
  }
}

TEST(LimitsTest, AFullQueueRefusesAndAPatientClientGetsIn) {
  TestServer server({.flags = {"--jobs=1", "--max-queue=1"}, .tcp = "127.0.0.1:0"});
  // A job is listed while the cache is asked, and the next one could then get ahead of it.
  std::optional<Process> running(
      std::in_place, Remote(server, {"mlird", "compile", "-", "-p", kHang, "--no-cache"}));
  ASSERT_TRUE(HasJobs(server, 1));
  const std::vector<std::string> compile = {"mlird", "compile", "-", "--no-cache"};
  const Process queued(Remote(server, compile));
  ASSERT_TRUE(HasJobs(server, 2));

  const Finished refused = RunProgram(Remote(server, compile));
  EXPECT_EQ(refused.status, 5);
  EXPECT_THAT(refused.error, HasSubstr("--max-queue"));

  Process patient(Remote(server, compile, "1m"));
  ASSERT_TRUE(Eventually([&] { return Count(server, "refused") >= 3; }));
  running.reset();
  EXPECT_EQ(patient.Wait().status, 0);
}

TEST(RetryTest, AJobOutlivesItsServer) {
  TestServer server({.flags = {"--jobs=1"}, .tcp = "127.0.0.1:0"});
  const Process blocker(Remote(server, {"mlird", "compile", "-", "-p", kHang}));
  ASSERT_TRUE(HasJobs(server, 1));
  Process job(Remote(server, {"mlird-opt"}, "1m"));
  ASSERT_TRUE(HasJobs(server, 2));
  server.Restart();
  EXPECT_EQ(job.Wait(), Finished{.output = "module {\n}\n\n"});
}

TEST(RetryTest, ACrashIsNotRetriedAndAnAbsentServerIsNamed) {
  TestServer server({.tcp = "127.0.0.1:0"});
  EXPECT_EQ(
      RunProgram(
          Remote(server, {"mlird", "compile", "-", "-p", "builtin.module(fault{kind=segv})"}, "1m"))
          .status,
      3);
  EXPECT_EQ(Count(server, "crashed"), 1);

  kill(server.process().pid(), SIGKILL);
  server.process().Wait();
  const Finished failed = RunProgram(Remote(server, {"mlird", "compile", "-", "--json"}, "100ms"));
  EXPECT_EQ(failed.status, 5);
  EXPECT_THAT(failed.error, HasSubstr(server.tcp_address() + " is unavailable"));
  EXPECT_EQ(nlohmann::json::parse(failed.output)["error"]["code"], "UNAVAILABLE");
}

TEST(OperationTest, AProxyVariableDoesNotDivertLoopback) {
  const TestServer server({.tcp = "127.0.0.1:0"});
  RunSpec spec = Remote(server, {"mlird-opt"});
  // The server is no HTTP proxy, so a call that took it for one would fail.
  spec.environment.insert(spec.environment.end(),
                          {"no_proxy=", "grpc_proxy=http://" + server.tcp_address()});
  EXPECT_EQ(RunProgram(spec).status, 0);
}

TEST(OperationTest, PrometheusSeesOutcomesLatencyQueueCacheAndRestarts) {
  TestServer server({.flags = {"--metrics=127.0.0.1:0"}});
  for (const char* input : {"module {}", "module {}", "oops"})
    server.Run("builtin.module(cse)", input);
  ASSERT_TRUE(Eventually(
      [&] { return server.process().ErrorSoFar().find("/metrics") != std::string::npos; }));
  const std::string log = server.process().ErrorSoFar();
  const size_t start = log.find("http://");
  const std::string page = RunProgram({.argv = {"curl", "-s", "--noproxy", "*",
                                                log.substr(start, log.find('\n', start) - start)}})
                               .output;
  for (const char* line :
       {"mlird_jobs_total{outcome=\"ok\"} 2\n", "mlird_jobs_total{outcome=\"failed\"} 1\n",
        "mlird_job_run_seconds_bucket{le=\"+Inf\"} 3\n", "mlird_queued_jobs 0\n",
        "mlird_cache_lookups_total{result=\"hit\"} 1\n",
        "mlird_worker_restarts_total{tool=\"mlir-opt\"} 0\n"}) {
    EXPECT_THAT(page, HasSubstr(line));
  }
}

TEST(OperationTest, MetricsAreServedOverIpv6) {
  if (!CheckCanListen("[::1]:0").ok()) GTEST_SKIP() << "this machine has no IPv6";
  const std::string address = absl::StrCat("[::1]:", FreePort());
  const TestServer server({.flags = {"--metrics", address}});
  EXPECT_THAT(RunProgram({.argv = {"curl", "-s", "--noproxy", "*", address + "/metrics"}}).output,
              HasSubstr("mlird_accepting_jobs 1"));
}

TEST(OperationTest, TheGrpcurlExampleCompilesByReflection) {
  if (!IsOnPath("grpcurl")) GTEST_SKIP() << "grpcurl is not on the PATH";
  const TestServer server({.tcp = "127.0.0.1:0"});
  const Finished called =
      RunProgram({.argv = {SourcePath("examples/grpcurl.sh"), server.tcp_address(),
                           SourcePath("examples/sum.mlir")}});
  ASSERT_EQ(called.status, 0) << called;
  std::string output;
  absl::Base64Unescape(nlohmann::json::parse(called.output)["result"]["output"].get<std::string>(),
                       &output);
  EXPECT_THAT(output, HasSubstr("@sum_of_squares"));
}

TEST(OperationTest, HealthTurnsToNotServingWhileTheServerDrains) {
  if (!IsOnPath("grpcurl")) GTEST_SKIP() << "grpcurl is not on the PATH";
  TestServer server({.tcp = "127.0.0.1:0"});
  const auto health = [&] {
    return RunProgram(
        {.argv = {"grpcurl", "-plaintext", server.tcp_address(), "grpc.health.v1.Health/Check"}});
  };
  const auto health_of = [&](const std::string& service) {
    return RunProgram({.argv = {"grpcurl", "-plaintext", "-d", R"({"service": ")" + service + "\"}",
                                server.tcp_address(), "grpc.health.v1.Health/Check"}});
  };
  EXPECT_THAT(health().output, HasSubstr("\"SERVING\"")) << health();
  EXPECT_THAT(health_of("mlird.v1.CompileService").output, HasSubstr("\"SERVING\""));
  EXPECT_THAT(health_of("mlird.v1.Nothing").error, HasSubstr("NotFound"));
  const Process job(Remote(server, {"mlird", "compile", "-", "-p", kHang}));
  ASSERT_TRUE(HasJobs(server, 1));
  kill(server.process().pid(), SIGTERM);
  EXPECT_TRUE(Eventually([&] { return health().output.find("NOT_SERVING") != std::string::npos; }));
  EXPECT_THAT(health_of("mlird.v1.CompileService").output, HasSubstr("NOT_SERVING"));
  EXPECT_THAT(RunProgram(Remote(server, {"mlird-opt"})).error, HasSubstr("the server is stopping"));
}

TEST(OperationTest, SystemdAcceptsTheUnit) {
  if (!IsOnPath("systemd-analyze")) GTEST_SKIP() << "systemd is not installed";
  const TempFolder folder;
  const std::string unit = folder.Write(
      "mlird.service", absl::StrReplaceAll(Contents(SourcePath("examples/mlird.service")),
                                           {{"/usr/local/bin/mlird-server",
                                             "\"" + BuiltProgram("mlird-server") + "\""}}));
  const Finished verified = RunProgram({.argv = {"systemd-analyze", "verify", unit}});
  EXPECT_EQ(verified.status, 0);
  EXPECT_THAT(verified.error, ::testing::Not(HasSubstr("mlird.service")));
}

}  // namespace
}  // namespace mlird::testing
