#include <csignal>
#include <filesystem>

#include "test/e2e/run/fixture.h"
#include "test/support/system.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class RunnerDropInTest : public ProgramTest {
 protected:
  // On the server's own files, and sealed.
  std::vector<Finished> RunBothWays(std::vector<std::string> words, const std::string& input) {
    words.insert(words.begin(), "mlird-runner");
    RunSpec remote = server_.Spec(words, input);
    remote.environment = {"MLIRD_SERVER=" + server_.tcp_address()};
    return {server_.Command(words, input), RunProgram(remote)};
  }

  std::string Lowered(const std::string& module) {
    return Mlird(module, {"compile", "--lower"}).output;
  }
};

TEST_F(RunnerDropInTest, ItPrintsAndFailsAsTheStockToolDoes) {
  const std::string module = Lowered(Contents(SourcePath("examples/wrong.mlir")));
  for (std::vector<std::string> words : std::vector<std::vector<std::string>>{
           {"--entry-point-result=void", RunnerLibrariesFlag()},
           {"--entry-point-result=void", "-O3", "-e", "main", RunnerLibrariesFlag()},
           {"--entry-point-result=void"},
           {"--entry-point-result=i32", RunnerLibrariesFlag()},
           {"-e", "absent"},
           {"--link-nested-modules", "--entry-point-result=void"}}) {
    const std::vector<Finished> ours = RunBothWays(words, module);
    words.insert(words.begin(), StockProgram("mlir-runner"));
    const Finished stock = RunProgram({.argv = words, .input = module});
    for (const Finished& finished : ours) {
      EXPECT_EQ(finished.status, stock.status) << words[1] << finished;
      EXPECT_EQ(finished.output, stock.output) << words[1];
      EXPECT_EQ(finished.error.empty(), stock.error.empty()) << words[1] << finished;
    }
  }
}

TEST_F(RunnerDropInTest, ItDiesOfTheProgramsSignalWhichIsNotStored) {
  const std::string module =
      "llvm.func @abort() llvm.func @main() { llvm.call @abort() : () -> () llvm.return }";
  for (const Finished& finished : RunBothWays({"--entry-point-result=void"}, module)) {
    EXPECT_EQ(finished.status, -SIGABRT);
  }
  EXPECT_THAT(server_.Command(
                  {"mlird", "compile", "--", "mlir-runner", "--entry-point-result=void"}, module),
              Complains(6, "the program died of SIGABRT"));
  EXPECT_THAT(server_.Command({"mlird", "crashes", "list", "--json"}).output,
              HasSubstr("\"crashes\": []"));
}

TEST_F(RunnerDropInTest, ASuitesOwnRunnerIsServedAsItselfAndItsProgramsCrashIsNotStored) {
  std::filesystem::create_directory(files_ / "bin");
  std::filesystem::create_symlink(StockProgram("../lib"), files_ / "lib");
  std::filesystem::copy_file(StockProgram("mlir-runner"), files_ / "bin/mlir-runner");
  files_.Write(
      "abort.mlir",
      "// RUN: not --crash mlir-runner --entry-point-result=void %s\n"
      "llvm.func @abort() llvm.func @main() { llvm.call @abort() : () -> () llvm.return }");
  ASSERT_THAT(Lit("abort.mlir"), Prints(0, "Passed: 1"));
  RunSpec spec = {.argv = {SourcePath("share/lit/mlird-lit"), "-v",
                           "-Dllvm=" + files_ / "bin:" + StockProgram(""),
                           "-Dmlird_bin=" + BuiltProgram(""), files_ / "abort.mlir"},
                  .environment = {"MLIRD_HOME=" + files_ / "home"}};
  EXPECT_THAT(RunProgram(spec), Prints(0, "mlird served 1 call: mlir-runner 1"));
  spec.argv = {BuiltProgram("mlird"), "status"};
  EXPECT_THAT(RunProgram(spec), Prints(0, files_ / "bin/mlir-runner"));
  spec.argv = {BuiltProgram("mlird"), "crashes", "list", "--json"};
  EXPECT_THAT(RunProgram(spec), Prints(0, "\"crashes\": []"));
  spec.argv = {BuiltProgram("mlird"), "stop"};
  RunProgram(spec);
}

TEST_F(RunnerDropInTest, LitUsesIt) {
  if (MlirVersion() != 22) GTEST_SKIP() << "it takes a bug of MLIR 22";
  Mlird(Contents(SourcePath("examples/wrong.mlir")),
        {"bisect", "-p", "canonicalize", "-o", "bug.mlir"});
  ASSERT_THAT(Lit("bug.mlir"), Prints(1, "Failed: 1"));
  RunSpec spec = server_.Spec({"mlird"});
  spec.argv = {SourcePath("share/lit/mlird-lit"), "-Dllvm=" + StockProgram(""),
               "-Dmlird_bin=" + BuiltProgram(""), "bug.mlir"};
  EXPECT_THAT(RunProgram(spec),
              AllOf(Prints(1, "mlird served 2 calls"), Prints(1, "mlir-runner 1")));
}

}  // namespace
}  // namespace mlird::testing
