#include "mlird/reduce.h"

#include <csignal>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/text.h"
#include "mlird/jobs.h"
#include "nlohmann/json.hpp"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

// `culprit`, which may use %x : i32, in a loop in a branch in one of many functions that call
// each other.
std::string Buried(const std::string& culprit, int functions = 12) {
  std::string text = "func.func private @f0(i32, memref<8xi32>) -> i32\n";
  for (int i = 1; i <= functions; ++i) {
    absl::StrAppendFormat(&text, R"(
func.func @f%d(%%a: i32, %%m: memref<8xi32>) -> i32 attributes {demo.note = [1, 2]} {
  %%c0 = arith.constant 0 : index
  %%c1 = arith.constant 1 : index
  %%n = arith.index_cast %%a : i32 to index
  %%b = call @f%d(%%a, %%m) : (i32, memref<8xi32>) -> i32
  %%p = arith.cmpi slt, %%a, %%b : i32
  cf.cond_br %%p, ^loop, ^done(%%a : i32)
^loop:
  %%sum = scf.for %%i = %%c0 to %%n step %%c1 iter_args(%%s = %%b) -> i32 {
    %%l = memref.load %%m[%%i] : memref<8xi32>
    %%x = arith.addi %%l, %%s : i32
    %s
    scf.yield %%x : i32
  }
  cf.br ^done(%%sum : i32)
^done(%%r: i32):
  return %%r : i32
})",
                          i, i - 1, i == functions / 2 ? culprit : "");
  }
  return text + "\n";
}

class ReduceTest : public ::testing::Test {
 protected:
  v1::Reduction Reduced(const v1::Job& job, const std::string& pattern = "") {
    v1::ReduceRequest request;
    *request.mutable_job() = job;
    request.set_error_pattern(pattern);
    const v1::Reduction reduction = Must(Reduce(server_.client(), request)).reduction();
    EXPECT_EQ(reduction.state(), v1::REDUCTION_STATE_FINISHED);
    EXPECT_TRUE(reduction.reproducer().verified());
    return reduction;
  }

  // Does what the file's RUN line says, with `program` as the tool.
  Finished RunLine(const std::string& contents, const std::string& program) {
    constexpr absl::string_view kPrefix = "// RUN: ";
    EXPECT_THAT(contents, StartsWith(std::string(kPrefix) + "mlir-"));
    const size_t flags = contents.find(' ', kPrefix.size());
    const std::string file = ShellQuote(server_.files().Write("replayed.mlir", contents));
    const std::string rest =
        absl::StrReplaceAll(contents.substr(flags, contents.find('\n') - flags), {{"%s", file}});
    return RunProgram({.argv = {"/bin/sh", "-c", "exec " + ShellQuote(program) + rest}});
  }

  Finished Stock(const v1::Reduction& reduction) {
    return RunLine(reduction.reproducer().contents(),
                   StockProgram(reduction.reproducer().command(0)));
  }

  TestServer server_;
};

constexpr char kTwoKeys[] =
    "%y = math.absi %x {demo.key = [1, 2], demo.other} : i32\n"
    "%z = math.ctlz %y {demo.key = dense<[1, 2]> : tensor<2xi8>} : i32";
// Folding it divides by zero, once the subtraction has been folded.
constexpr char kZeroBasis[] =
    "%zero = arith.subi %c1, %c1 : index\n"
    "%d:2 = affine.delinearize_index %c1 into (9, %zero) : index, index\n"
    "memref.store %x, %m[%d#1] : memref<8xi32>";

TEST_F(ReduceTest, KeepsOnlyTheOpsAttributesPassesOptionsAndFlagsThatMatter) {
  v1::Job job = PipelineJob(
      "builtin.module(symbol-dce,func.func(picky{unused=1 do=rest,crash},cse))", Buried(kTwoKeys));
  job.add_flags("--mlir-print-local-scope");
  const v1::Reduction reduction = Reduced(job);

  EXPECT_GT(reduction.original().ops(), 150);
  EXPECT_EQ(reduction.original().passes(), 3);
  EXPECT_LE(reduction.reduced().ops(), 5);
  EXPECT_THAT(reduction.reproducer().contents(),
              AllOf(HasSubstr("(func.func(picky{do="), Not(HasSubstr("rest")),
                    Not(HasSubstr("unused")), Not(HasSubstr("cse")), Not(HasSubstr("local-scope")),
                    Not(HasSubstr("demo.other")), Not(HasSubstr("[1, 2]")), Not(HasSubstr("^bb")),
                    Not(HasSubstr("memref")), Not(HasSubstr("loc("))));
  EXPECT_EQ(RunLine(reduction.reproducer().contents(), TestWorkerProgram()).status, -SIGSEGV);
}

