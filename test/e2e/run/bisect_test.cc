#include "absl/strings/str_replace.h"
#include "test/e2e/run/fixture.h"
#include "test/support/system.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

using BisectTest = ProgramTest;

// The pass of test/worker/wrong_pass.cc turns each marked sum into a difference.
constexpr char kSums[] = R"(
func.func @first(%x: f32) -> f32 { %y = arith.addf %x, %x : f32  return %y : f32 }
func.func @unused(%x: f32) -> f32 { %y = arith.addf %x, %x {marked} : f32  return %y : f32 }
func.func @second(%x: f32, %by: f32) -> f32 { %y = arith.addf %x, %by {marked} : f32  return %y : f32 }
func.func @late(%x: f32) -> f32 { %y = arith.addf %x, %x {marked} : f32  return %y : f32 }
func.func @main(%t: tensor<?xf32>, %by: f32, %flags: memref<2x1xi1>) -> tensor<1x2xf32> {
  %c0 = arith.constant 0 : index
  %x = tensor.extract %t[%c0] : tensor<?xf32>
  %a = call @first(%x) : (f32) -> f32
  %b = call @second(%a, %by) : (f32, f32) -> f32
  %r = tensor.from_elements %a, %b : tensor<1x2xf32>
  return %r : tensor<1x2xf32>
})";

TEST_F(BisectTest, ThePassTheFunctionAndTheRewriteAreNamed) {
  if (MlirVersion() != 22) GTEST_SKIP() << "it takes a bug of MLIR 22";
  EXPECT_THAT(
      Mlird(Contents(SourcePath("examples/wrong.mlir")),
            {"bisect", "-p", "cse,symbol-dce,canonicalize,sccp"}),
      AllOf(Prints(1, "Pass 3, canonicalize, changes the result"), Prints(1, "function  @main"),
            Prints(1, "WhileMoveIfDown on scf.while at in.mlir:6:13"),
            Prints(1, "\n-    %2 = scf.if")));
}

TEST_F(BisectTest, APassWithoutPatternsIsNarrowedToTheFunctionWhoseChangeMatters) {
  const nlohmann::json found =
      Json(kSums, {"bisect", "-p", "cse,wrong,canonicalize", "--input", "[1]", "--input", "3"});
  EXPECT_EQ(found["guilty"]["pass_name"], "wrong") << found;
  EXPECT_EQ(found["guilty"]["symbol"], "second");
  EXPECT_EQ(found["guilty"]["pattern"], "");
  EXPECT_EQ(found["difference"], "result 0 differs at [0, 1]");
  EXPECT_EQ(found["detail"], "- 5\n+ -1");
}

TEST_F(BisectTest, AFoldIsNamedThoughTheLoweringWouldApplyItToo) {
  // The product overflows although its flag says that it does not, and the fold relies on that.
  const nlohmann::json found = Json(R"(func.func @main(%x: i8) -> i8 {
      %big = arith.constant 64 : i8
      %product = arith.muli %x, %big overflow<nsw> : i8
      %back = arith.divsi %product, %big : i8
      return %back : i8 })",
                                    {"bisect", "-p", "canonicalize", "--input", "5"});
  EXPECT_EQ(found["guilty"]["pattern"], "(fold)") << found;
  EXPECT_EQ(found["guilty"]["op_name"], "arith.divsi");
}

TEST_F(BisectTest, FloatsAreComparedWithinTheTolerance) {
  const std::vector<std::string> words = {"bisect", "-p",      "wrong", "--input",
                                          "[500]",  "--input", "0.01"};
  EXPECT_THAT(Mlird(kSums, words), Prints(0, "No pass changes the result"));
  std::vector<std::string> exact = words;
  exact.insert(exact.end(), {"--tolerance", "0"});
  EXPECT_THAT(Mlird(kSums, exact), Prints(1, "Pass 1, wrong"));
}

TEST_F(BisectTest, ARightPipelineIsNotBlamedAndTheBlindSpotIsNamed) {
  EXPECT_THAT(Mlird(Contents(SourcePath("examples/sum.mlir")),
                    {"bisect", "-p", "canonicalize,convert-scf-to-cf", "-o", "bug.mlir"}),
              Prints(0, "that the reference needs too: convert-scf-to-cf"));
  EXPECT_FALSE(Exists(files_ / "bug.mlir"));
}

