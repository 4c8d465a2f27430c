#include "mlird/why.h"

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "test/support/system.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

constexpr char kUnconvertible[] = R"(func.func @larger(%a: f32, %b: f32) -> f32 {
  %s = arith.addf %a, %b : f32
  %r = arith.maximumf %s, %b : f32
  %t = arith.minimumf %r, %b : f32
  return %t : f32
})";

constexpr char kHalfLowered[] = R"(llvm.func @root(%a: f32) -> f32 {
  %r = math.sqrt %a : f32
  %s = arith.addf %r, %a : f32
  %t = arith.addf %s, %a : f32
  llvm.return %t : f32
})";

std::string Function(const std::string& body, const std::string& name = "f") {
  return absl::StrCat("func.func @", name, "(%half: f16) {\n", body, "\n  return\n}\n");
}

std::vector<std::string> Names(const v1::WhyReport& report) {
  std::vector<std::string> names;
  for (const v1::UnconvertedOp& op : report.ops()) names.push_back(op.name());
  return names;
}

std::vector<std::string> Removers(const v1::UnconvertedKind& kind) {
  std::vector<std::string> names;
  for (const v1::RemovingPass& pass : kind.removed_by()) names.push_back(pass.pass_name());
  return names;
}

class WhyTest : public ::testing::Test {
 protected:
  static v1::WhyRequest Request(const std::string& passes, const std::string& input) {
    v1::WhyRequest request;
    *request.mutable_job() = PipelineJob("builtin.module(" + passes + ")", input);
    request.mutable_job()->add_flags("--allow-unregistered-dialect");
    request.set_skip_other_passes(true);
    return request;
  }

  v1::WhyReport Report(const v1::WhyRequest& request) {
    return Must(AskWhy(server_.client(), request)).report();
  }
  v1::WhyReport Report(const std::string& passes, const std::string& input) {
    return Report(Request(passes, input));
  }

  TestServer server_;
};

TEST_F(WhyTest, EveryDriverGivesItsPatternsWithNameBenefitAndReason) {
  const std::pair<std::string, v1::RewriteDriver> drivers[] = {
      {"partial", v1::REWRITE_DRIVER_PARTIAL_CONVERSION},
      {"full", v1::REWRITE_DRIVER_FULL_CONVERSION},
      {"greedy", v1::REWRITE_DRIVER_GREEDY},
      {"walk", v1::REWRITE_DRIVER_WALK}};
  for (const auto& [name, driver] : drivers) {
    SCOPED_TRACE(name);
    const v1::WhyReport report = Report("func.func(declining{driver=" + name + "})",
                                        Function(R"(  "demo.stubborn"(%half) : (f16) -> ())"));
    ASSERT_THAT(Names(report), ElementsAre("demo.stubborn"));
    const v1::UnconvertedOp& op = report.ops(0);
    EXPECT_EQ(op.location().line(), 2);
    EXPECT_EQ(op.symbol(), "f");
    EXPECT_EQ(op.ir(), "demo.stubborn : (f16) -> ()");
    EXPECT_EQ(op.pass_name(), "declining");
    EXPECT_EQ(op.cause(), v1::UNCONVERTED_CAUSE_DECLINED);
    EXPECT_EQ(op.fails_pass(), name == "partial" || name == "full");
    ASSERT_EQ(op.attempts_size(), 2);
    EXPECT_EQ(op.attempts(0).driver(), driver);
    EXPECT_THAT(op.attempts(0).pattern(), HasSubstr("Decline"));
    EXPECT_EQ(op.attempts(0).benefit(), 7);
    EXPECT_THAT(op.attempts(0).reasons(), ElementsAre("it is ??[2J not the day"));
    EXPECT_EQ(op.attempts(1).pattern(), "");
    EXPECT_THAT(op.attempts(1).reasons(), IsEmpty());
  }
}

TEST_F(WhyTest, RepeatsAreFoldedWithACount) {
  const v1::WhyReport report =
      Report("declining{driver=walk},declining{driver=walk},declining{driver=walk}",
             Function(R"("demo.stubborn"() : () -> ())"));
  ASSERT_EQ(report.ops_size(), 1);
  ASSERT_EQ(report.ops(0).attempts_size(), 2);
  EXPECT_EQ(report.ops(0).attempts(0).count(), 3);
}

