// mlird beside the stock tools, on LLVM's own tests and on whole models.

#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "test/support/certificates.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

class CorpusTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (SharedFolder().empty()) GTEST_SKIP() << "scripts/test --shared gives the corpus";
  }

  void ExpectParity(std::vector<std::string> flags,
                    const std::vector<std::string>& environment = {}) const {
    flags.insert(flags.begin(), {"python3", corpus_ + "parity", BuiltProgram("")});
    const Finished parity = RunProgram({.argv = flags, .environment = environment});
    EXPECT_EQ(parity.status, 0) << parity;
    std::cout << parity.output;
  }

  const std::string corpus_ = SharedFolder() + "/corpus/";
};

TEST_F(CorpusTest, TheDropInsMatchTheStockTools) { ExpectParity({}); }

TEST_F(CorpusTest, TheDropInsMatchWithMergedStreams) { ExpectParity({"--merged"}); }

TEST_F(CorpusTest, SealedJobsMatchThroughTlsToAnotherUsersServer) {
  const Authority authority;
  const Authority::Identity identity = authority.Issue("server");
  const TestServer server({.flags = {"--tls-cert", identity.certificate, "--tls-key", identity.key},
                           .test_worker = false,
                           .tcp = "127.0.0.1:0",
                           .as_another_user = true});
  ExpectParity({"--sealed"},
               {"MLIRD_SERVER=" + server.tcp_address(), "MLIRD_TLS_CA=" + authority.certificate()});
}

TEST_F(CorpusTest, EachWorkloadGivesTheStockTextAndAnObjectFile) {
  const TestServer server({.test_worker = false});
  int workloads = 0;
  for (const absl::string_view line :
       absl::StrSplit(Contents(corpus_ + "workloads.jsonl"), '\n', absl::SkipEmpty())) {
    const nlohmann::json workload = nlohmann::json::parse(line);
    const std::string file = corpus_ + workload["file"].get<std::string>();
    const std::string pipeline = workload["pipeline"];
    SCOPED_TRACE(file);
    Process object(
        server.Spec({"mlird", "compile", file, "-p", pipeline, "--emit=obj", "-o", "model.o"}));
    const Finished stock =
        RunProgram({.argv = {StockProgram("mlir-opt"), file, "--pass-pipeline=" + pipeline}});
    ASSERT_EQ(stock.status, 0);
    EXPECT_EQ(server.Command({"mlird", "compile", file, "-p", pipeline}), stock);
    EXPECT_EQ(object.Wait(), Finished{});
    EXPECT_THAT(RunProgram({.argv = {StockProgram("llvm-nm"), server.files() / "model.o"}}).output,
                ::testing::HasSubstr(" T "));
    ++workloads;
  }
  EXPECT_GT(workloads, 0);
}

}  // namespace
}  // namespace mlird::testing
