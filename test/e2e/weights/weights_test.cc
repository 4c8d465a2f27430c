// Models whose files are too large to travel in a message.

#include "test/support/weights.h"

#include <fcntl.h>

#include <filesystem>
#include <fstream>

#include "gtest/gtest.h"
#include "lib/base/units.h"
#include "mlird/crashes.h"
#include "nlohmann/json.hpp"
#include "test/support/matchers.h"
#include "test/support/test_farm.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr uint64_t kMebibytes = 72;
constexpr char kPipeline[] = "builtin.module(weigh,canonicalize)";
constexpr char kExtraFunction[] = "func.func @extra() { return }";

class WeightsTest : public ::testing::Test {
 protected:
  WeightsTest() {
    // A program's peak memory starts at that of the process which starts it.
    std::ofstream("/proc/self/clear_refs") << "5";
    WriteModelWithWeights(model_, kMebibytes);
  }

  // Whether `output` is what the compiler makes by itself.
  bool IsRight(const std::string& output, const std::string& pipeline = kPipeline) const {
    RunProgram({.argv = {TestWorkerProgram(), model_, "-p", pipeline, "--emit-bytecode", "-o",
                         folder_ / "expected"}});
    return AreEqualFiles(output, folder_ / "expected");
  }

  std::vector<std::string> Compile(const std::string& pipeline = kPipeline) const {
    return {"mlird", "compile", model_, "-p", pipeline, "--emit=bytecode", "-o", out_, "--json"};
  }

  static Finished OverTcp(const TestServer& server, std::vector<std::string> argv,
                          const std::string& token = "") {
    RunSpec spec = server.Spec(std::move(argv));
    spec.environment.push_back("MLIRD_SERVER=" + server.tcp_address());
    spec.environment.push_back("MLIRD_TOKEN=" + token);
    return RunProgram(spec);
  }

  static uint64_t Received(Client& client) {
    return Must(client.GetStatus()).cache().received_blob_bytes();
  }

  static void ExpectSmall(const Finished& client, TestServer& server) {
    if (kIsSanitized) return;
    EXPECT_LT(client.peak_memory_bytes, 64 * kMiB);
    EXPECT_LT(ProcField(ProcFile(server.process().pid(), "status"), "VmHWM:") * kKiB, 64 * kMiB);
  }

  TempFolder folder_;
  const std::string model_ = folder_ / "modèle one.mlirbc";
  const std::string out_ = folder_ / "out.mlirbc";
};

TEST_F(WeightsTest, TheUsersOwnServerCopiesNoFile) {
  TestServer server;
  const Finished compiled = server.Command(Compile());
  ASSERT_THAT(compiled, Prints(0, "OUTCOME_OK"));
  EXPECT_TRUE(IsRight(out_));
  ExpectSmall(compiled, server);
  EXPECT_FALSE(Exists(server.home() / "blobs"));

  RunSpec piped = server.Spec({"mlird", "compile", model_, "-p", kPipeline, "--emit=bytecode"});
  piped.argv.insert(piped.argv.begin(), {"sh", "-c", R"("$@" | cmp - "$0")", out_});
  EXPECT_EQ(RunProgram(piped).status, 0);
}

TEST_F(WeightsTest, AFailedJobLeavesTheOutputAsItWas) {
  TestServer server;
  folder_.Write("out.mlirbc", "old");
  EXPECT_EQ(server.Command(Compile("fault{kind=error}")).status, 1);
  EXPECT_EQ(Contents(out_), "old");
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder_.path())), 2);
}

TEST_F(WeightsTest, AFileThatIsRewrittenInPlaceIsNotTakenForTheOldOne) {
  TestServer server;
  const std::vector<std::string> weigh = {
      "mlird", "compile", model_, "-p", "weigh,strip-debuginfo", "--mlir-print-local-scope",
      "--json"};
  ASSERT_EQ(server.Command(weigh).status, 0);
  EXPECT_EQ(nlohmann::json::parse(server.Command(weigh).output)["cached"], true);

  const auto time = std::filesystem::last_write_time(model_);
  const Descriptor file(open(model_.c_str(), O_WRONLY | O_CLOEXEC));
  ASSERT_EQ(pwrite(file.get(), "edit", 4, 30 * kMiB + 500 * kKiB), 4);
  std::filesystem::last_write_time(model_, time);
  EXPECT_EQ(nlohmann::json::parse(server.Command(weigh).output)["cached"], false);
}