TEST_F(WhyTest, OneRunTellsTheCausesApart) {
  const v1::WhyReport report = Report("declining", Function(R"("demo.easy"() : () -> ()
      "demo.unknown"() : () -> ()
      "demo.easy"(%half) : (f16) -> ()
      "demo.outer"() : () -> ()
      "demo.hopeless"() : () -> ())"));

  ASSERT_THAT(Names(report),
              ElementsAre("demo.unknown", "demo.easy", "demo.outer", "demo.hopeless"));
  EXPECT_EQ(report.ops(0).cause(), v1::UNCONVERTED_CAUSE_NO_PATTERN);
  if (MlirVersion() >= 22) {  // In conda-forge's 21, the pattern declines without a reason.
    EXPECT_EQ(report.ops(1).cause(), v1::UNCONVERTED_CAUSE_OPERAND_TYPE);
    EXPECT_THAT(report.ops(1).attempts(0).reasons(), ElementsAre(HasSubstr("f16")));
  }

  const v1::UnconvertedOp& chain = report.ops(2);
  EXPECT_EQ(chain.cause(), v1::UNCONVERTED_CAUSE_ILLEGAL_RESULT);
  ASSERT_EQ(chain.attempts_size(), 4);
  EXPECT_EQ(chain.attempts(0).created_op(), "demo.inner");
  EXPECT_EQ(chain.attempts(1).created_op(), "demo.stubborn");
  EXPECT_EQ(chain.attempts(1).created_cause(), v1::UNCONVERTED_CAUSE_DECLINED);
  EXPECT_EQ(chain.attempts(2).depth(), 2);
  EXPECT_THAT(chain.attempts(2).reasons(), ElementsAre(HasSubstr("not the day")));

  ASSERT_EQ(report.ops(3).attempts_size(), 1);
  EXPECT_EQ(report.ops(3).attempts(0).result(), v1::MATCH_RESULT_RULED_OUT);
  EXPECT_EQ(report.ops(3).attempts(0).created_op(), "demo.unknown");
}

TEST_F(WhyTest, ACastThatFailsTheConversionHasItsTwoSidesNamed) {
  const std::string input = Function(R"(%0 = "demo.easy"() : () -> i8
                                        "other.user"(%0) : (i8) -> ())");
  const v1::WhyReport report = Report("declining", input);
  ASSERT_THAT(Names(report), ElementsAre("builtin.unrealized_conversion_cast"));
  EXPECT_TRUE(report.ops(0).fails_pass());
  EXPECT_EQ(report.ops(0).cast_sources(0).op_name(), "done.easy");
  EXPECT_EQ(report.ops(0).cast_users(0).op_name(), "other.user");

  EXPECT_THAT(server_
                  .Command({"mlird", "compile", "-", "-p", "builtin.module(declining)",
                            "--allow-unregistered-dialect"},
                           input)
                  .error,
              HasSubstr("is left between 'done.easy' and 'other.user'"));
}

TEST_F(WhyTest, ACastThatIsLeftNamesTheArgumentThatItComesFrom) {
  const v1::WhyReport report = Report("convert-arith-to-llvm", R"(
      func.func @f(%i: index) -> index {
        %r = arith.addi %i, %i : index
        return %r : index
      })");
  ASSERT_EQ(report.ops_size(), 2);
  EXPECT_EQ(report.ops(0).cause(), v1::UNCONVERTED_CAUSE_LEFTOVER_CAST);
  EXPECT_TRUE(report.ops(0).cast_sources(0).has_block_argument());
  EXPECT_EQ(report.ops(0).cast_users(0).op_name(), "llvm.add");
  EXPECT_EQ(report.ops(1).cast_users(0).op_name(), "func.return");
}

TEST_F(WhyTest, AnOpThatALaterPassRemovesIsNotReported) {
  const std::string input = R"(func.func @f(%m: memref<8xf32>) -> memref<4xf32, strided<[1]>> {
      %v = memref.subview %m[0][4][1] : memref<8xf32> to memref<4xf32, strided<[1]>>
      return %v : memref<4xf32, strided<[1]>>
    })";
  EXPECT_THAT(Names(Report("finalize-memref-to-llvm", input)), Contains("memref.subview"));
  EXPECT_THAT(Names(Report("finalize-memref-to-llvm,expand-strided-metadata,"
                           "finalize-memref-to-llvm,convert-func-to-llvm,"
                           "reconcile-unrealized-casts",
                           input)),
              IsEmpty());

  v1::WhyRequest request = Request("finalize-memref-to-llvm", input);
  request.set_skip_other_passes(false);
  EXPECT_THAT(Removers(Report(request).kinds(0)), Contains("expand-strided-metadata"));
}

