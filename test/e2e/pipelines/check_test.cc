#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "mlird/pipelines.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr char kFunctions[] = R"(
func.func @f(%a: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %sum = arith.addi %a, %zero : i32
  return %sum : i32
}
func.func @g() { return }
)";

class PipelineTest : public ::testing::Test {
 protected:
  static void SetUpTestSuite() { server_ = std::make_unique<TestServer>(); }
  static void TearDownTestSuite() { server_.reset(); }

  static v1::CheckPipelineResponse Check(const std::string& pipeline, const std::string& input = "",
                                         const std::string& flag = "") {
    v1::Job job;
    job.set_pipeline(pipeline);
    job.set_input(input);
    if (!flag.empty()) job.add_flags(flag);
    return Must(CheckPipeline(server_->client(), job));
  }

  static std::vector<std::string> Messages(const v1::JobResult& result) {
    std::vector<std::string> messages;
    for (const v1::Diagnostic& said : result.diagnostics()) messages.push_back(said.message());
    return messages;
  }

  // What bash offers for the last of `words`.
  static std::string CompleteInBash(const std::vector<std::string>& words) {
    RunSpec spec = server_->Spec({"mlird"});
    spec.argv.insert(spec.argv.begin(), {"/bin/bash", "-c", R"sh(
        source <("$0" completion bash)
        COMP_WORDS=("$0" "$@") COMP_CWORD=$#
        _mlird "$0" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[*]}")sh"});
    spec.argv.insert(spec.argv.end(), words.begin(), words.end());
    return RunProgram(spec).output;
  }

  static inline std::unique_ptr<TestServer> server_;
};

TEST_F(PipelineTest, EveryProblemIsReportedAtOnceWithItsPlaceAndTheCorrectedText) {
  const std::string text =
      "builtin.module(cannonicalize{top-dwn=false} affine-loop-tile,\n"
      "  func.fun(cse,convert-func-to-llvm,inline{default-pipeline=cze}))";
  const v1::CheckPipelineResponse answer = Check(text);
  EXPECT_EQ(answer.result().outcome(), v1::OUTCOME_FAILED);
  EXPECT_THAT(answer.pipeline(), IsEmpty());
  std::vector<std::string> under_carets;
  for (const v1::Diagnostic& said : answer.result().diagnostics()) {
    under_carets.push_back(said.source_line().substr(said.location().column() - 1, 3));
  }
  EXPECT_THAT(under_carets, ElementsAre("can", "top", " af", "aff", "fun", "con", "inl", "cze"));
  EXPECT_EQ(answer.corrected_pipeline(),
            "builtin.module(canonicalize{top-down=false},func.func(affine-loop-tile),"
            "func.func(cse),convert-func-to-llvm,inline{default-pipeline=cse})");
  EXPECT_EQ(Check(answer.corrected_pipeline()).result().outcome(), v1::OUTCOME_OK);
  EXPECT_EQ(Messages(server_->Run(text, kFunctions)), Messages(answer.result()));
}

TEST_F(PipelineTest, CommonSlipsAreCorrected) {
  for (const auto& [typed, meant] : std::vector<std::pair<std::string, std::string>>{
           {"Canonicalizer", "canonicalize"},
           {"symbol_dce", "symbol-dce"},
           {"canonicalize(max-iterations=3)", "canonicalize{max-iterations=3}"},
           {"canonicalize{max-iterations=3, top-down}", "canonicalize{max-iterations=3 top-down}"},
           {"canonicalize{region-simplify=agressive}", "canonicalize{region-simplify=aggressive}"},
           {"affine-loop-tile{tile-sizes=2, 4}", "func.func(affine-loop-tile{tile-sizes=2,4})"},
           {"builtin.module(cse),cse", "cse,cse"},
           {"cse;func.func()", "cse"}}) {
    EXPECT_EQ(Check(typed).corrected_pipeline(), "builtin.module(" + meant + ")") << typed;
  }
}

TEST_F(PipelineTest, FunctionPassesAreNestedForTheUser) {
  const std::string typed = "cse,affine-loop-tile,affine-loop-unroll,symbol-dce";
  const std::string whole =
      "builtin.module(cse,func.func(affine-loop-tile,affine-loop-unroll),symbol-dce)";
  EXPECT_EQ(Check(typed).pipeline(), whole);
  const v1::JobResult result = server_->Run(typed, kFunctions);
  EXPECT_EQ(result.outcome(), v1::OUTCOME_OK);
  EXPECT_THAT(result.diagnostics(), IsEmpty());
  EXPECT_THAT(result.stock_command(), HasSubstr(whole));
}

