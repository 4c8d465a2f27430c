// The example's dialect has every feature, however it comes to the server.

#include "test/e2e/crashes/replay.h"
#include "test/e2e/toolchains/fixture.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// The parameter is the file that holds the dialect. Those on another MLIR start with kOther.
constexpr std::string_view kOther = "other/";

class ExampleTest : public ToolchainsTest, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    const bool is_other = GetParam().starts_with(kOther);
    if (is_other && OtherMlir().empty()) GTEST_SKIP() << "scripts/test --other-mlir gives one";
    const std::string file =
        is_other ? BuiltOnOtherMlir(GetParam().substr(kOther.size())) : Built(GetParam());
    if (file.ends_with(".so")) {
      status_ = Add({"calc", "--dialect-plugin", file, "--pass-plugin", file});
      by_hand_ = {StockProgram("mlir-opt"), "--load-dialect-plugin=" + file,
                  "--load-pass-plugin=" + file};
    } else {
      status_ = Add({"calc", file});
      by_hand_ = {file};
    }
    environment_.emplace_back("MLIRD_TOOLCHAIN=calc");
  }

  Finished ByHand(const std::string& file) const {
    std::vector<std::string> argv = by_hand_;
    argv.insert(argv.end(), {file, std::string("--pass-pipeline=") + kLowerCalc});
    return Run(argv);
  }

  nlohmann::json status_;
  std::vector<std::string> by_hand_;
};

INSTANTIATE_TEST_SUITE_P(, ExampleTest,
                         ::testing::Values("my-opt", "shared-opt", "libcalc_plugin.so",
                                           "plain-opt"));
INSTANTIATE_TEST_SUITE_P(OtherMlir, ExampleTest, ::testing::Values("other/my-opt"));

TEST_P(ExampleTest, ItLacksNothingAndCompilesAsItDoesByHand) {
  EXPECT_EQ(status_["kind"],
            GetParam() == "plain-opt" ? "TOOLCHAIN_KIND_AS_IS" : "TOOLCHAIN_KIND_LINKED");
  const bool has_llvm =
      !GetParam().starts_with(kOther) || Exists(OtherMlir() + "/lib/libMLIRTargetLLVMIRExport.a");
  EXPECT_EQ(status_["lacks"].dump(), has_llvm ? "[]" : R"(["CAPABILITY_EMIT"])") << status_;
  EXPECT_THAT(status_["through_flags"], IsEmpty());
  EXPECT_THAT(Run({by_hand_[0], "--version"}),
              Prints(0, "version " + status_["mlir_version"].get<std::string>() + "\n"));

  const Finished by_hand = ByHand(Example("powers.mlir"));
  EXPECT_THAT(by_hand, Prints(0, "arith.muli %arg1, %arg1"));
  EXPECT_EQ(Compile("calc", Example("powers.mlir"), kLowerCalc), by_hand);
  EXPECT_EQ(Json({"compile", Example("powers.mlir"), "-p", kLowerCalc})["cached"], true);
  EXPECT_EQ(Run({"mlird-opt", Example("negative.mlir"), "-p", kLowerCalc}),
            ByHand(Example("negative.mlir")));
}

TEST_P(ExampleTest, ItsCrashIsNamedAndReducedToAFileThatCrashesWithoutMlird) {
  nlohmann::json crash = Json({"compile", Example("crash.mlir"), "-p",
                               "builtin.module(cse,func.func(convert-calc-to-arith))"})["crash"];
  EXPECT_EQ(crash["signal"], "SIGSEGV");
  EXPECT_EQ(crash["pass_name"], "convert-calc-to-arith");
  EXPECT_EQ(crash["op_symbol"], "growth");
  EXPECT_THAT(crash["pattern"].get<std::string>(), HasSubstr("LowerPow"));
  EXPECT_THAT(crash["frames"].dump(), HasSubstr("LowerPow::matchAndRewrite"));
  EXPECT_EQ(crash["reproducer"]["verified"], true);

  const Finished reduced =
      Mlird({"reduce", Example("crash.mlir"), "-p", "cse,convert-calc-to-arith,canonicalize"});
  ASSERT_THAT(reduced, Prints(0, "calc.pow"));
  EXPECT_THAT(reduced.output, AllOf(Not(HasSubstr("arith.")), Not(HasSubstr("calc.square")),
                                    Not(HasSubstr("cse")), Not(HasSubstr("canonicalize"))));
  v1::Reproducer reproducer;
  reproducer.set_contents(reduced.output);
  EXPECT_EQ(Replayer(/*test_passes=*/false).RunLine(reproducer).status, 128 + SIGSEGV) << reduced;
}