TEST_F(BisectTest, AProgramThatDiffersFromItselfOrAlwaysDiesBlamesNoPass) {
  EXPECT_THAT(Mlird("func.func @main() -> i32 { %m = memref.alloc() : memref<i32>\n"
                    "%x = memref.load %m[] : memref<i32>  return %x : i32 }",
                    {"bisect", "-p", "cse"}),
              Prints(6, "The program differs from itself"));
  EXPECT_THAT(
      Mlird("func.func @main(%x: i32) -> i32 { %y = arith.divsi %x, %x : i32  return %y : i32 }",
            {"bisect", "-p", "cse", "--input", "0"}),
      AllOf(Prints(6, "fails without the pipeline too"), Complains(6, "in.mlir:1:")));
}

TEST_F(BisectTest, ACompileThatFailsIsReportedAsSuch) {
  EXPECT_THAT(Mlird(kSums, {"bisect", "-p", "fault{kind=segv}", "--input", "[1]"}),
              Complains(3, "the compiler died"));
  EXPECT_THAT(Mlird(kSums, {"bisect", "-p", "canonicalise", "--input", "[1]"}),
              Complains(1, "canonicalize"));
}

TEST_F(BisectTest, TheReducedTestOfAnEntryWithArgumentsHoldsItsInputs) {
  if (MlirVersion() != 22) GTEST_SKIP() << "it takes a bug of MLIR 22";
  const std::string module = absl::StrReplaceAll(
      Contents(SourcePath("examples/wrong.mlir")),
      {{"@main() {",
        "@f(%t: tensor<?xi32>, %c: complex<f32>, %m: memref<2x1xi1>) -> tensor<?xi32> {"},
       {"%one = arith.constant 1 : i32",
        "%at = arith.constant 0 : index %one = tensor.extract %t[%at] : tensor<?xi32>"},
       {"  return", "return %t : tensor<?xi32>"}});
  EXPECT_THAT(
      Mlird(module, {"bisect", "-p", "cse,canonicalize", "--input", "[1, 7]", "-o", "bug.mlir"}),
      Complains(1, "wrote bug.mlir"));
  ExpectToFailOnlyForItsPass("bug.mlir");
}

// Dropping the store would leave a result that rests on new memory, and replacing the index by 1
// one that is out of bounds.
TEST_F(BisectTest, ShrinkingDoesNotDriftIntoUndefinedBehavior) {
  for (const std::string allocation : {"alloc", "alloca"}) {
    const std::string module = absl::StrReplaceAll(R"(func.func @main() {
        %m = memref.ALLOCATE() : memref<1xf32>
        %c1 = arith.constant 1 : index
        %at = arith.subi %c1, %c1 : index
        %three = arith.constant 3.0 : f32
        vector.print %c1 : index
        memref.store %three, %m[%at] : memref<1xf32>
        %x = memref.load %m[%at] : memref<1xf32>
        %y = arith.addf %x, %x {marked} : f32
        vector.print %y : f32
        return })",
                                                   {{"ALLOCATE", allocation}});
    ASSERT_THAT(Mlird(module, {"bisect", "-p", "wrong", "-o", "bug.mlir"}),
                Complains(1, "wrote bug.mlir"));
    const std::string test = Contents(files_ / "bug.mlir");
    EXPECT_THAT(test, Not(HasSubstr(": index\n    vector.print %c1")));
    EXPECT_EQ(Mlird(test, {"run", "-p", "generate-runtime-verification"}).status, 0) << test;
    EXPECT_THAT(Mlird(test, {"bisect", "-p", "wrong"}), Prints(1, "Pass 1, wrong")) << test;
  }
}

TEST_F(BisectTest, AProgramThatIsOutOfBoundsToBeginWithIsNotShrunk) {
  EXPECT_THAT(Mlird(R"(func.func @main() {
      %m = memref.alloc() : memref<1xf32>
      %c0 = arith.constant 0 : index
      %v = arith.constant dense<3.0> : vector<2xf32>
      vector.store %v, %m[%c0] : memref<1xf32>, vector<2xf32>
      %x = memref.load %m[%c0] : memref<1xf32>
      %y = arith.addf %x, %x {marked} : f32
      vector.print %y : f32
      return })",
                    {"bisect", "-p", "wrong", "-o", "bug.mlir"}),
              Prints(1, "No test was made: before that pass, the program goes out of bounds"));
}

}  // namespace
}  // namespace mlird::testing
