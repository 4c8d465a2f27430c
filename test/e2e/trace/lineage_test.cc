// Which op became which: `trace --lineage`, `blame --line`, and the ops of transform scripts.

#include "absl/strings/str_replace.h"
#include "lib/wire/fields.h"
#include "mlird/trace.h"
#include "test/e2e/trace/trace_fixture.h"
#include "test/support/matchers.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kLoop[] = R"(func.func @f(%n: index, %x: i32) -> i32 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %sum = scf.for %i = %zero to %n step %one iter_args(%s = %x) -> i32 {
    %t = arith.muli %s, %x : i32
    scf.yield %t : i32
  }
  return %sum : i32
}
)";

constexpr char kMatmul[] = R"(func.func @f(%a: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %r = linalg.matmul ins(%a, %a : tensor<8x8xf32>, tensor<8x8xf32>) outs(%a : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %r : tensor<8x8xf32>
}
)";

constexpr char kTile[] =
    "%t, %loop = transform.structured.tile_using_for %mm tile_sizes [4] : (!transform.any_op) -> "
    "(!transform.any_op, !transform.any_op)\n";
constexpr char kTooNarrow[] =
    "transform.structured.vectorize %mm vector_sizes [2, 2, 2] : !transform.any_op\n";

class LineageTest : public TraceFixture {
 protected:
  Finished Line(const std::string& input, const std::string& passes, int line) {
    return Mlird("blame", input, passes, {"--line", absl::StrCat(line)});
  }

  // The passes that apply `ops` to the matmul %mm. They start on line 4 of script.mlir.
  std::string Script(const std::string& ops) {
    server_.files().Write("script.mlir", R"(module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
)" + ops + "transform.yield } }");
    return "transform-preload-library{transform-library-paths=script.mlir},transform-interpreter";
  }
};

TEST_F(LineageTest, AStepSaysWhatItMadeFromWhatAndWhatItChangedAndRemoved) {
  EXPECT_THAT(Trace(kLoop, "convert-scf-to-cf", {"--lineage"}),
              Prints(0, "made 2 cf.br from scf.for by ForLowering\n"));
  // The users of a removed op are not changed, but one whose operands are swapped is.
  const std::string swap = R"(func.func @f(%x: i32) -> i32 {
    %c = arith.constant 3 : i32
    %a = arith.muli %c, %x : i32
    %b = arith.divsi %a, %x : i32
    %d = arith.divsi %a, %x : i32
    %e = arith.xori %b, %d : i32
    %f = arith.subi %d, %x : i32
    return %f : i32 })";
  EXPECT_THAT(Trace(swap, "cse,canonicalize", {"--lineage"}).output,
              AllOf(HasSubstr("removed 1 arith.divsi for arith.divsi\n"),
                    HasSubstr("removed 1 arith.xori\n"), HasSubstr("changed 1 arith.muli\n"),
                    Not(HasSubstr("changed 1 arith.subi"))));
}

TEST_F(LineageTest, ListingsGiveEachOpItsLineAndOneNumberThroughAllSteps) {
  const auto tree = Parsed<v1::TraceTree>(
      Trace(Function("f"), "func.func(cse),symbol-dce", {"--json", "--lineage"}));
  ASSERT_EQ(tree.steps_size(), 3);
  const auto listing = [&](int step) {
    return tree.listings(static_cast<int>(tree.steps(step).lineage().listing_after()) - 1);
  };
  EXPECT_THAT(listing(0).ops(), ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9));
  EXPECT_THAT(listing(1).ops(), ElementsAre(2, 3, 4, 6, 7, 8, 9));
  EXPECT_THAT(listing(1).lines(), ElementsAre(1, 2, 3, 4, 5, 6, 7));
  EXPECT_THAT(listing(2).ops(), ElementsAre(1, 2, 3, 4, 6, 7, 8, 9));
  ASSERT_EQ(tree.steps(1).lineage().removed_size(), 1);
  EXPECT_THAT(tree.steps(1).lineage().removed(0).ops(), ElementsAre(5));
  EXPECT_THAT(tree.steps(1).lineage().removed(0).replacements(), ElementsAre(4));
}