TEST_F(WhyTest, AFunctionPassIsFoundForAnOpThatFailsAnotherPass) {
  v1::WhyRequest request = Request("func.func(tosa-to-linalg)", R"(
      func.func @f(%a: tensor<1x2x2xf32>, %zero: tensor<1xf32>) -> tensor<2x1x2xf32> {
        %r = tosa.transpose %a {perms = array<i32: 1, 0, 2>}
            : (tensor<1x2x2xf32>) -> tensor<2x1x2xf32>
        return %r : tensor<2x1x2xf32>
      })");
  request.set_skip_other_passes(false);
  const v1::WhyReport report = Report(request);
  ASSERT_THAT(Names(report), ElementsAre("tosa.transpose"));
  ASSERT_THAT(Removers(report.kinds(0)), ElementsAre("tosa-to-linalg-named"));
  EXPECT_THAT(report.kinds(0).removed_by(0).made_dialects(), Contains("linalg"));
}

TEST_F(WhyTest, AnUnusedOpIsNotCreditedToEveryGreedyPass) {
  v1::WhyRequest request = Request("convert-memref-to-emitc", R"(
      func.func @f(%n: index) {
        %unused = memref.alloca(%n) : memref<?xf32>
        return
      })");
  request.set_skip_other_passes(false);
  EXPECT_THAT(Removers(Report(request).kinds(0)), ElementsAre("canonicalize"));
}

TEST_F(WhyTest, ItGoesOnThroughLaterPassesAndListsEachOpOnce) {
  const v1::WhyReport report =
      Report("convert-arith-to-emitc,convert-arith-to-emitc,convert-memref-to-emitc",
             absl::StrCat(
                 "func.func @g(%n: index) {\n %m = memref.alloca(%n) : memref<?xf32>\n return }\n",
                 kUnconvertible));
  EXPECT_THAT(Names(report), ElementsAre("arith.maximumf", "arith.minimumf", "memref.alloca"));
  EXPECT_THAT(report.caveats(), IsEmpty());
}

TEST_F(WhyTest, ACrashPastTheIllegalOpsLosesNothing) {
  const v1::WhyResponse response = Must(
      AskWhy(server_.client(), Request("convert-arith-to-emitc,fault{kind=segv}", kUnconvertible)));
  EXPECT_EQ(response.result().outcome(), v1::OUTCOME_FAILED);
  EXPECT_THAT(Names(response.report()), ElementsAre("arith.maximumf", "arith.minimumf"));
  EXPECT_THAT(response.report().caveats(), ElementsAre(HasSubstr("does not reach its end")));
}

TEST_F(WhyTest, ThreadsDoNotChangeTheOrderAndTheReportIsBounded) {
  std::string input;
  for (int i = 0; i < 300; ++i) {
    input += Function(R"("demo.stubborn"() : () -> ())", absl::StrCat("f", i));
  }
  input += Function(R"("demo.unknown"() : () -> ())", "last");
  v1::WhyRequest request = Request("func.func(cse,declining)", input);
  const v1::WhyReport report = Report(request);

  ASSERT_EQ(report.ops_size(), 100);
  for (int i = 0; i < 99; ++i) EXPECT_EQ(report.ops(i).symbol(), absl::StrCat("f", i));
  EXPECT_EQ(report.ops(99).name(), "demo.unknown");
  EXPECT_EQ(report.omitted_ops(), 201);
  EXPECT_EQ(report.kinds(0).count(), 300);
  request.mutable_job()->add_flags("--mlir-disable-threading");
  EXPECT_EQ(Report(request).DebugString(), report.DebugString());
}

TEST_F(WhyTest, AskingForOneOpShowsWhatCanonicalizeTried) {
  v1::WhyRequest request = Request("canonicalize", R"(
      func.func @f(%a: i32, %b: i32) -> i32 {
        %r = arith.addi %a, %b : i32
        return %r : i32
      })");
  EXPECT_THAT(Names(Report(request)), IsEmpty());

  request.set_op_name("arith.addi");
  const v1::WhyReport report = Report(request);
  ASSERT_THAT(Names(report), ElementsAre("arith.addi"));
  EXPECT_THAT(report.DebugString(), HasSubstr("AddIAddConstant"));

  request.set_op_name("func.return");
  EXPECT_EQ(Report(request).ops(0).cause(), v1::UNCONVERTED_CAUSE_NOT_TRIED);
  request.set_op_name("addi");
  EXPECT_TRUE(absl::IsInvalidArgument(AskWhy(server_.client(), request).status()));
}