TEST_F(PipelineTest, APipelineFileMayHaveAByteOrderMarkCrlfAndComments) {
  server_->files().Write(
      "my passes.txt",
      "\uFEFF# Tidy up.\r\ncanonicalize{\r\n  top-down=false  # Why not?\r\n}, \\\r\ncse\r\n");
  const Finished checked = server_->Command({"mlird", "check", "-p", "@my passes.txt"});
  EXPECT_EQ(checked.status, 0);
  EXPECT_EQ(checked.output, "builtin.module(canonicalize{top-down=false},cse)\n");
  const Finished compiled =
      server_->Command({"mlird", "compile", "-", "-p", "@my passes.txt"}, kFunctions);
  EXPECT_EQ(compiled.error, "");
  EXPECT_THAT(compiled.output, AllOf(HasSubstr("@f"), Not(HasSubstr("arith.addi"))));
}

TEST_F(PipelineTest, AMisplacedPassIsRefusedBeforeAnyPassRuns) {
  // `fault` would crash. The LLVM dialect is loaded only once the pipeline starts.
  for (const std::string rest :
       {"convert-func-to-llvm,llvm.func(symbol-dce)", "convert-func-to-llvm,llvm.fun(cse)",
        "gpu.module(affine-loop-unroll)", "func.func(sparsifier)",
        "inline{default-pipeline=convert-func-to-llvm}",
        "any(affine-loop-tile,convert-func-to-llvm)",
        "func.func(composite-fixed-point-pass{pipeline=convert-func-to-llvm})"}) {
    const v1::JobResult result =
        server_->Run("builtin.module(fault{kind=segv}," + rest + ")", kFunctions);
    EXPECT_EQ(result.outcome(), v1::OUTCOME_FAILED) << rest;
    ASSERT_THAT(result.diagnostics(), Not(IsEmpty())) << rest;
    EXPECT_EQ(result.diagnostics(0).location().file(), "<pipeline>") << rest;
  }
}

TEST_F(PipelineTest, APassUnderAnyIsCheckedAgainstTheOpsThatItWouldMeet) {
  EXPECT_THAT(Messages(Check("builtin.module(any(inline))", kFunctions).result()),
              ElementsAre(HasSubstr("would run it on 'func.func'")));
  EXPECT_THAT(Messages(Check("builtin.module(any(inline))", "module { module {} }").result()),
              IsEmpty());
}

TEST_F(PipelineTest, CheckRunsNoPass) {
  EXPECT_EQ(Check("fault{kind=segv}", kFunctions).result().outcome(), v1::OUTCOME_OK);
}

TEST_F(PipelineTest, ACompileWarnsOfJustTheNestThatNeverRan) {
  std::string input;
  for (int i = 0; i < 8; ++i) input += std::string("module { module {") + kFunctions + "} }\n";
  const std::string text =
      "builtin.module(builtin.module(builtin.module(func.func(cse),func.func(canonicalize),"
      "convert-func-to-llvm,llvm.func(cse),func.func(cse))))";
  const v1::JobResult result = server_->Run(text, input);
  EXPECT_EQ(result.outcome(), v1::OUTCOME_OK);
  ASSERT_THAT(Messages(result), ElementsAre(HasSubstr("'func.func(...)' never ran")));
  EXPECT_EQ(result.diagnostics(0).location().column(), text.rfind("func.func") + 1);
}

TEST_F(PipelineTest, ANestThatRunsOnOnePartOfASplitInputIsNotWarnedOf) {
  v1::Job job = PipelineJob("func.func(cse)", std::string(kFunctions) + "// -----\nmodule {}\n");
  job.add_flags("--split-input-file");
  EXPECT_THAT(Messages(Must(server_->client().Compile(job))), IsEmpty());
  EXPECT_THAT(Messages(Must(CheckPipeline(server_->client(), job)).result()), IsEmpty());
}

TEST_F(PipelineTest, CheckDoesNotWarnOfANestWhoseOpAnEarlierPassMayMake) {
  EXPECT_THAT(Messages(Check("convert-func-to-llvm,llvm.func(cse)", kFunctions).result()),
              IsEmpty());
  const std::string on_gpu = "func.func @f() { gpu.wait\nreturn }";
  EXPECT_THAT(Messages(Check("gpu-kernel-outlining,gpu.module(cse)", on_gpu).result()), IsEmpty());
  EXPECT_THAT(Messages(Check("cse,gpu.module(cse)", kFunctions).result()),
              ElementsAre(HasSubstr("there is no 'gpu.module'")));
}