TEST_F(LineageTest, ALineIsFollowedToTheEnd) {
  EXPECT_THAT(
      Line(kLoop, "cse,convert-scf-to-cf,convert-to-llvm", 4).output,
      AllOf(HasSubstr("in.mlir:4: scf.for\n\nconvert-scf-to-cf (step 2)\n  scf.for became 2 cf.br, "
                      "arith.addi, arith.cmpi, cf.cond_br\n    by ForLowering\n"),
            HasSubstr("at the end: 2 llvm.br, llvm.add, llvm.cond_br, llvm.icmp\n")));
  EXPECT_THAT(Line(kLoop, "cse", 5), Prints(0, "No pass that finished changed that"));
  EXPECT_THAT(
      Line(Function("f"), "cse,convert-arith-to-llvm", 4).output,
      AllOf(HasSubstr("arith.addi replaced by arith.addi\n"), EndsWith("at the end: llvm.add\n")));
  EXPECT_THAT(Line(Function("f"), "canonicalize", 2).output, EndsWith("at the end: nothing\n"));
  EXPECT_THAT(Line(kLoop, "convert-scf-to-cf,fault{kind=segv}", 4),
              Prints(3, "when the job stopped: 2 cf.br"));
}

TEST_F(LineageTest, ALineIsFollowedThroughPassesThatUseNoPatterns) {
  EXPECT_THAT(
      Line(kMatmul, "one-shot-bufferize{bufferize-function-boundaries},convert-linalg-to-loops", 2)
          .output,
      ContainsRegex("at the end: .*3 scf.for.*arith.mulf"));
  const std::string calls = R"(func.func private @leaf(%x: i32) -> i32 {
      %y = arith.muli %x, %x : i32
      return %y : i32 }
    func.func @top(%x: i32) -> i32 {
      %y = call @leaf(%x) : (i32) -> i32
      %z = call @leaf(%y) : (i32) -> i32
      return %z : i32 })";
  EXPECT_THAT(Line(calls, "inline", 2).output, EndsWith("at the end: 2 arith.muli\n"));
  EXPECT_THAT(Line(calls, "inline", 5).output, EndsWith("at the end: arith.muli\n"));
  const std::string nest = R"(func.func @f(%m: memref<8x8xf32>, %v: f32) {
    affine.for %i = 0 to 8 {
      affine.for %j = 0 to 8 {
        affine.store %v, %m[%i, %j] : memref<8x8xf32> } }
    return })";
  EXPECT_THAT(Line(nest, "func.func(affine-loop-tile{tile-size=4})", 3).output,
              EndsWith("at the end: affine.for\n"));
}

TEST_F(LineageTest, AnOpIsFollowedWithoutItsLocation) {
  const std::string input = R"(func.func @f(%i: index, %e: tensor<2xf32>) -> tensor<2xf32> {
    %a = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
    %x = linalg.add ins(%a, %a : tensor<2xf32>, tensor<2xf32>) outs(%e : tensor<2xf32>) -> tensor<2xf32>
    %y = linalg.mul ins(%x, %a : tensor<2xf32>, tensor<2xf32>) outs(%e : tensor<2xf32>) -> tensor<2xf32>
    %z = linalg.sub ins(%y, %x : tensor<2xf32>, tensor<2xf32>) outs(%e : tensor<2xf32>) -> tensor<2xf32>
    return %z : tensor<2xf32> })";
  const std::string passes = "one-shot-bufferize{bufferize-function-boundaries}";
  for (int line = 2; line <= 5; ++line) {
    const auto end = [&](const std::string& first) {
      const std::string output = Line(input, first + passes, line).output;
      return output.substr(output.find("at the end"));
    };
    EXPECT_EQ(end("strip-debuginfo,"), end("")) << line;
  }
}