TEST_F(WeightsTest, ARemoteServerGetsThemOnce) {
  TestServer server({.tcp = "127.0.0.1:0"});
  const Finished first = OverTcp(server, Compile());
  ASSERT_THAT(first, Prints(0, "OUTCOME_OK"));
  EXPECT_TRUE(IsRight(out_));
  ExpectSmall(first, server);
  const uint64_t sent = Received(server.client());
  EXPECT_GE(sent, kMebibytes * kMiB);

  ASSERT_EQ(OverTcp(server, Compile("builtin.module(cse)")).status, 0);
  EXPECT_TRUE(IsRight(out_, "builtin.module(cse)"));
  EXPECT_EQ(Received(server.client()), sent);

  WriteModelWithWeights(model_, kMebibytes, kExtraFunction);
  ASSERT_EQ(OverTcp(server, Compile()).status, 0);
  EXPECT_TRUE(IsRight(out_));
  EXPECT_LE(Received(server.client()), sent + 8 * kMiB);
}

TEST_F(WeightsTest, ChunksThatAreLostOrDamagedAreSentAgain) {
  TestServer server({.flags = {"--no-cache"}, .tcp = "127.0.0.1:0"});
  ASSERT_EQ(OverTcp(server, {"mlird", "why", model_, "-p", "cse", "--skip-other-passes"}).status,
            0);
  auto chunk = std::filesystem::directory_iterator(server.home() / "blobs");
  std::filesystem::resize_file(chunk->path(), 1000);
  std::filesystem::remove((++chunk)->path());
  ASSERT_THAT(OverTcp(server, Compile()), Prints(0, "OUTCOME_OK"));
  EXPECT_TRUE(IsRight(out_));
}

TEST_F(WeightsTest, AnotherCallerHasNeitherThePathNorTheChunks) {
  const std::string one(32, 'a');
  const std::string other(32, 'b');
  TestServer server(
      {.flags = {"--tokens", folder_.Write("tokens", "one " + one + "\nother " + other + "\n")},
       .tcp = "127.0.0.1:0"});
  ASSERT_EQ(OverTcp(server, Compile(), one).status, 0);
  const uint64_t sent = Received(server.client());
  EXPECT_GE(sent, kMebibytes * kMiB);
  ASSERT_EQ(OverTcp(server, Compile(), other).status, 0);
  EXPECT_EQ(Received(server.client()), 2 * sent);
}

TEST_F(WeightsTest, AStockCommandSendsItsLargeFilesInTheSameWay) {
  TestServer server({.tcp = "127.0.0.1:0"});
  ASSERT_EQ(
      OverTcp(server, {"mlird-opt", model_, "-p", kPipeline, "--emit-bytecode", "-o", out_}).status,
      0);
  EXPECT_TRUE(IsRight(out_));
  EXPECT_GE(Received(server.client()), kMebibytes * kMiB);
}

TEST_F(WeightsTest, OnAFarmTheyGoToOneServerWhichRunsTheirJobs) {
  if (!TestFarm::CanRun()) GTEST_SKIP() << "HAProxy or Redis is not installed";
  const TestFarm farm(3, {"--jobs=1", "--worker", TestWorkerProgram()});
  for (const char* pipeline : {kPipeline, "builtin.module(cse)", "builtin.module(weigh)"}) {
    ASSERT_THAT(RunProgram(farm.Spec(Compile(pipeline))), Prints(0, "OUTCOME_OK"));
    EXPECT_TRUE(IsRight(out_, pipeline));
  }
  uint64_t sent = 0;
  for (const char* name : {"mlird1", "mlird2", "mlird3"}) {
    Client client(farm.Options(name));
    sent += Received(client);
  }
  EXPECT_EQ(sent, std::filesystem::file_size(model_));
}

TEST_F(WeightsTest, AFilePastTheLimitIsRefusedBeforeAnyOfItIsSent) {
  for (const char* flag : {"--max-files", "--max-request"}) {
    TestServer server({.flags = {flag, "20M"}, .tcp = "127.0.0.1:0"});
    for (const Finished& refused : {server.Command(Compile()), OverTcp(server, Compile())}) {
      EXPECT_THAT(refused, Prints(5, "limit is 20 MiB"));
      EXPECT_THAT(refused.output, HasSubstr(flag));
    }
    EXPECT_EQ(Received(server.client()), 0U);
  }
}

