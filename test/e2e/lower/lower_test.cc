#include <csignal>

#include "absl/strings/str_replace.h"
#include "mlird/why.h"
#include "nlohmann/json.hpp"
#include "test/e2e/lower/fixture.h"
#include "test/support/system.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

// Prints 24.
constexpr char kMatmul[] = R"(func.func @main() {
  %a = arith.constant dense<2.0> : tensor<4x4xf32>
  %b = arith.constant dense<3.0> : tensor<4x4xf32>
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<4x4xf32>
  %c = linalg.fill ins(%zero : f32) outs(%empty : tensor<4x4xf32>) -> tensor<4x4xf32>
  %d = linalg.matmul ins(%a, %b : tensor<4x4xf32>, tensor<4x4xf32>) outs(%c : tensor<4x4xf32>)
      -> tensor<4x4xf32>
  %i = arith.constant 1 : index
  %x = tensor.extract %d[%i, %i] : tensor<4x4xf32>
  vector.print %x : f32
  return
})";

constexpr char kLoop[] = R"(func.func @count(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %s = scf.for %i = %c0 to %n step %c1 iter_args(%a = %c0) -> index {
    %b = arith.addi %a, %i : index
    scf.yield %b : index
  }
  return %s : index
})";

constexpr char kTooEarly[] =
    "builtin.module(convert-cf-to-llvm,convert-scf-to-cf,convert-arith-to-llvm,"
    "convert-func-to-llvm,reconcile-unrealized-casts)";

constexpr char kTensorAdd[] = R"(func.func @twice(%t: tensor<4xf32>) -> tensor<4xf32> {
  %r = arith.addf %t, %t : tensor<4xf32>
  return %r : tensor<4xf32>
})";

std::vector<std::string> Edits(const google::protobuf::RepeatedPtrField<v1::PipelineEdit>& edits) {
  std::vector<std::string> lines;
  for (const v1::PipelineEdit& edit : edits) {
    lines.push_back(v1::PipelineEditKind_Name(edit.kind()).substr(sizeof "PIPELINE_EDIT_KIND") +
                    " " + edit.pass());
  }
  return lines;
}

TEST_F(LowerTest, ThePipelineRunsInTheStockToolFreesItsBuffersAndIsTheSameEachTime) {
  server_.files().Write("é x.mlir",
                        "\xEF\xBB\xBF" + absl::StrReplaceAll(kMatmul, {{"\n", "\r\n"}}));
  const Finished run = server_.Command({"mlird", "lower", "é x.mlir"});
  const std::string pipeline = Find(kMatmul).pipeline();
  ASSERT_EQ(run, (Finished{.output = pipeline + "\n"}));
  const std::string lowered = Apply(pipeline, kMatmul);
  EXPECT_EQ(RunWithStock(lowered).output, "24\n");
  EXPECT_THAT(lowered, HasSubstr("llvm.call @free"));
  EXPECT_THAT(pipeline, Not(HasSubstr("test-")));
  EXPECT_EQ(nlohmann::json::parse(
                server_.Command({"mlird", "lower", "é x.mlir", "--json"}).output)["pipeline"],
            pipeline);
}

TEST_F(LowerTest, NoPassIsThereThatChangesNothing) {
  EXPECT_EQ(Find(kLoop).pipeline(), "builtin.module(convert-scf-to-cf,convert-to-llvm)");
  EXPECT_EQ(Find("llvm.func @f() { llvm.return }").pipeline(), "builtin.module()");
}

TEST_F(LowerTest, NothingIsApproximated) {
  const std::string input = R"(func.func @main() {
    %tiny = arith.constant 1.0e-10 : f32
    call @show(%tiny) : (f32) -> ()
    return
  }
  func.func @show(%x: f32) {
    %a = math.log1p %x : f32
    %b = math.expm1 %x : f32
    %c = math.absf %x : f32
    vector.print %a : f32
    vector.print %b : f32
    vector.print %c : f32
    return
  })";
  for (const char* own : {"", "convert-arith-to-llvm,convert-func-to-llvm"}) {
    EXPECT_EQ(RunWithStock(Apply(Find(input, own).pipeline(), input)).output,
              "1e-10\n1e-10\n1e-10\n");
  }
}

TEST_F(LowerTest, TheFilesTransformScriptIsRunOnce) {
  if (!HasTestPasses()) GTEST_SKIP() << "this MLIR has no test passes";
  const std::string input = absl::StrCat(kMatmul, R"(
  module attributes {transform.with_named_sequence} {
    transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
      %f = transform.structured.match ops{["func.func"]} in %root
          : (!transform.any_op) -> !transform.any_op
      transform.annotate %f "seen" : !transform.any_op
      transform.yield
    }
  })");
  const std::string lowered = Apply(Find(input).pipeline(), input);
  EXPECT_THAT(lowered, AllOf(HasSubstr("seen"), Not(HasSubstr("transform.yield"))));
  EXPECT_EQ(RunWithStock(lowered).output, "24\n");
}

