// The worker and the probes, compiled against an MLIR that mlird was not built with.
// example_test.cc has the features themselves.

#include "test/e2e/toolchains/fixture.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

class OtherMlirTest : public ToolchainsTest {
 protected:
  void SetUp() override {
    if (OtherMlir().empty()) GTEST_SKIP() << "scripts/test --other-mlir gives one";
    environment_.emplace_back("MLIRD_TOOLCHAIN=calc");
  }

  Finished Why() const { return Mlird({"why", Example("negative.mlir"), "-p", kLowerCalc}); }
  Finished Trace() const {
    return Mlird({"trace", Example("powers.mlir"), "-p", kLowerCalc, "--diff"});
  }
};

TEST_F(OtherMlirTest, AFailedAssertionIsQuotedWithItsPassAndFunction) {
  Add({"calc", BuiltOnOtherMlir("my-opt")});
  // The pass is nested for it, which takes knowing that it is one for functions.
  const Finished crashed = Compile("calc", Example("crash.mlir"), "misuse");
  EXPECT_THAT(crashed, AllOf(Complains(3, "invalid region index"), Complains(3, "'misuse'")));
  nlohmann::json crash = Json({"compile", Example("crash.mlir"), "-p", "misuse"})["crash"];
  EXPECT_EQ(crash["kind"], "CRASH_KIND_ASSERTION");
  EXPECT_EQ(crash["op_name"], "func.func");
  EXPECT_THAT(crash["message"].get<std::string>(), HasSubstr("invalid region index"));
}

TEST_F(OtherMlirTest, TheTypesOfOptionsAreKnown) {
  Add({"calc", BuiltOnOtherMlir("my-opt")});
  const auto complaint = [&](const std::string& option) {
    const Finished checked = Mlird({"check", "-p", "canonicalize{" + option + "}"});
    return checked.output + checked.error;
  };
  EXPECT_THAT(complaint("max-iterations=x"), HasSubstr("takes an integer"));
  EXPECT_THAT(complaint("top-down=x"), HasSubstr("takes true or false"));
  EXPECT_THAT(complaint("region-simplify=x"), HasSubstr("'aggressive'"));
}

TEST_F(OtherMlirTest, APartThatDoesNotFitCostsItsFeatureAndNotTheBuild) {
  nlohmann::json status = Add({"calc", BuiltOnOtherMlir("moved-opt")});
  EXPECT_EQ(status["kind"], "TOOLCHAIN_KIND_LINKED");
  EXPECT_THAT(status["lacks"],
              AllOf(Contains("CAPABILITY_WHY"), Not(Contains("CAPABILITY_BLAME"))));
  EXPECT_THAT(Why(), Complains(5, "does not compile against its MLIR"));
  EXPECT_THAT(status["through_flags"], ElementsAre("CAPABILITY_TRACE"));
  EXPECT_THAT(Trace(), Prints(0, "\n-    %1 = calc.square"));
  EXPECT_THAT(Mlird({"blame", Example("powers.mlir"), "-p", kLowerCalc, "--op", "arith.muli"}),
              Prints(0, "LowerPow"));
}

TEST_F(OtherMlirTest, TheCommandThatARefusalNamesBuildsTheProbes) {
  if (!Exists(OtherMlir() + "/lib/libLLVM.so")) GTEST_SKIP() << "it has no shared libraries";
  Add({"calc", BuiltOnOtherMlir("plain-opt")});
  EXPECT_THAT(Why(),
              AllOf(Complains(5, "no probes for"), Complains(5, "run mlird-build-probes /")));

  environment_.insert(environment_.end(), {"CXX=" + StockProgram("clang++"), "CXXFLAGS=-O0"});
  const Finished built = Run({"mlird-build-probes", OtherMlir()});
  ASSERT_EQ(built.status, 0) << built;
  EXPECT_THAT(built.error, Not(HasSubstr("leaving out")));
  nlohmann::json status = Json({"toolchains", "list", "calc"})["toolchains"][0];
  EXPECT_THAT(status["lacks"], IsEmpty()) << status;
  EXPECT_THAT(status["through_flags"], IsEmpty());
  EXPECT_THAT(Why(), Prints(1, "declined: a negative exponent has no integer"));
  EXPECT_THAT(Trace(), Prints(0, "+4 arith.muli"));
}

}  // namespace
}  // namespace mlird::testing