TEST_F(LineageTest, AnOpThatIsFusedIntoItsUserGoesOnAsWhatComesOfThat) {
  const std::string input = R"(func.func @f(%a: tensor<4x4xf32>) -> tensor<2x2x4xf32> {
    %m = linalg.matmul ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
    %e = tensor.expand_shape %m [[0, 1], [2]] output_shape [2, 2, 4] : tensor<4x4xf32> into tensor<2x2x4xf32>
    return %e : tensor<2x2x4xf32> })";
  EXPECT_THAT(
      Line(input, "linalg-fuse-elementwise-ops,one-shot-bufferize,convert-linalg-to-loops", 2)
          .output,
      ContainsRegex("at the end: .*4 scf.for"));
}

TEST_F(LineageTest, AReplacementIsKnownWhereItsUsersAreReplacedToo) {
  const std::string chain = R"(func.func @f(%a: f32) -> f32 {
    %x = arith.addf %a, %a : f32
    %y = arith.mulf %x, %a : f32
    return %y : f32 })";
  EXPECT_THAT(Trace(chain, "convert-arith-to-llvm", {"--lineage"}),
              Prints(0, "removed 1 arith.addf for llvm.fadd"));
}

TEST_F(LineageTest, ALineIsThatOfTheFileWhateverLocationsItGives) {
  const std::string input =
      "func.func @f(%x: i32) -> i32 {\r\n"
      "  %a = arith.muli %x, %x : i32 loc(\"model.py\":3:1)\r\n"
      "  %b = arith.addi %a, %x : i32 loc(unknown)\r\n"
      "  return %b : i32\r\n}";
  EXPECT_THAT(Line(input, "convert-arith-to-llvm", 2), Prints(0, "at the end: llvm.mul\n"));
  EXPECT_THAT(Line(input, "convert-arith-to-llvm", 3), Prints(0, "at the end: llvm.add\n"));
  server_.files().Write("parts.mlir", absl::StrCat(kLoop, "// -----\n", Function("g")));
  EXPECT_THAT(server_.Command({"mlird", "blame", "--line=16", "--", "mlir-opt", "parts.mlir",
                               "--split-input-file", "--cse"}),
              Prints(0, "parts.mlir:16: arith.xori\n"));
  server_.files().Write(
      "parts.mlir",
      absl::StrCat(kLoop, "// -----\n", absl::StrReplaceAll(input, {{" loc(", "\tloc ("}})));
  EXPECT_THAT(server_.Command({"mlird", "blame", "--line=012", "--", "mlir-opt", "parts.mlir",
                               "--split-input-file", "--cse"}),
              Prints(0, "parts.mlir:12: arith.muli\n"));
}

TEST_F(LineageTest, ALineWithoutAnOpIsRefused) {
  EXPECT_THAT(
      Line(kLoop, "cse", 7),
      Complains(2, "no op starts on line 7 of 'in.mlir'; the nearest are on lines 6 and 8"));
  EXPECT_THAT(Line(kLoop, "cse", 70), Complains(2, "the nearest is on line 8"));
  EXPECT_EQ(Line(kLoop, "cse", 0).status, 2);
  EXPECT_EQ(Line("wrong", "cse", 1).status, 1);
  EXPECT_EQ(Mlird("blame", kLoop, "cse", {"--line=4", "--op=scf.for"}).status, 2);
}

TEST_F(LineageTest, EachOpOfAScriptIsAStepWithItsLine) {
  const Finished tiled = Trace(kMatmul, Script(kTile), {"--lineage"});
  EXPECT_THAT(
      tiled.output,
      AllOf(ContainsRegex("\n +3 +transform.structured.match \\(line 3\\) [^\n]* unchanged\n"),
            ContainsRegex("\n +4 +transform.structured.tile_using_for \\(line 4\\) [^\n]* changed"),
            HasSubstr("made 1 scf.for from linalg.matmul\n")));
  EXPECT_THAT(Line(kMatmul, Script(kTile), 2),
              Prints(0, "transform.structured.tile_using_for (step 4, script.mlir:4)\n"));
}