TEST_F(LowerTest, EachKindOfEditIsMadeAndHasItsReason) {
  const v1::LowerResponse moved = Find(kLoop, kTooEarly);
  ASSERT_THAT(Edits(moved.edits()), ElementsAre("MOVE convert-cf-to-llvm"));
  EXPECT_THAT(moved.edits(0).reason(), HasSubstr("before convert-scf-to-cf had made 'cf.br'"));

  const v1::LowerResponse inserted =
      Find(kTensorAdd,
           "cse,one-shot-bufferize{bufferize-function-boundaries},convert-linalg-to-loops,"
           "convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts");
  ASSERT_THAT(Edits(inserted.edits()), ElementsAre("INSERT convert-elementwise-to-linalg"));
  EXPECT_THAT(inserted.edits(0).reason(), HasSubstr("op was not bufferized"));
  EXPECT_THAT(inserted.pipeline(), HasSubstr("cse,"));

  const std::string rest =
      ",convert-linalg-to-loops,convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts";
  EXPECT_THAT(
      Edits(Find(kTensorAdd, "convert-elementwise-to-linalg,one-shot-bufferize" + rest).edits()),
      ElementsAre("SET_OPTION one-shot-bufferize{bufferize-function-boundaries}"));

  const v1::LowerResponse replaced =
      Find(kLoop, "convert-scf-to-std,convert-to-llvm,reconcile-unrealized-casts");
  ASSERT_THAT(Edits(replaced.edits()), ElementsAre("CORRECT "));
  EXPECT_THAT(replaced.edits(0).reason(), HasSubstr("replaced it with 'convert-scf-to-cf'"));
}

TEST_F(LowerTest, APipelineThatWorksIsLeftAsItIs) {
  const std::string pipeline =
      "builtin.module(func.func(cse,cse),convert-scf-to-cf,convert-to-llvm,canonicalize)";
  const v1::LowerResponse found = Find(kLoop, pipeline);
  EXPECT_EQ(found.pipeline(), pipeline);
  EXPECT_THAT(found.edits(), IsEmpty());
}

TEST_F(LowerTest, WithNoWayItSaysHowFarItGotAndDropsNoOp) {
  const Finished run = server_.Command(
      {"mlird", "lower", "-", "--allow-unregistered-dialect"},
      absl::StrCat("func.func @f() {\n\"my.beep\"() : () -> ()\nreturn }\n", kLoop));
  EXPECT_EQ(run.status, 1);
  EXPECT_EQ(run.output, "");
  EXPECT_THAT(run.error, AllOf(StartsWith("<stdin>:2:1: "), HasSubstr("'my.beep'"),
                               HasSubstr("furthest is builtin.module(convert-scf-to-cf,")));
}

TEST_F(LowerTest, BadInputAndBadPipelinesGetTheirOwnErrors) {
  const Finished input = server_.Command({"mlird", "lower", "-"}, "func.func @f( {");
  EXPECT_EQ(input.status, 1);
  EXPECT_THAT(input.error, AllOf(StartsWith("<stdin>:1:"), Not(HasSubstr("no pipeline"))));
  EXPECT_EQ(server_.Command({"mlird", "compile", "-", "--lower"}, "func.func @f( {"), input);
  const Finished pipeline = server_.Command({"mlird", "lower", "-", "-p", "qqqqzzzz"}, kLoop);
  EXPECT_EQ(pipeline.status, 1);
  EXPECT_THAT(pipeline.error, HasSubstr("there is no pass 'qqqqzzzz'"));
  EXPECT_EQ(server_.Command({"mlird", "lower", "--", "mlir-opt", "--cse"}, kLoop).status, 2);
}

TEST_F(LowerTest, APassOfTheUsersThatCrashesOrHangsIsNamed) {
  const v1::LowerResponse crashed = Find(kLoop, "cse,fault{kind=segv}");
  EXPECT_EQ(crashed.pipeline(), "");
  EXPECT_EQ(crashed.result().crash().pass_name(), "fault");

  const Finished hung = server_.Command(
      {"mlird", "lower", "-", "-p", "fault{kind=sleep}", "--budget", "300ms"}, kLoop);
  EXPECT_EQ(hung.status, 1);
  EXPECT_THAT(hung.error, AllOf(HasSubstr("fault"), HasSubstr("--budget gives more")));
}

