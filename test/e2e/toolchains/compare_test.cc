#include "test/e2e/toolchains/fixture.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// Its toolchains "a" and "b" differ in what --stamp writes, and only "a" has the calc dialect.
class CompareTest : public ToolchainsTest {
 protected:
  void SetUp() override {
    Rebuild("shared-opt", "first");
    Add({"a", Built("shared-opt")});
    Add({"b", "--pass-plugin", Built("libstamp_plugin.so")});
    folder_.Write("two.mlir", "func.func @f() { return }\nfunc.func @g() { return }\n");
  }

  static std::vector<std::string> Command(std::vector<std::string> job, const std::string& other) {
    job.insert(job.begin(), {"compare", "--toolchain", "a", "--toolchain", other});
    return job;
  }
  Finished Compare(std::vector<std::string> job, const std::string& other = "b") const {
    return Mlird(Command(std::move(job), other));
  }
};

TEST_F(CompareTest, EqualResultsAndEqualErrorsAgree) {
  const Finished agreed = {.output = "a and b agree: each succeeds, with the same result\n"};
  EXPECT_EQ(Compare({"two.mlir", "-p", "canonicalize,cse"}), agreed);
  EXPECT_EQ(Compare({"--", "mlir-opt", "two.mlir", "--cse"}), agreed);
  EXPECT_EQ(Json(Command({"two.mlir", "-p", "cse"}, "b"))["agree"], true);

  folder_.Write("wrong.mlir", "func.func @f() -> i32 { return }\n");
  EXPECT_THAT(Compare({"wrong.mlir"}),
              Prints(0, "agree: each reports an error\nwrong.mlir:1:25: error: "));
}

TEST_F(CompareTest, TheFirstPassAtWhichTheyPartIsNamedWithItsDiff) {
  const std::vector<std::string> job = {
      "two.mlir", "-p", "builtin.module(canonicalize,func.func(cse,stamp),stamp,cse)"};
  EXPECT_THAT(Compare(job),
              AllOf(Prints(1, "a and b differ\n\noutput:\n--- a\n+++ b\n@@ "),
                    Prints(1, "they part at pass 3, stamp, on func.func @f: the IR differs\n"),
                    Prints(1, "\n-func.func @f() attributes {built.by = \"own=first ")));

  nlohmann::json json = Json(Command(job, "b"));
  EXPECT_EQ(json["agree"], false);
  EXPECT_EQ(json["runs"][1]["toolchain"], "b");
  EXPECT_EQ(json["runs"][1]["result"]["outcome"], "OUTCOME_OK");
  EXPECT_EQ(json["differences"][0]["kind"], "DIFFERENCE_KIND_OUTPUT");
  EXPECT_EQ(json["parting"]["pass_name"], "stamp");
  EXPECT_EQ(json["parting"]["pipeline_index"], 2);
}

TEST_F(CompareTest, WrittenFilesAreComparedAndNotKept) {
  EXPECT_THAT(
      Compare({"--", "mlir-opt", "two.mlir", "-p", "builtin.module(stamp)", "-o", "o.mlir"}),
      Prints(1, "\nfile o.mlir:\n--- a\n"));
  EXPECT_FALSE(Exists(folder_ / "o.mlir"));
}

TEST_F(CompareTest, BytecodeIsNotPrintedAndALongDiffIsCutShort) {
  EXPECT_THAT(Compare({"two.mlir", "-p", "builtin.module(stamp)", "--emit=bytecode"}),
              Prints(1, " bytes, which differ from byte "));

  std::string many;
  for (int i = 0; i < 40; ++i) many += "func.func @f" + std::to_string(i) + "() { return }\n";
  std::vector<std::string> job = {folder_.Write("many.mlir", many), "-p", "func.func(stamp)"};
  EXPECT_THAT(Compare(job).output, AllOf(HasSubstr("--diff shows all"), Not(HasSubstr("@f39"))));
  job.emplace_back("--diff");
  EXPECT_THAT(Compare(job).output, HasSubstr("@f39"));
}

TEST_F(CompareTest, AnInputThatOnlyOneReadsShowsTheOthersError) {
  EXPECT_THAT(Compare({Example("powers.mlir"), "-p", "cse"}),
              AllOf(Prints(1, "outcome: a succeeds, and b reports an error\n"),
                    Prints(1, "Dialect `calc' not found"),
                    Prints(1, "no pass can be named: b ends before its first pass\n")));
}

TEST_F(CompareTest, APassThatFailsInOnlyOneIsWhereTheyPart) {
  Rebuild("stamp_plugin", "reject");
  const Finished compared = Compare({"two.mlir", "-p", "func.func(cse,canonicalize,stamp)"});
  Rebuild("stamp_plugin", "accept");
  EXPECT_THAT(compared, AllOf(Prints(1, "at pass 3, stamp, on func.func @"),
                              Prints(1, ": a succeeds, and b fails\n")));
}

TEST_F(CompareTest, RunsThatMeetALimitDoNotAgree) {
  folder_.Write("loop.mlir", kLongLoop);
  EXPECT_THAT(Mlird({"compare", "--toolchain=default", "--toolchain=b", "--timeout=300ms",
                     "loop.mlir", "-p", "func.func(affine-loop-unroll{unroll-factor=1000000000})"}),
              Prints(4, "cannot be compared: each times out"));
}

TEST_F(CompareTest, ACrashHasItsOwnExitCodeAlsoWhereBothHaveIt) {
  Add({"static", Built("my-opt")});
  EXPECT_THAT(Compare({Example("crash.mlir"), "-p", kLowerCalc}, "static"),
              Prints(3, "agree: each crashes in pass convert-calc-to-arith (SIGSEGV)\n"));
  EXPECT_THAT(Compare({Example("crash.mlir"), "-p", kLowerCalc}),
              Prints(3, "(SIGSEGV), and b reports an error\nfor the report of a, run: "));
}

TEST_F(CompareTest, AProgramWhoseProbesDoNotFitIsComparedThroughItsFlags) {
  Rebuild("plain-opt", "second");
  // Probes that do not fit keep out those that do.
  const std::string prefix = std::filesystem::canonical(StockProgram(".."));
  folder_.Write("home/probes" + prefix + "/libmlird-probes.so", "");
  Add({"plain", Built("plain-opt")});
  EXPECT_THAT(Compare({"two.mlir", "-p", "builtin.module(stamp)"}, "plain"),
              AllOf(Prints(1, "own=second"), Prints(1, "they part at pass 1, stamp")));

  // The diagnostics of the one are read from its text.
  folder_.Write("wrong.mlir", "func.func @f() -> i32 { return }\n");
  EXPECT_THAT(Compare({"wrong.mlir"}, "plain"), Prints(0, "agree"));
  EXPECT_THAT(Compare({Example("negative.mlir"), "-p", kLowerCalc}, "plain"), Prints(0, "agree"));
}

TEST_F(CompareTest, ItNeedsTwoToolchainsThatTheServerHas) {
  EXPECT_THAT(Mlird({"compare", "two.mlir", "--toolchain", "a"}), Complains(2, "name two"));
  EXPECT_THAT(Compare({"two.mlir"}, "c"), Complains(5, "there is no toolchain 'c'"));
}

}  // namespace
}  // namespace mlird::testing