TEST_F(ReduceTest, WritesAFileThatCrashesTheStockToolFromAPastedCommand) {
  server_.files().Write("a modèle.mlir",
                        "\xEF\xBB\xBF" + absl::StrReplaceAll(Buried(kZeroBasis), {{"\n", "\r\n"}}));
  const Finished finished =
      server_.Command({"mlird", "reduce", "-o", "small.mlir", "--", "mlir-opt", "a modèle.mlir",
                       "--cse", "--canonicalize", "--lower-affine", "-o", "never.mlir"});

  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_THAT(finished.error, AllOf(HasSubstr("3 passes"), HasSubstr("ops, 1 pass,")));
  const std::string small = Contents(server_.files() / "small.mlir");
  EXPECT_THAT(small, AllOf(Not(HasSubstr("scf.for")), Not(HasSubstr("call"))));
  EXPECT_EQ(RunLine(small, StockProgram("mlir-opt")).status, -SIGFPE);
}

TEST_F(ReduceTest, TurnsBytecodeIntoText) {
  v1::Job job = PipelineJob("builtin.module()", Buried(kZeroBasis));
  job.set_emit(v1::EMIT_BYTECODE);
  const v1::Reduction reduction = Reduced(
      PipelineJob("builtin.module(canonicalize)", Must(server_.client().Compile(job)).output()));
  EXPECT_LE(reduction.reduced().ops(), 7);
  EXPECT_EQ(Stock(reduction).status, -SIGFPE);
}

TEST_F(ReduceTest, WorksOnDialectsThatItHasNeverSeen) {
  std::string text = "\"new.graph\"() ({\n^entry(%v0: !new.t):\n";
  for (int i = 1; i < 50; ++i) {
    absl::StrAppendFormat(&text, "%%v%d = \"new.step\"(%%v%d) {%s} : (!new.t) -> !new.t\n", i,
                          i - 1, i % 20 == 0 ? "demo.key" : "");
  }
  v1::Job job = PipelineJob("builtin.module(picky{do=crash})", text + "}) : () -> ()");
  job.add_flags("--allow-unregistered-dialect");
  const v1::Reduction reduction = Reduced(job);

  EXPECT_EQ(reduction.reduced().ops(), 3);
  EXPECT_EQ(RunLine(reduction.reproducer().contents(), TestWorkerProgram()).status, -SIGSEGV);
}

TEST_F(ReduceTest, KeepsADiagnosticAndAppliesThePassesThatLeadToIt) {
  // Only the first pass makes the op that the last one cannot convert.
  const v1::Reduction reduction = Reduced(
      PipelineJob(
          "builtin.module(func.func(promote-buffers-to-stack),symbol-dce,convert-memref-to-emitc)",
          "func.func @f(%a: i32) -> i32 {\n %b = arith.addi %a, %a : i32\n"
          "%m = memref.alloc() {alignment = 64} : memref<4xi32>\n return %b : i32\n}"),
      "failed to legalize.*memref\\.alloca");
  EXPECT_LE(reduction.reduced().ops(), 4);
  EXPECT_EQ(reduction.reduced().passes(), 1);
  EXPECT_THAT(Stock(reduction).error, HasSubstr("failed to legalize operation 'memref.alloca'"));
}

TEST_F(ReduceTest, KeepsAnErrorOfTheVerifier) {
  const v1::Reduction reduction =
      Reduced(PipelineJob("builtin.module(cse)", Buried("%y = memref.load %m[] : memref<8xi32>")),
              "number of indices");
  EXPECT_LE(reduction.reduced().ops(), 4);
  EXPECT_THAT(Stock(reduction).error, HasSubstr("number of indices"));
}

TEST_F(ReduceTest, ShortensAChainOfAliasesAndKeepsTheLocationThatHoldsIt) {
  // That pass takes the caller of a call site for a place in a file.
  std::string text = "#l0 = loc(unknown)\n";
  for (int i = 1; i <= 20; ++i) {
    absl::StrAppendFormat(&text, "#l%d = loc(callsite(#l%d at #l0))\n", i, i - 1);
  }
  const v1::Reduction reduction = Reduced(PipelineJob(
      "builtin.module(ensure-debug-info-scope-on-llvm-func)",
      text + "llvm.func @f() {\n llvm.call @f() : () -> () loc(#l20)\n llvm.return\n}\n"));
  const std::vector<std::string> parts =
      absl::StrSplit(reduction.reproducer().contents(), "callsite");
  EXPECT_EQ(parts.size(), 2) << reduction.reproducer().contents();
  EXPECT_EQ(Stock(reduction).status, -SIGSEGV);
}

TEST_F(ReduceTest, AHangDoesNotTurnIntoSomethingThatIsMerelySlow) {
  v1::Job job = PipelineJob("builtin.module(symbol-dce,picky{do=hang})", Buried(kTwoKeys, 2));
  job.mutable_timeout()->set_nanos(800'000'000);
  const v1::Reduction reduction = Reduced(job);

  EXPECT_LE(reduction.reduced().ops(), 5);
  const std::vector<std::string> parts =
      absl::StrSplit(reduction.reproducer().contents(), "demo.key");
  EXPECT_EQ(parts.size(), 3) << reduction.reproducer().contents();
}