TEST_F(LowerTest, CtrlCEndsTheSearchInTheServerToo) {
  const auto is_busy = [&] {
    return server_.Command({"mlird", "jobs"}).output.find("fault") != std::string::npos;
  };
  Process process(
      server_.Spec({"mlird", "lower", "-", "-p", "fault{kind=sleep}", "--budget", "5m"}, kLoop));
  ASSERT_TRUE(Eventually(is_busy));
  kill(process.pid(), SIGINT);
  EXPECT_EQ(process.Wait().status, -SIGINT);
  EXPECT_TRUE(Eventually([&] { return !is_busy(); }));
}

TEST_F(LowerTest, CompileAddsWhatThePipelineLacks) {
  const Finished whole = server_.Command({"mlird", "compile", "-", "--lower"}, kMatmul);
  EXPECT_EQ(whole.error, "");
  EXPECT_EQ(RunWithStock(whole.output).output, "24\n");
  EXPECT_THAT(server_.Command({"mlird", "compile", "-", "--lower", "--emit=obj"}, kMatmul).output,
              StartsWith("\177ELF"));

  v1::Job job = PipelineJob(kTooEarly, kLoop);
  job.set_lower(true);
  job.set_emit(v1::EMIT_LLVM);
  const v1::JobResult result = Must(server_.client().Compile(job));
  EXPECT_THAT(result.output(), HasSubstr("define i64 @count"));
  EXPECT_THAT(result.lowered_pipeline(), StartsWith(std::string(kTooEarly, sizeof kTooEarly - 2)));
  EXPECT_TRUE(Must(server_.client().Compile(job)).cached());

  const Finished stuck =
      server_.Command({"mlird", "compile", "-", "--lower", "--allow-unregistered-dialect"},
                      R"(func.func @f() { "my.beep"() : () -> () return })");
  EXPECT_EQ(stuck.status, 1);
  EXPECT_EQ(stuck.output, "");
  EXPECT_THAT(stuck.error, HasSubstr("'my.beep' was never lowered"));
}

TEST_F(LowerTest, WhyGivesTheRepairAndPutsCausesBeforeCasts) {
  v1::WhyRequest request;
  *request.mutable_job() = PipelineJob(kTooEarly, kLoop);
  const v1::WhyReport report = Must(AskWhy(server_.client(), request)).report();
  EXPECT_EQ(report.repair().pipeline(), Find(kLoop, kTooEarly).pipeline());
  ASSERT_EQ(report.kinds_size(), 3);
  EXPECT_EQ(report.kinds(0).name(), "cf.br");
  EXPECT_EQ(report.kinds(0).pass_name(), "");
  EXPECT_EQ(report.kinds(2).cause(), v1::UNCONVERTED_CAUSE_LEFTOVER_CAST);
  EXPECT_THAT(
      server_.Command({"mlird", "why", "-", "-p", kTooEarly}, kLoop).output,
      AllOf(HasSubstr("of block ^bb1 in 'llvm.func'"), HasSubstr("move convert-cf-to-llvm")));
}

TEST_F(LowerTest, WhyBlamesNoPassForTheOpsThatItMade) {
  for (const char* pipeline :
       {"one-shot-bufferize,convert-linalg-to-loops", "linalg-generalize-named-ops"}) {
    v1::WhyRequest request;
    *request.mutable_job() = PipelineJob(pipeline, absl::StrCat(kMatmul, kLoop));
    EXPECT_THAT(Must(AskWhy(server_.client(), request)).report().kinds(), IsEmpty()) << pipeline;
  }
}

TEST_F(LowerTest, AnOpThatWasNotBufferizedIsExplained) {
  for (const char* command : {"why", "compile"}) {
    const Finished run =
        server_.Command({"mlird", command, "-", "-p", "one-shot-bufferize"}, kTensorAdd);
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.output + run.error, HasSubstr("'arith.addf' works on tensors"));
    if (command == std::string("why"))
      EXPECT_THAT(run.output, HasSubstr("removed by convert-elementwise-to-linalg"));
  }
}

TEST_F(LowerTest, TheCorrectionOfOldBufferizationPassesRuns) {
  const std::string old =
      "builtin.module(convert-elementwise-to-linalg,func.func(linalg-bufferize),func-bufferize,"
      "func.func(finalizing-bufferize,buffer-deallocation,cse))";
  const Finished check = server_.Command({"mlird", "check", "--json", "-p", old});
  EXPECT_THAT(Apply(nlohmann::json::parse(check.output)["corrected_pipeline"], kTensorAdd),
              AllOf(HasSubstr("memref<4xf32"), Not(HasSubstr("tensor"))));
}

