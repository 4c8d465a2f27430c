// Programs on libMLIR.so that know nothing of mlird. example_test.cc has the features themselves.

#include <filesystem>

#include "test/e2e/toolchains/fixture.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using LoadedProbesTest = ToolchainsTest;

TEST_F(LoadedProbesTest, AStockProgramLacksNothingAndEndsAsItDoesByHand) {
  const std::string stock = StockProgram("mlir-opt");
  nlohmann::json status = Add({"stock", stock});
  EXPECT_THAT(status["lacks"], IsEmpty()) << status;
  EXPECT_THAT(status["through_flags"], IsEmpty());

  environment_.emplace_back("MLIRD_TOOLCHAIN=stock");
  folder_.Write("wrong.mlir", "func.func @f() -> i32 { return }\n");
  for (const char* word : {"empty.mlir", "wrong.mlir", "--version", "--show-dialects"}) {
    EXPECT_EQ(Run({"mlird-opt", word}), Run({stock, word})) << word;
    EXPECT_EQ(Mlird({"compile", "--", stock, word}), Run({stock, word})) << word;
  }
  EXPECT_THAT(Mlird({"compile", "empty.mlir", "--emit=llvm", "-p", "cse"}), Prints(0, "ModuleID"));
}

TEST_F(LoadedProbesTest, AProgramWithItsOwnCopyOfMlirGetsNoneAndSaysWhy) {
  if (!StockProgram("").starts_with("/usr/")) {
    GTEST_SKIP() << "only Debian's mlir-translate has its own copy";
  }
  nlohmann::json status = Add({"mixed", StockProgram("mlir-translate")});
  EXPECT_THAT(status["lacks"], Contains("CAPABILITY_WHY"));
  EXPECT_THAT(status["lack_reason"].get<std::string>(), HasSubstr("its own copy of MLIR"));
}

TEST_F(LoadedProbesTest, ProbesThatAreNotOfThisReleaseAreNotLoaded) {
  Add({"stock", StockProgram("mlir-opt")});
  const std::vector<std::string> why = {"why", "empty.mlir", "-p", "cse", "--toolchain", "stock"};
  EXPECT_EQ(Mlird(why).status, 0);

  const std::string prefix = std::filesystem::canonical(StockProgram(".."));
  folder_.Write("home/probes" + prefix + "/libmlird-probes.so", "stale");
  EXPECT_THAT(Mlird(why), AllOf(Complains(5, "another release"),
                                Complains(5, "run mlird-build-probes " + prefix)));
}

TEST_F(LoadedProbesTest, TheCommandThatBuildsThemSaysWhatAPrefixLacks) {
  EXPECT_THAT(Run({"mlird-build-probes"}), Complains(2, "one PREFIX"));
  EXPECT_THAT(Run({"mlird-build-probes", "."}), Complains(2, "no libMLIR.so in ./lib"));
  folder_.Write("lib/libMLIR.so.21.1", "");
  EXPECT_THAT(Run({"mlird-build-probes", "."}), Complains(5, "development files"));
}

}  // namespace
}  // namespace mlird::testing