TEST_F(ReduceTest, ReducesACrashOfTheParserAsText) {
  const v1::Reduction reduction = Reduced(PipelineJob(
      "builtin.module(cse)",
      Buried("%t = tensor.empty() : tensor<9xi32>\n%z = tensor.empty() : tensor<i32>\n"
             "%u = linalg.reduce { arith.addi } ins(%t : tensor<9xi32>) outs(%z : tensor<i32>) "
             "dimensions = 0")));
  EXPECT_LT(reduction.reduced().bytes(), 200);
  EXPECT_EQ(Stock(reduction).status, -SIGSEGV);
}

TEST_F(ReduceTest, LeavesAStackOverflowEnoughDepthForAnotherBuild) {
  constexpr size_t kDepth = 60'000;
  const v1::Reduction reduction = Reduced(PipelineJob(
      "builtin.module()", absl::StrCat("module attributes {a.b = ", std::string(kDepth, '['),
                                       std::string(kDepth, ']'), "} {}\n")));
  EXPECT_LT(reduction.reduced().bytes(), kDepth);
  EXPECT_EQ(Stock(reduction).status, -SIGSEGV);
}

TEST_F(ReduceTest, KeepsTheBestSoFarOnCtrlC) {
  // Each trial that it keeps is a hang, so the search is still going when the file appears.
  server_.files().Write("in.mlir", Buried(kTwoKeys, 40));
  Process process(
      server_.Spec({"mlird", "reduce", "in.mlir", "-p", "builtin.module(picky{do=hang})",
                    "--timeout", "500ms", "-o", "out.mlir"}));
  ASSERT_TRUE(Eventually([&] { return Exists(server_.files() / "out.mlir"); }));
  kill(process.pid(), SIGINT);
  const Finished finished = process.Wait();

  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_THAT(finished.error, HasSubstr("interrupted"));
  EXPECT_THAT(Contents(server_.files() / "out.mlir"),
              AllOf(StartsWith("// RUN: "), HasSubstr("demo.key")));
  EXPECT_TRUE(Eventually([&] { return Must(server_.client().ListJobs()).jobs().empty(); }));
}

TEST_F(ReduceTest, KeepsTheBestSoFarAtTheEndOfItsBudget) {
  const Finished finished = server_.Command(
      {"mlird", "reduce", "-", "-p", "builtin.module(canonicalize)", "--budget", "1ms"},
      Buried(kZeroBasis));
  EXPECT_THAT(finished.error, HasSubstr("the time ran out"));
  EXPECT_EQ(RunLine(finished.output, StockProgram("mlir-opt")).status, -SIGFPE);
}

TEST_F(ReduceTest, SaysWhyThereIsNothingToReduce) {
  struct Refusal {
    std::string pipeline;
    std::vector<std::string> flags;
    int status;
    std::string why;
  };
  for (const Refusal& refusal : std::vector<Refusal>{
           {"cse", {}, 2, "the job succeeds"},
           {"fault{kind=error}", {}, 1, "give --error REGEX"},
           {"fault{kind=error}", {"--error", "by chance"}, 1, "no diagnostic of the job matches"},
           {"fault{kind=error}", {"--error", "(open"}, 2, "is no regular expression"}}) {
    std::vector<std::string> argv = {
        "mlird", "reduce", "-", "-o", "out.mlir", "-p", "builtin.module(" + refusal.pipeline + ")"};
    argv.insert(argv.end(), refusal.flags.begin(), refusal.flags.end());
    const Finished finished = server_.Command(argv, "module {}");
    EXPECT_EQ(finished.status, refusal.status) << finished;
    EXPECT_THAT(finished.error, HasSubstr(refusal.why));
    EXPECT_FALSE(Exists(server_.files() / "out.mlir"));
  }
}

TEST_F(ReduceTest, EveryBuriedCrashComesDownToOnePassAndTwiceItsMinimalOps) {
  if (SharedFolder().empty()) GTEST_SKIP() << "MLIRD_SHARED is not set";
  const std::string folder = SharedFolder() + "/failures/";
  const std::string list = Contents(folder + "buried.jsonl");
  ASSERT_FALSE(list.empty());
  for (const absl::string_view line : absl::StrSplit(list, '\n', absl::SkipEmpty())) {
    const nlohmann::json entry = nlohmann::json::parse(line);
    SCOPED_TRACE(entry["id"].get<std::string>());
    const v1::Reduction reduction = Reduced(
        Must(MakePipelineJob(folder + entry["file"].get<std::string>(), entry["pipeline"])));

    // Counted by the stock tool, where each op is a line with `"dialect.name"(`.
    const Finished generic =
        RunProgram({.argv = {StockProgram("mlir-opt"), "--mlir-print-op-generic"},
                    .input = reduction.reproducer().contents()});
    const std::vector<std::string> parts = absl::StrSplit(generic.output, "\"(");
    EXPECT_EQ(parts.size() - 1, reduction.reduced().ops()) << generic;
    EXPECT_LE(reduction.reduced().ops(), 2 * entry["minimal_ops"].get<uint64_t>());
    EXPECT_EQ(reduction.reduced().passes(), 1);
    EXPECT_EQ(absl::StrCat("SIG", sigabbrev_np(-Stock(reduction).status)),
              entry["signal"].get<std::string>());
  }
}

}  // namespace
}  // namespace mlird::testing