TEST_F(PipelineTest, TheRootOpIsChecked) {
  const std::string function = "func.func @f() { return }";
  const std::string flag = "--no-implicit-module";
  EXPECT_EQ(Check("func.func(cse)", function, flag).pipeline(), "func.func(cse)");
  EXPECT_EQ(Check("cse", function, flag).pipeline(), "any(cse)");
  EXPECT_EQ(Check("builtin.module(cse)", function, flag).corrected_pipeline(), "func.func(cse)");
  v1::Job job = PipelineJob("builtin.module(cse)", function);
  job.add_flags(flag);
  EXPECT_THAT(Messages(Must(server_->client().Compile(job))),
              ElementsAre(HasSubstr("root op is 'func.func'")));
}

TEST_F(PipelineTest, ThePassesOfATransformScriptAndOfItsLibraryAreChecked) {
  server_->files().Write("script.mlir", R"(module attributes {transform.with_named_sequence} {
    transform.named_sequence @__transform_main(%root: !transform.any_op) {
      %a = transform.apply_registered_pass "canonicalise" to %root : (!transform.any_op) -> !transform.any_op
      %b = transform.apply_registered_pass "canonicalize" with options = {"top-dwn" = false, "max-iterations" = 2} to %a : (!transform.any_op) -> !transform.any_op
      transform.yield
    }})");
  server_->files().Write("plain.mlir", kFunctions);
  for (const auto& [pipeline, file] :
       {std::pair("transform-interpreter", "script.mlir"),
        std::pair(
            "transform-preload-library{transform-library-paths=script.mlir},transform-interpreter",
            "plain.mlir")}) {
    const Finished checked = server_->Command({"mlird", "check", "-p", pipeline, file});
    EXPECT_EQ(checked.status, 1);
    EXPECT_THAT(checked.error, AllOf(HasSubstr("script.mlir:3:12: error: there is no pass"),
                                     HasSubstr("did you mean 'top-down'?")));
  }
}

TEST_F(PipelineTest, HugePipelinesGetABoundedAnswer) {
  std::string deep;
  std::string wrong;
  std::string inner = "cse";
  for (int i = 0; i < 100'000; ++i) {
    deep += "any(";
    wrong += "nonsense,";
    if (i < 100) inner = std::string("inline{default-pipeline=").append(inner).append("}");
  }
  for (const std::string& text : {deep, wrong, inner}) {
    const v1::JobResult result = server_->Run(text, kFunctions);
    EXPECT_EQ(result.outcome(), v1::OUTCOME_FAILED);
    EXPECT_LE(result.diagnostics_size(), 101);
  }
}

TEST_F(PipelineTest, PassesAreDescribedWithAnchorsOptionsAndDefaults) {
  EXPECT_THAT(server_->Command({"mlird", "passes", "canonicalize"}).output,
              AllOf(::testing::StartsWith("canonicalize (on any op)"),
                    HasSubstr("max-iterations=<integer> (default: 10)"),
                    HasSubstr("region-simplify=<disabled|normal|aggressive> (default: normal)")));
  EXPECT_THAT(server_->Command({"mlird", "passes"}).output,
              AllOf(HasSubstr("\naffine-loop-tile (on func.func)"),
                    HasSubstr("\naffine-loop-unroll (on any FunctionOpInterface)"),
                    HasSubstr("\nsparsifier (pipeline, on builtin.module)")));
  const Finished none = server_->Command({"mlird", "passes", "canonicalise"});
  EXPECT_EQ(none.status, 1);
  EXPECT_THAT(none.error, HasSubstr("did you mean 'canonicalize'?"));
}

TEST_F(PipelineTest, DialectsAreListedWithTheirOps) {
  EXPECT_THAT(server_->Command({"mlird", "dialects"}).output, HasSubstr("\nscf\n"));
  EXPECT_THAT(server_->Command({"mlird", "dialects", "func"}).output,
              HasSubstr("func.constant\nfunc.func  (can anchor a pipeline)\n"));
  EXPECT_THAT(Must(ListDialects(server_->client(), "lnalg")).suggestions(), ElementsAre("linalg"));
}

TEST_F(PipelineTest, BashCompletesCommandsFlagsAndPassNames) {
  EXPECT_EQ(CompleteInBash({"dia"}), "dialects\n");
  EXPECT_EQ(CompleteInBash({"compile", "--em"}), "--emit\n");
  EXPECT_EQ(CompleteInBash({"check", "-p", "func.func(cse,canonicaliz"}),
            "func.func(cse,canonicalize\n");
}

}  // namespace
}  // namespace mlird::testing
