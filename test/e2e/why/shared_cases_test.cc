// The reasons for the known failures, and the corpus with the reasons on and off.

#include <atomic>
#include <filesystem>
#include <set>
#include <thread>

#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "mlird/jobs.h"
#include "mlird/why.h"
#include "nlohmann/json.hpp"
#include "test/support/shared_lists.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class SharedCasesTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (SharedFolder().empty()) GTEST_SKIP() << "MLIRD_SHARED is not set";
  }

  const std::string failures_ = SharedFolder() + "/failures/";
  TestServer server_{{.test_worker = false}};
};

TEST_F(SharedCasesTest, EveryFailureToLegalizeIsReportedWithItsOpAndReason) {
  const std::vector<nlohmann::json> cases = ReadList("failures/legalize.jsonl");
  ASSERT_FALSE(cases.empty());
  for (const nlohmann::json& known : cases) {
    const auto text = [&](const char* key) { return known[key].get<std::string>(); };
    SCOPED_TRACE(text("id"));
    const std::string file = failures_ + text("file");
    const bool fails = known["stock_exit"].get<int>() != 0;
    v1::WhyRequest request;
    *request.mutable_job() = Must(MakePipelineJob(file, text("pipeline")));
    request.set_skip_other_passes(true);
    const v1::WhyReport report = Must(AskWhy(server_.client(), request)).report();

    ASSERT_GT(report.ops_size(), 0);
    const v1::UnconvertedOp& op = report.ops(0);
    EXPECT_EQ(op.name(), text("op"));
    EXPECT_EQ(report.kinds(0).count(), 1);
    EXPECT_EQ(op.fails_pass(), fails);
    EXPECT_EQ(op.cause() == v1::UNCONVERTED_CAUSE_NO_PATTERN, text("kind") == "no-pattern");
    EXPECT_EQ(op.cause() == v1::UNCONVERTED_CAUSE_ILLEGAL_RESULT, text("kind") == "nested");

    std::vector<std::string> wanted = known.value("creates", std::vector<std::string>());
    if (!known["reason"].is_null()) wanted.push_back(text("reason"));
    if (text("kind") == "no-pattern") wanted.emplace_back("has no pattern");
    if (wanted.empty()) wanted.emplace_back("gave no reason");
    const Finished why =
        server_.Command({"mlird", "why", file, "-p", text("pipeline"), "--skip-other-passes"});
    const Finished compiled = server_.Command({"mlird", "compile", file, "-p", text("pipeline")});
    EXPECT_EQ(why.status, known["stock_exit"].get<int>());
    EXPECT_THAT(compiled.error, HasSubstr(text("stock_says")));
    for (const std::string& words : wanted) {
      EXPECT_THAT(why.output, HasSubstr(words));
      if (fails) EXPECT_THAT(compiled.error, HasSubstr(words));
    }
  }
}

TEST_F(SharedCasesTest, AnUnboundSelfReferenceIsNamedAndABoundOneIsNot) {
  const std::string unbound = failures_ + "controls/di-unbound-self-reference.mlir";
  const std::string bound = failures_ + "controls/di-composite-is-own-scope.mlir";
  for (const std::string command : {"compile", "why"}) {
    for (const Finished& run :
         {server_.Command({"mlird", command, "--", "mlir-translate", "--mlir-to-llvmir", unbound}),
          server_.Command({"mlird", command, unbound, "--emit=llvm"})}) {
      EXPECT_EQ(run.status, 1);
      EXPECT_THAT(run.output + run.error,
                  AllOf(HasSubstr("list.c:4:1: "), HasSubstr("'llvm.func' has a self reference")));
    }
    EXPECT_EQ(server_.Command({"mlird", command, bound, "--emit=llvm"}).status, 0);
  }

  const Finished other_fault = server_.Command({"mlird", "compile", "-", "--emit=llvm"},
                                               Contents(bound) + "func.func @f() { return }");
  EXPECT_THAT(other_fault.error,
              AllOf(HasSubstr("'func.func' was never lowered"), Not(HasSubstr("self reference"))));
}

// All that the stock tool would show of a job.
std::string Visible(const v1::JobResult& result, bool with_messages) {
  v1::JobResult visible;
  visible.set_exit_code(result.exit_code());
  visible.set_exit_signal(result.exit_signal());
  visible.set_output(result.output());
  *visible.mutable_files() = result.files();
  if (with_messages) visible.set_error_output(result.error_output());
  return visible.DebugString();
}

// Some of MLIR's output depends on addresses or threads, so a case passes once both ways have given
// one same answer.
bool IsSameWithReasons(Client& client, const v1::Job& job, bool with_messages) {
  constexpr int kMaxRounds = 20;
  v1::WhyRequest request;
  *request.mutable_job() = job;
  request.set_skip_other_passes(true);
  std::set<std::string> off;
  std::set<std::string> on;
  for (int round = 0; round < kMaxRounds; ++round) {
    const std::string& plain = *off.insert(Visible(Must(client.Compile(job)), with_messages)).first;
    const std::string& watched =
        *on.insert(Visible(Must(AskWhy(client, request)).result(), with_messages)).first;
    if (on.contains(plain) || off.contains(watched)) return true;
  }
  return false;
}

TEST_F(SharedCasesTest, EveryCorpusCaseGivesTheSameOutputWithTheReasonsOn) {
  const std::vector<nlohmann::json> cases = ReadList("corpus/cases.jsonl");
  ASSERT_FALSE(cases.empty());
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(SharedFolder() + "/corpus/upstream");

  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < cases.size(); i = next++) {
      const nlohmann::json& known = cases[i];
      std::vector<std::string> command = known["args"];
      command.insert(command.begin(), known["tool"]);
      v1::Job job = Must(MakeSealedCommandJob(command));
      if (!known["stdin"].is_null()) job.set_input(Contents(known["stdin"]));
      job.set_no_cache(true);
      // So that the diagnostics go through the stock handlers, and get no notes.
      job.mutable_streams()->set_stock(true);
      EXPECT_TRUE(IsSameWithReasons(server_.client(), job, known["deterministic"])) << known["id"];
    }
  };
  {
    std::vector<std::jthread> threads(std::max(2U, std::thread::hardware_concurrency()));
    for (std::jthread& thread : threads) thread = std::jthread(work);
  }
  std::filesystem::current_path(before);
}

}  // namespace
}  // namespace mlird::testing
