// Two checkouts of one project share the results that do not depend on where they are.

#include <regex>

#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "mlird/jobs.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

constexpr char kLibrary[] = R"(module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) { transform.yield }
})";

// NVVM puts the file's name into the assertion's message, and PTX spells that as numbers.
constexpr char kAssertion[] = R"(gpu.module @kernels [#nvvm.target] {
  gpu.func @check(%holds: i1) kernel {
    cf.assert %holds, "broken"
    gpu.return
  }
})";

class CheckoutsTest : public ::testing::Test {
 protected:
  // Runs the command in two checkouts, with "ROOT" for their paths there and in the input, and says
  // whether the second was answered from the cache. Either way it has to get its own answer.
  bool IsShared(const std::vector<std::string>& command,
                const std::string& input = "func.func @f() { return }") {
    const TempFolder top;
    v1::JobResult result;
    for (const std::string name : {"first", "the second's"}) {
      const auto placed = [&](const std::string& text) {
        return absl::StrReplaceAll(text, {{"ROOT", top / name}});
      };
      top.Write(name + "/src/in.mlir", absl::StrReplaceAll(input, {{"FIRST", top / "first"}}));
      top.Write(name + "/lib/library.mlir", kLibrary);
      top.Write(name + "/build/flags", "--cse");
      std::vector<std::string> words = {"mlir-opt"};
      for (const std::string& word : command) words.push_back(placed(word));
      v1::Job job = Must(MakeSealedCommandJob(words, top / name + "/build"));
      result = Must(server_.client().Compile(job));
      EXPECT_EQ(result.outcome(), v1::OUTCOME_OK) << result.DebugString();
      EXPECT_TRUE(Must(server_.client().Compile(job)).cached());
      job.set_no_cache(true);
      EXPECT_EQ(Substance(result), Substance(Must(server_.client().Compile(job))));
    }
    return result.cached();
  }

  static std::string Substance(v1::JobResult result) {
    result.clear_cached();
    result.clear_job_id();
    result.clear_queue_time();
    result.clear_run_time();
    // A GPU object says how long it took to make.
    return std::regex_replace(result.DebugString(), std::regex("InMs = [0-9]+"), "");
  }

  TestServer server_;
};

TEST_F(CheckoutsTest, AResultThatDoesNotHoldThePathIsShared) {
  EXPECT_TRUE(IsShared({"../src/in.mlir", "--cse", "-o", "out.mlir"}));
  EXPECT_TRUE(IsShared({"../src/in.mlir", "--mlir-print-debuginfo"}));
  EXPECT_TRUE(IsShared({"--canonicalize", "ROOT/src/in.mlir", "-o", "ROOT/build/out.mlir"}));
  EXPECT_TRUE(
      IsShared({"ROOT/src/in.mlir",
                "--transform-preload-library=transform-library-paths=\"ROOT/lib/library.mlir\"",
                "--transform-interpreter"}));
}

TEST_F(CheckoutsTest, AResultThatHoldsThePathInAnyFormIsNot) {
  EXPECT_FALSE(IsShared({"ROOT/src/in.mlir", "--mlir-print-debuginfo"}));
  EXPECT_FALSE(IsShared({"ROOT/src/in.mlir", "--emit-bytecode"}));
  EXPECT_FALSE(IsShared({"ROOT/src/in.mlir", "--fault=kind=bad-utf8"}));
  EXPECT_FALSE(IsShared({"ROOT/src/in.mlir", "-o", "ROOT/elsewhere.mlir"}));
  EXPECT_FALSE(
      IsShared({"ROOT/src/in.mlir", "--convert-gpu-to-nvvm", "--gpu-module-to-binary=format=isa"},
               kAssertion));
}

TEST_F(CheckoutsTest, AJobThatMayUseThePathOtherwiseIsNot) {
  EXPECT_FALSE(IsShared({"../src/in.mlir", "@flags"}));
  EXPECT_FALSE(IsShared({"../src/in.mlir", "--errand-label=ROOT/build/flags"}));
  EXPECT_FALSE(IsShared({"ROOT/src/in.mlir"}, "module {} // FIRST/src/in.mlir"));
}

}  // namespace
}  // namespace mlird::testing