TEST_F(LineageTest, TheOpOfAScriptThatFailsIsTheFailingStep) {
  EXPECT_THAT(Trace(kMatmul, Script(kTooNarrow)).output,
              ContainsRegex(
                  "vectorize \\(line 4\\) [^\n]* failed: Attempted to vectorize, but failed\n"
                  " +script.mlir:4: transform.structured.vectorize %0 vector_sizes \\[2, 2, 2\\]"));
  const Finished failed = Trace(kMatmul, Script(kTooNarrow), {"--json"});
  EXPECT_EQ(failed.status, 1);
  EXPECT_EQ(Parsed<v1::TraceTree>(failed).failing_step(), 4);
  EXPECT_EQ(Trace(kMatmul, Script(kTooNarrow)).error,
            Mlird("compile", kMatmul, Script(kTooNarrow)).error);

  // Tiling gives the loop and its bounds the location of the matmul.
  const auto tiled = Parsed<v1::TraceTree>(
      Trace(kMatmul, Script(kTile + absl::StrReplaceAll(kTooNarrow, {{"%mm", "%t"}})),
            {"--json", "--lineage"}));
  ASSERT_EQ(tiled.failing_step(), 5);
  const auto& made = tiled.steps(4).lineage().made();
  const auto matmul = std::ranges::find(made, "linalg.matmul", &v1::OpGroup::op_name);
  ASSERT_NE(matmul, made.end());
  EXPECT_THAT(tiled.steps(5).lineage().diagnosed_ops(), ElementsAre(matmul->ops(0)));

  const std::string crashing = Script(R"(
    %f = transform.get_parent_op %mm : (!transform.any_op) -> !transform.any_op
    %g = transform.apply_registered_pass "fault" with options = {"kind" = "segv"} to %f : (!transform.any_op) -> !transform.any_op
)");
  const auto crashed = Parsed<v1::TraceTree>(Trace(kMatmul, crashing, {"--json"}));
  EXPECT_EQ(crashed.steps(static_cast<int>(crashed.failing_step())).pass_name(), "fault");
  EXPECT_GT(FromProto(crashed.total_time()), absl::ZeroDuration());
}

TEST_F(LineageTest, AFailureThatAScriptSuppressesIsNotTheFailingStep) {
  const Finished finished =
      Trace(kMatmul,
            Script(absl::StrCat(
                "transform.sequence %mm : !transform.any_op failures(suppress) { ^bb(%op: "
                "!transform.any_op):\n",
                "transform.match.operation_name %op [\"scf.for\"] : !transform.any_op }\n")),
            {"--json"});
  const auto tree = Parsed<v1::TraceTree>(finished);
  ASSERT_EQ(tree.steps_size(), 6) << finished;
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(tree.steps(5).state(), v1::STEP_STATE_FAILED);
  EXPECT_FALSE(tree.has_failing_step());
}

TEST(LineageWithoutProbesTest, ItIsRefusedAndAPageIsStillWritten) {
  const std::string program = "/usr/lib/llvm-19/bin/mlir-opt";
  if (!Exists(program)) GTEST_SKIP() << "mlir-19-tools is not installed";
  const TestServer server({.flags = {"--toolchain", "bare=" + program}});
  const auto run = [&](const std::string& command, const std::string& flag) {
    return server.Command({"mlird", command, "-", "-p", "cse", "--toolchain=bare", flag},
                          Function("f"));
  };
  EXPECT_THAT(run("trace", "--lineage").error, HasSubstr("does not say which op became which"));
  EXPECT_NE(run("blame", "--line=3").status, 0);
  EXPECT_THAT(run("trace", "--html=-"), Prints(0, "id=\"rows1\""));
}

}  // namespace
}  // namespace mlird::testing
