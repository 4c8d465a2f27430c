#include <sys/stat.h>

#include <filesystem>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/text.h"
#include "nlohmann/json.hpp"
#include "test/support/system.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr char kTidy[] = "builtin.module(canonicalize,cse)";
constexpr char kLower[] = "builtin.module(convert-scf-to-cf,convert-to-llvm)";

class CompileTest : public ::testing::Test {
 protected:
  CompileTest() { files_.Write("sum.mlir", sum_); }

  Finished Compile(std::vector<std::string> arguments, const std::string& input = "") {
    arguments.insert(arguments.begin(), {"mlird", "compile"});
    return server_.Command(std::move(arguments), input);
  }

  Finished Stock(std::vector<std::string> argv, const std::string& input = "") {
    argv[0] = StockProgram(argv[0]);
    return RunProgram({.argv = argv, .input = input, .folder = files_.path()});
  }

  TestServer server_;
  const TempFolder& files_ = server_.files();
  const std::string sum_ = Contents(SourcePath("examples/sum.mlir"));
};

TEST_F(CompileTest, BothJobFormsAndStandardInputGiveTheStockResult) {
  const Finished stock = Stock({"mlir-opt", "sum.mlir", "--canonicalize", "--cse"});
  ASSERT_THAT(stock.output, HasSubstr("@sum_of_squares"));
  EXPECT_EQ(Compile({"sum.mlir", "-p", kTidy}), stock);
  EXPECT_EQ(Compile({"-", "-p", kTidy}, sum_), stock);
  EXPECT_EQ(Compile({"--", "mlir-opt", "sum.mlir", "--canonicalize", "--cse"}), stock);
  EXPECT_EQ(Compile({"--", "/usr/bin/mlir-opt-22", "--canonicalize", "--cse"}, sum_), stock);
}

TEST_F(CompileTest, DiagnosticsAreShownAsTheStockToolShowsThem) {
  for (const std::string input : {
           "func.func @f() {\n\t%0 = arith.addi %a,\t%b : i32\n}",
           "func.func @f(%a: i32) {\n  %a = arith.constant 1 : i32\n  return\n}",
           "func.func @f() -> i32 { // \xC3\xA9\n  return // \xC3\xA9\n}",
           "func.func @f() -> i32 {\n  return loc(unknown)\n}",
           "func.func @f() -> i32 {\n  return loc(\"a name\")\n}",
           "func.func @f() -> i32 {\n  return loc(\"model.py\":7:3)\n}",
           "func.func @f() -> i32 {\n  return loc(callsite(\"in.mlir\":1:2 at \"in.mlir\":2:3))\n}",
           "func.func @f() {",
       }) {
    files_.Write("in.mlir", input);
    const Finished stock = Stock({"mlir-opt", "in.mlir", "--cse"});
    ASSERT_EQ(stock.status, 1);
    EXPECT_EQ(Compile({"in.mlir", "-p", "builtin.module(cse)"}), stock) << input;
  }
}

TEST_F(CompileTest, DiagnosticsKeepTheirPlaceAmongOtherMessages) {
  if (!HasTestPasses()) GTEST_SKIP() << "this MLIR has no test passes";
  const std::string pipeline = "builtin.module(cse,test-pass-failure{gen-diagnostics})";
  Finished expected =
      Stock({"mlir-opt", "sum.mlir", "--pass-pipeline=" + pipeline, "--mlir-print-ir-after-all"});
  expected.error.insert(expected.error.rfind("// -----// IR Dump"),
                        "sum.mlir:0:0: note: the error arose in the pass 'test-pass-failure'\n");
  EXPECT_EQ(Compile({"sum.mlir", "-p", pipeline, "--mlir-print-ir-after-all"}), expected);
}

TEST_F(CompileTest, JsonHasTheFixedFields) {
  const Finished failed =
      Compile({"-", "-p", kTidy, "--json"}, "func.func @f() -> i32 {\n  return\n}");
  EXPECT_EQ(failed.status, 1);
  const nlohmann::json json = nlohmann::json::parse(failed.output);
  EXPECT_EQ(json["outcome"], "OUTCOME_FAILED");
  EXPECT_EQ(json["cached"], false);
  const nlohmann::json& error = json["diagnostics"][0];
  EXPECT_EQ(error["severity"], "SEVERITY_ERROR");
  EXPECT_EQ(error["location"], (nlohmann::json{{"file", "<stdin>"}, {"line", 2}, {"column", 3}}));
  EXPECT_THAT(error["notes"][0]["message"].get<std::string>(), StartsWith("see current operation"));
}

TEST_F(CompileTest, InvalidUtf8AndEscapeCodesInADiagnosticAreHarmless) {
  EXPECT_EQ(
      server_.Run("builtin.module(fault{kind=bad-utf8})", "module {}").diagnostics(0).message(),
      "bad ?? bytes");
  const Finished failed = Compile({"-", "-p", kTidy}, "oops // \x1B[2J \xFF\n");
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.error, HasSubstr("oops // ?[2J ?\n"));
}