TEST_F(WeightsTest, AResultPastALoweredLimitIsNotWritten) {
  TestServer server({.flags = {"--max-output", "40M", "--no-crash-store"}});
  const Finished stopped = server.Command(Compile());
  EXPECT_THAT(stopped, Prints(4, "output limit of 40 MiB"));
  ExpectSmall(stopped, server);
  EXPECT_FALSE(Exists(out_));
}

TEST_F(WeightsTest, TheyDoNotCountAsTheJobsMemory) {
  TestServer server;
  std::vector<std::string> command = Compile();
  command.insert(command.end(), {"--memory", "60M"});
  EXPECT_THAT(server.Command(command), Prints(0, "OUTCOME_OK"));
}

TEST_F(WeightsTest, CommandsThatReportOnAJobDoNotPrintItsResult) {
  TestServer server({.flags = {"--max-output", "8M"}});
  const std::vector<std::vector<std::string>> commands = {
      {"mlird", "trace", model_, "-p", "canonicalize"},
      {"mlird", "trace", model_, "-p", "canonicalize", "--html", "page.html"},
      {"mlird", "why", model_, "-p", "canonicalize"},
      {"mlird", "blame", model_, "-p", "canonicalize", "--op", "arith.mulf"},
      {"mlird", "why", "--", "mlir-opt", model_, "--canonicalize"},
      {"mlird", "check", model_, "-p", "canonicalize"},
      {"mlird", "lower", model_}};
  for (const std::vector<std::string>& command : commands) {
    const Finished finished = server.Command(command);
    EXPECT_EQ(finished.status, 0) << command[1] << finished;
    ExpectSmall(finished, server);
  }
  EXPECT_THAT(Must(ListCrashes(server.client())).crashes(), IsEmpty());
}

TEST_F(WeightsTest, AJobResumesWithThemAndWithoutKeepingThem) {
  TestServer server;
  for (const std::string last : {"cse", "symbol-dce", "weigh"}) {
    const std::string pipeline = "builtin.module(canonicalize," + last + ")";
    const auto result = nlohmann::json::parse(server.Command(Compile(pipeline)).output);
    EXPECT_TRUE(IsRight(out_, pipeline));
    if (last == "weigh") EXPECT_EQ(result["resumed_passes"], 1);
  }
  EXPECT_LT(Must(server.client().GetStatus()).cache().size_bytes(), kMiB);
}

TEST_F(WeightsTest, ACrashReportAndAReductionLeaveThemOut) {
  TestServer server;
  const std::string bug = folder_ / "bug.mlir";
  const std::string pipeline = "builtin.module(cse,func.func(fault{kind=segv only=layer7}))";
  const std::vector<std::vector<std::string>> commands = {
      {"mlird", "compile", model_, "-p", pipeline, "--reproducer", bug},
      {"mlird", "compile", "--reproducer", bug, "--", "mlir-opt", model_, "-p", pipeline},
      {"mlird", "reduce", model_, "-p", pipeline, "-o", bug}};
  for (const std::vector<std::string>& command : commands) {
    std::filesystem::remove(bug);
    const Finished finished = server.Command(command);
    EXPECT_EQ(finished.status, command[1] == "reduce" ? 0 : 3) << finished;
    EXPECT_THAT(finished.error, Not(HasSubstr("not verified")));
    ExpectSmall(finished, server);
    ASSERT_LT(std::filesystem::file_size(bug), 64 * kKiB);
    EXPECT_EQ(RunProgram({.argv = {TestWorkerProgram(), bug, "--run-reproducer"}}).status,
              -SIGSEGV);
  }
}

TEST_F(WeightsTest, ACrashThatNeedsThemKeepsThem) {
  TestServer server({.flags = {"--no-idle-reduce"}});
  const std::string bug = folder_ / "bug";
  EXPECT_THAT(
      server.Command({"mlird", "compile", model_, "-p", "weigh{dies}", "--reproducer", bug}),
      Complains(3, "reproducer  verified"));
  EXPECT_TRUE(AreEqualFiles(bug, model_));

  WriteModelWithWeights(model_, 17);
  ASSERT_EQ(server.Command({"mlird", "reduce", model_, "-p", "weigh{dies}", "-o", bug}).status, 0);
  EXPECT_LT(std::filesystem::file_size(bug), 3 * kMiB);
  EXPECT_EQ(RunProgram({.argv = {TestWorkerProgram(), bug, "--run-reproducer"}}).status, -SIGABRT);
}

}  // namespace
}  // namespace mlird::testing