TEST_P(ExampleTest, ItsFailedConversionIsExplained) {
  const std::string reason = "LowerPow (benefit 1) declined: a negative exponent has no integer";
  EXPECT_THAT(Compile("calc", Example("negative.mlir"), kLowerCalc), Complains(1, reason));
  EXPECT_THAT(Mlird({"why", Example("negative.mlir"), "-p", kLowerCalc}), Prints(1, reason));
}

TEST_P(ExampleTest, ItsLoweringIsFoundWithNoRuleForIt) {
  const Finished lowered = Mlird({"lower", Example("powers.mlir")});
  if (Json({"toolchains", "list", "calc"})["toolchains"][0]["lacks"].size() == 1) {
    EXPECT_THAT(lowered, Complains(5, "its MLIR has no translation to LLVM IR"));
    return;
  }
  if (std::string_view(GetParam()).starts_with("other/")) {  // Built without those passes.
    EXPECT_THAT(lowered, Complains(1, "what got furthest is builtin.module(convert-calc-to-arith"));
  } else {
    EXPECT_THAT(lowered, Prints(0, "builtin.module(convert-calc-to-arith,convert-"));
  }
  EXPECT_THAT(Mlird({"lower", Example("negative.mlir")}), Complains(1, "a negative exponent"));
}

TEST_P(ExampleTest, ItsModuleIsRunWhereItCanBeLoweredAndItsPassIsAudited) {
  EXPECT_THAT(Mlird({"audit", Example("powers.mlir"), "-p", kLowerCalc}),
              Prints(0, "Nothing was found"));
  if (std::string_view(GetParam()).starts_with("other/")) return;
  EXPECT_THAT(Mlird({"run", Example("powers.mlir"), "--input", "2", "--input", "3"}),
              Prints(0, "41\n"));
  EXPECT_THAT(Mlird({"bisect", Example("powers.mlir"), "-p", kLowerCalc}),
              Prints(0, "No pass changes"));
}

TEST_P(ExampleTest, ItsPassIsTracedAndBlamed) {
  EXPECT_THAT(Mlird({"trace", Example("powers.mlir"), "-p", kLowerCalc, "--diff"}),
              AllOf(Prints(0, "\n-    %1 = calc.square"), Prints(0, "+4 arith.muli")));

  nlohmann::json blame =
      Json({"blame", Example("powers.mlir"), "-p", kLowerCalc, "--op", "arith.muli"});
  ASSERT_EQ(blame["entries"].size(), 2) << blame;
  EXPECT_THAT(blame["entries"][0]["pattern"].get<std::string>(), HasSubstr("LowerPow"));
  EXPECT_EQ(blame["entries"][0]["created"]["count"], "1");
  EXPECT_EQ(blame["entries"][1]["created"]["count"], "3");
}

TEST_P(ExampleTest, ItsPipelinesAreCheckedAgainstItsOwnPasses) {
  EXPECT_EQ(Mlird({"check", "-p", kLowerCalc, Example("powers.mlir")}).status, 0);
  const Finished misspelt = Mlird({"check", "-p", "convert-calc-to-arit"});
  EXPECT_EQ(misspelt.status, 1);
  EXPECT_THAT(misspelt.output + misspelt.error, HasSubstr("'convert-calc-to-arith'"));
  EXPECT_THAT(Mlird({"passes", "convert-calc"}), Prints(0, "Turn powers into multiplications"));
  EXPECT_THAT(Mlird({"dialects", "--names"}), Prints(0, "\ncalc\n"));
  EXPECT_EQ(Mlird({"check", "-p", kLowerCalc, "--toolchain", "default"}).status, 1);
}

TEST_F(ToolchainsTest, AWorkerHasTheCopyOfMlirThatItsProgramChoseAndNoOther) {
  const auto symbols = [&](const std::string& program) {
    return Run({"nm", "--extern-only", Built(program)}).output;
  };
  EXPECT_THAT(Run({"readelf", "--dynamic", Built("my-opt")}).output, Not(HasSubstr("libMLIR")));
  EXPECT_TRUE(symbols("my-opt").find(" T _ZN4mlir11PassManager3run") != std::string::npos);
  EXPECT_TRUE(symbols("shared-opt").find(" U _ZN4mlir11PassManager3run") != std::string::npos);
  EXPECT_TRUE(symbols("shared-opt").find(" T _ZN4mlir") == std::string::npos);
}

}  // namespace
}  // namespace mlird::testing