TEST_F(CompileTest, ATerminalGetsColour) {
  RunSpec spec = server_.Spec({"mlird", "compile", files_.Write("bad.mlir", "oops"), "-p", kTidy});
  spec.argv = {"script", "-qec", ShellJoin(spec.argv), "/dev/null"};
  spec.environment.insert(spec.environment.end(), {"TERM=xterm", "NO_COLOR="});
  EXPECT_THAT(RunProgram(spec).output, HasSubstr("\x1B[1;31merror: "));
}

TEST_F(CompileTest, AResultReachesATerminalWithoutItsControlCharacters) {
  const std::string input =
      files_.Write("clear.mlir", "module attributes {x.a = #x.b<\"\x1B[2J\">} {}");
  for (const char* command : {"compile", "trace"}) {
    RunSpec spec = server_.Spec(
        {"mlird", command, input, "-p", kTidy, "--allow-unregistered-dialect", "-o", "-"});
    EXPECT_THAT(RunProgram(spec).output, HasSubstr("\x1B[2J")) << command;
    spec.argv = {"script", "-qec", ShellJoin(spec.argv), "/dev/null"};
    EXPECT_THAT(RunProgram(spec).output, HasSubstr("?[2J")) << command;
  }
}

TEST_F(CompileTest, BytecodeGoesOutAndComesBackIn) {
  ASSERT_EQ(Compile({"sum.mlir", "-p", kTidy, "--emit=bytecode", "-o", "sum.mlirbc"}).status, 0);
  EXPECT_EQ(Contents(files_ / "sum.mlirbc"),
            Stock({"mlir-opt", "sum.mlir", "--canonicalize", "--cse", "--emit-bytecode"}).output);
  EXPECT_EQ(Compile({"sum.mlirbc", "-p", kLower, "--emit=mlir"}),
            Stock({"mlir-opt", "sum.mlirbc", absl::StrCat("--pass-pipeline=", kLower)}));
}

TEST_F(CompileTest, LlvmIrIsWhatTheStockToolsGive) {
  const std::string lowered = Compile({"sum.mlir", "-p", kLower}).output;
  const Finished stock = Stock({"mlir-translate", "--mlir-to-llvmir"}, lowered);
  ASSERT_THAT(stock.output, HasSubstr("define i32 @sum_of_squares"));
  EXPECT_EQ(Compile({"sum.mlir", "-p", kLower, "--emit=llvm"}), stock);
  EXPECT_EQ(Compile({"--", "mlir-translate", "--mlir-to-llvmir"}, lowered), stock);
  EXPECT_THAT(Stock({"llvm-dis"}, Compile({"sum.mlir", "-p", kLower, "--emit=bc"}).output).output,
              HasSubstr("define i32 @sum_of_squares"));
}

TEST_F(CompileTest, AnObjectFileLinksAndRunsAtEveryLevel) {
  for (const std::string level : {"-O0", "-O1", "-O2", "-O3"}) {
    ASSERT_EQ(Compile({"sum.mlir", "-p", kLower, "--emit=obj", level, "-o", "sum.o"}), Finished{});
    ASSERT_EQ(Stock({"clang", SourcePath("examples/sum_main.c"), "sum.o", "-o", "sum"}).status, 0);
    EXPECT_EQ(RunProgram({.argv = {files_ / "sum"}}).output, "285\n") << level;
  }
}

TEST_F(CompileTest, TheTargetChoosesTheMachine) {
  EXPECT_THAT(
      Compile({"sum.mlir", "-p", kLower, "--emit=asm", "--target=aarch64-linux-gnu"}).output,
      HasSubstr("mul\tw"));
  const Finished unknown = Compile({"sum.mlir", "-p", kLower, "--emit=obj", "--target=pdp11"});
  EXPECT_EQ(unknown.status, 1);
  EXPECT_THAT(unknown.error, HasSubstr("unknown target 'pdp11'"));
}

TEST_F(CompileTest, TheStockCommandOfAResultWorksWithoutMlird) {
  const nlohmann::json json =
      nlohmann::json::parse(Compile({"sum.mlir", "-p", kLower, "--emit=llvm", "--json"}).output);
  std::string output;
  ASSERT_TRUE(absl::Base64Unescape(json["output"].get<std::string>(), &output));
  EXPECT_EQ(RunProgram({.argv = {"/bin/sh", "-c", json["stock_command"]},
                        .folder = files_.path(),
                        .environment = {"PATH=" + StockProgram("")}}),
            Finished{.output = output});
}