TEST_F(LowerTest, ANestThatMatchesNothingGetsTheAnchorsThatAreThere) {
  for (const char* command : {"check", "compile"}) {
    const auto says = [&](const std::string& pipeline, const std::string& input) {
      const Finished run = server_.Command({"mlird", command, "-", "-p", pipeline}, input);
      return run.output + run.error;
    };
    EXPECT_THAT(says("convert-func-to-llvm,func.func(cse)", kLoop),
                HasSubstr("a nest there can be for 'llvm.func'"));
    EXPECT_THAT(
        says("builtin.module(func.func(cse))", absl::StrCat("module { module {", kLoop, "}}")),
        HasSubstr("'builtin.module(func.func(...))'"));
  }
}

TEST_F(LowerTest, AnErrorNamesItsPassAndSaysWhereThatLeftInvalidIr) {
  const v1::JobResult failed = server_.Run("cse,func.func(cse,fault{kind=error}),cse", kLoop);
  EXPECT_EQ(failed.failed_pass(), "fault");
  EXPECT_THAT(failed.DebugString(),
              AllOf(HasSubstr("the error arose in the pass"), Not(HasSubstr(" bug"))));

  const std::string pipeline = "builtin.module(cse,tamper{how=break},canonicalize)";
  EXPECT_EQ(server_.Run(pipeline, kLoop).failed_pass(), "tamper");
  EXPECT_THAT(server_.Command({"mlird", "compile", "-", "-p", pipeline}, kLoop).error,
              HasSubstr("valid before the pass 'tamper' and is invalid after, which is a bug"));
  EXPECT_EQ(server_.Run("cse", "func.func @f() -> i32 { return }").failed_pass(), "");
  EXPECT_EQ(server_.Command({"mlird-opt", "-p", pipeline}, kLoop),
            RunProgram({.argv = {TestWorkerProgram(), "-p", pipeline}, .input = kLoop}));
}

TEST_F(LowerTest, AParseErrorGivesTheNameOfARenamedOrMisspeltOp) {
  const std::pair<const char*, const char*> cases[] = {
      {"%0 = arith.adf %x, %x : f32", "did you mean 'arith.addf'"},
      {R"(%0 = "arith.mlf"(%x, %x) : (f32, f32) -> f32)", "'arith.mulf'"},
      {"%0 = artih.addf %x, %x : f32", "did you mean 'arith.addf'"},
      {"%0 = addf %x, %x : f32", "did you mean 'arith.addf'"},
      {"%0 = arith.maxf %x, %x : f32", "replaced 'arith.maxf' with 'arith.maximumf'"},
      {"%0 = bufferization.to_tensor %m : memref<f32>\n%1 = bufferization.to_memref %0 : "
       "memref<f32>",
       "replaced 'bufferization.to_memref' with 'bufferization.to_buffer'"}};
  for (const auto& [body, note] : cases) {
    const std::string input =
        absl::StrCat("func.func @f(%x: f32, %m: memref<f32>) {\n", body, "\nreturn }");
    EXPECT_THAT(server_.Command({"mlird", "compile", "-"}, input).error, HasSubstr(note));
    EXPECT_EQ(server_.Command({"mlird-opt"}, input),
              RunProgram({.argv = {StockProgram("mlir-opt")}, .input = input}));
  }
}

TEST(FlangTest, ItsDialectsAreLoweredWithNoRuleForThem) {
  if (!Exists(StockProgram("flang"))) GTEST_SKIP() << "flang is not installed";
  const TestServer server({.flags = {"--toolchain=fir=" + StockProgram("fir-opt")}});
  const auto run = [&](std::vector<std::string> argv) {
    return RunProgram({.argv = std::move(argv), .folder = server.files().path()});
  };
  server.files().Write("p.f90", R"(
    real :: x(3) = [1, 2, 3]
    print '(i0)', int(sum(squares(x)))
    contains
    function squares(v) result(r)
      real :: v(:), r(size(v))
      r = v * v
    end function
    end)");
  ASSERT_EQ(run({StockProgram("flang"), "-fc1", "-emit-hlfir", "p.f90", "-o", "p.mlir"}).status, 0);
  const Finished compiled = server.Command({"mlird", "compile", "p.mlir", "--toolchain=fir",
                                            "--lower", "--emit=obj", "-o", "p.o", "--json"});
  ASSERT_EQ(compiled.status, 0) << compiled;
  // A switch, such as abstract-result-as-box, would change how functions are called.
  EXPECT_THAT(nlohmann::json::parse(compiled.output)["lowered_pipeline"].get<std::string>(),
              AllOf(HasSubstr("abstract-result,"), Not(HasSubstr("{"))));
  ASSERT_EQ(run({StockProgram("flang"), "p.o", "-o", "p"}).status, 0);
  EXPECT_EQ(run({server.files() / "p"}).output, "14\n");
  EXPECT_THAT(server.Command({"mlird", "passes", "--toolchain=fir"}).output,
              HasSubstr("vscale-attr"));
}

}  // namespace
}  // namespace mlird::testing