TEST_F(WhyTest, AFailedCompileHasTheReasonsAsNotesAndADropInDoesNot) {
  server_.files().Write("é x.mlir", kUnconvertible);
  const Finished compiled = server_.Command(
      {"mlird", "compile", "é x.mlir", "-p", "builtin.module(convert-arith-to-emitc)"});
  EXPECT_EQ(compiled.status, 1);
  EXPECT_THAT(compiled.error,
              AllOf(StartsWith("é x.mlir:3:8: error: failed to legalize"),
                    HasSubstr("note: convert-arith-to-emitc has no pattern for 'arith.maximumf'"),
                    HasSubstr("2 ops in all cannot be converted: arith.maximumf, arith.minimumf")));

  const Finished drop_in = server_.Command({"mlird-opt", "é x.mlir", "--convert-arith-to-emitc"});
  EXPECT_EQ(drop_in,
            RunProgram({.argv = {StockProgram("mlir-opt"), "é x.mlir", "--convert-arith-to-emitc"},
                        .folder = server_.files().path()}));
}

TEST_F(WhyTest, TheSecondRunOfAnOpenJobWritesNothing) {
  server_.files().Write("in.mlir", kUnconvertible);
  const Finished compiled = server_.Command(
      {"mlird", "compile", "--", "mlir-opt", "in.mlir", "--convert-arith-to-emitc", "-o",
       "out.mlir", "--mlir-print-ir-after-all", "--mlir-print-ir-tree-dir=tree"});
  EXPECT_THAT(compiled.error, HasSubstr("has no pattern for 'arith.maximumf'"));
  EXPECT_FALSE(Exists(server_.files() / "out.mlir"));
  // Only a run that went past the illegal ops would leave a module with converted ones.
  const Finished found =
      RunProgram({.argv = {"/bin/grep", "-r", "emitc.add", "."}, .folder = server_.files().path()});
  EXPECT_EQ(found.status, 1) << found.output;
}

TEST_F(WhyTest, AFailedTranslationListsTheOpsThatWereNeverLowered) {
  server_.files().Write("in.mlir", kHalfLowered);
  const std::vector<std::string> jobs[] = {{"in.mlir", "-p", "builtin.module(cse)", "--emit=llvm"},
                                           {"--", "mlir-translate", "--mlir-to-llvmir", "in.mlir"}};
  for (const std::vector<std::string>& job : jobs) {
    std::vector<std::string> command = {"mlird", "compile"};
    command.insert(command.end(), job.begin(), job.end());
    const Finished compiled = server_.Command(command);
    EXPECT_EQ(compiled.status, 1);
    EXPECT_THAT(compiled.error, AllOf(HasSubstr("in.mlir:2:8: note: 'math.sqrt' was never lowered"),
                                      HasSubstr("in.mlir:3:8: note: 'arith.addf' was never"),
                                      HasSubstr("(the first of 2)")));

    command[1] = "why";
    const Finished why = server_.Command(command);
    EXPECT_EQ(why.status, 1);
    EXPECT_THAT(why.output, AllOf(HasSubstr("removed by convert-to-llvm"),
                                  HasSubstr("it lowers 'arith.addf' and 'math.sqrt'")));
  }
}

TEST_F(WhyTest, TheCommandExitsAsTheJobDoesAndKeepsTheTerminalSafe) {
  const auto why = [&](const std::string& driver) {
    return server_.Command({"mlird", "why", "-", "--allow-unregistered-dialect", "-p",
                            "builtin.module(declining{driver=" + driver + "})"},
                           "\xEF\xBB\xBF// \r\n\"demo.stubborn\"() : () -> ()\r\n");
  };
  const Finished failed = why("full");
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.output,
              AllOf(StartsWith("<stdin>:2:1: error: 'demo.stubborn' fails declining\n"
                               "\"demo.stubborn\"() : () -> ()\n^\n"),
                    HasSubstr("a pattern without a name (benefit 2) declined and gave no reason"),
                    Not(HasSubstr("\x1B"))));
  EXPECT_EQ(why("greedy").status, 0);
}

}  // namespace
}  // namespace mlird::testing