TEST_F(CompileTest, TheOutputFileIsWholeOrUntouched) {
  files_.Write("out/kept.mlir", "before");
  for (const std::string kind : {"error", "segv"}) {
    EXPECT_NE(Compile({"sum.mlir", "-p", "builtin.module(fault{kind=" + kind + "})", "-o",
                       "out/kept.mlir"})
                  .status,
              0);
    EXPECT_EQ(Contents(files_ / "out/kept.mlir"), "before");
  }
  std::filesystem::create_symlink("kept.mlir", files_ / "out/link.mlir");
  EXPECT_EQ(Compile({"sum.mlir", "-p", kTidy, "-o", "out/link.mlir"}), Finished{});
  EXPECT_EQ(Contents(files_ / "out/kept.mlir"),
            Compile({"sum.mlir", "-p", kTidy, "-o", "/dev/stdout"}).output);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(files_ / "out"), {}), 2);
}

TEST_F(CompileTest, FilesAndFoldersThatAPipelineNamesTravelWithIt) {
  files_.Write("my library/main.mlir", R"(module attributes {transform.with_named_sequence} {
    transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
      transform.annotate %root "test.seen" : !transform.any_op
      transform.yield
    }
  })");
  for (const std::string& path : {std::string("my library"), files_ / "my library/main.mlir"}) {
    EXPECT_THAT(Compile({"sum.mlir", "-p",
                         "builtin.module(transform-preload-library{transform-library-paths=\"" +
                             path + "\"},transform-interpreter)"})
                    .output,
                StartsWith("module attributes {test.seen}"));
  }
}

TEST_F(CompileTest, FilesAsPeopleSaveThemGiveTheSameResult) {
  std::string utf16 = "\xFF\xFE";
  for (const char c : sum_) utf16 += {c, '\0'};
  const Finished clean = Compile({"sum.mlir", "-p", kTidy});
  for (const auto& [name, text] : std::map<std::string, std::string>{
           {"bom.mlir", "\xEF\xBB\xBF" + sum_},
           {"crlf.mlir", absl::StrReplaceAll(sum_, {{"\n", "\r\n"}})},
           {"utf16.mlir", utf16},
           {"mod\xC3\xA8le final (2).mlir", sum_},
           {"latin\xE9.mlir", sum_},
           {"@at.mlir", sum_}}) {
    files_.Write(name, text);
    EXPECT_EQ(Compile({name, "-p", kTidy}), clean) << name;
  }
}

TEST_F(CompileTest, AModuleOf200MegabytesGoesThereAndBack) {
  const std::string blob(200'000'000, 'A');  // NOLINT(bugprone-string-constructor)
  const v1::JobResult result = server_.Run(
      kTidy,
      absl::StrCat("module attributes {test.w = dense_resource<w> : tensor<100000000xi8>} {}\n",
                   "{-# dialect_resources: {builtin: {w: \"0x04000000", blob, "\"}} #-}"));
  EXPECT_EQ(result.outcome(), v1::OUTCOME_OK);
  const size_t start = result.output().find("0x04000000");
  EXPECT_TRUE(start != std::string::npos &&
              result.output().compare(start + 10, blob.size(), blob) == 0);
}

TEST_F(CompileTest, WrongUsageExitsWith2AndNamesTheCause) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{}, "no job is given"},
      {{"absent.mlir", "-p", kTidy}, "cannot read 'absent.mlir'"},
      {{".", "-p", kTidy}, "Is a directory"},
      {{"sum.mlir", "-p", kTidy, "--emit=exe"}, "--emit"},
      {{"sum.mlir", "-p", kTidy, "--memory", "512"}, "such as 512M"},
      {{"sum.mlir", "-p", kTidy, "--timeout", "soon"}, "'soon' is not a time"},
      {{"sum.mlir", "-p", kTidy, "-O2"}, "need --emit"},
      {{"sum.mlir", "-p", kTidy, "-o", "absent/out.mlir"}, "cannot write 'absent/out.mlir'"},
      {{"sum.mlir", "--", "mlir-opt"}, "either"},
      {{"--", "gcc", "sum.mlir"}, "mlir-opt or mlir-translate"}};
  for (const auto& [arguments, cause] : cases) {
    const Finished failed = Compile(arguments);
    EXPECT_EQ(failed.status, 2) << cause;
    EXPECT_THAT(failed.error, HasSubstr(cause));
  }
}

TEST_F(CompileTest, EveryCommandHasHelpWithExamples) {
  EXPECT_THAT(server_.Command({"mlird", "--version"}).output, StartsWith("mlird 0."));
  const std::string overview = server_.Command({"mlird", "--help"}).output;
  int commands = 0;
  for (size_t at = overview.find("Commands:\n") + 10; overview[at] == ' ';
       at = overview.find('\n', at) + 1) {
    const std::string name = overview.substr(at + 2, overview.find(' ', at + 2) - at - 2);
    EXPECT_THAT(server_.Command({"mlird", name, "--help"}).output,
                AllOf(HasSubstr("Examples:\n  "), HasSubstr("--json"), Not(HasSubstr("error:"))));
    ++commands;
  }
  EXPECT_GE(commands, 5);
}

}  // namespace
}  // namespace mlird::testing
