// Jobs that start after their first passes.

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "test/support/test_farm.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Key;

constexpr char kOneFunction[] = R"(module attributes {a.b = 1} {
func.func @f(%x: i32) -> i32 {
  %two = arith.constant 2 : i32
  %y = arith.muli %two, %x : i32
  %z = arith.muli %two, %x : i32
  %sum = arith.addi %y, %z : i32
  return %sum : i32
}})";
constexpr char kTwoFunctions[] = "func.func @f() { return }\nfunc.func @g() { return }";

// What a user sees of it.
std::string Shown(const v1::JobResult& result) {
  std::string text = absl::StrCat(result.outcome(), result.failed_pass(), result.stock_command(),
                                  result.error_output(), result.output());
  for (const v1::Diagnostic& said : result.diagnostics()) text += said.SerializeAsString();
  for (const v1::File& file : result.files()) text += file.SerializeAsString();
  return text;
}

class ResumeTest : public ::testing::Test {
 protected:
  // Returns how many passes it did not run. All else has to be as if it had.
  uint32_t Run(const std::string& pipeline) {
    job_.set_pipeline(pipeline);
    job_.set_no_cache(true);
    const v1::JobResult whole = Must(server_.client().Compile(job_));
    EXPECT_EQ(whole.resumed_passes(), 0U);
    job_.set_no_cache(false);
    last_ = Must(server_.client().Compile(job_));
    EXPECT_EQ(Shown(last_), Shown(whole)) << pipeline;
    return last_.resumed_passes();
  }

  // Edits what stands for "@" twice, and then makes it `last`.
  uint32_t Edit(const std::string& pipeline, const std::string& last = "stamp") {
    const auto with = [&](const std::string& pass) {
      return std::string(pipeline).replace(pipeline.find('@'), 1, pass);
    };
    Run(with("fault"));
    Run(with("fault{only=x}"));
    return Run(with(last));
  }

  v1::CacheStatus Status() { return Must(server_.client().GetStatus()).cache(); }

  TestServer server_{{.flags = {"--no-idle-reduce"}}};
  v1::Job job_ = PipelineJob("", kOneFunction);
  v1::JobResult last_;
};

TEST_F(ResumeTest, AJobStartsWhereItsUserIsEditing) {
  job_.add_flags("--mlir-print-debuginfo");
  EXPECT_EQ(Edit("builtin.module(stamp,canonicalize,cse,@)"), 3U);
  EXPECT_EQ(Edit("builtin.module(stamp,canonicalize,@,cse)"), 2U);
  // The second time, the first edit already parts from the jobs before.
  EXPECT_EQ(Status().resumed_jobs(), 3U);
  EXPECT_EQ(Status().resumed_passes(), 7U);
  EXPECT_THAT(server_.Command({"mlird", "status"}).output, HasSubstr("3 jobs, sparing 7 passes"));
}

TEST_F(ResumeTest, AQuickJobThatNobodyEditsKeepsNothing) {
  Run("stamp,cse,stamp");
  EXPECT_EQ(Status().entries(), 1U);
}

TEST_F(ResumeTest, AnAddedPassCostsOnlyItselfAndTheOneBefore) {
  std::string pipeline = "cse";
  for (uint32_t passes = 1; passes < 6; ++passes, pipeline += ",stamp") {
    EXPECT_EQ(Run(pipeline), std::max(passes, 2U) - 2);
  }
}

TEST_F(ResumeTest, AnotherFormOfTheResultCostsNoPass) {
  const std::string pipeline = "cse,convert-to-llvm";
  Run(pipeline);
  job_.set_emit(v1::EMIT_LLVM);
  Run(pipeline);
  for (const v1::Emit emit : {v1::EMIT_OBJ, v1::EMIT_BYTECODE}) {
    job_.set_emit(emit);
    EXPECT_EQ(Run(pipeline), 2U);
  }
}

TEST_F(ResumeTest, ARegisteredPipelineCountsAsOnePass) {
  EXPECT_EQ(Edit("builtin.module(buffer-deallocation-pipeline,func.func(cse),@)"), 2U);
}

TEST_F(ResumeTest, ANestIsSplitWhereItHasOneOp) {
  EXPECT_EQ(Edit("builtin.module(stamp,func.func(stamp,cse,@,stamp))"), 3U);
  job_.set_input(kTwoFunctions);
  EXPECT_EQ(Edit("builtin.module(stamp,func.func(stamp,cse,@,stamp))"), 1U);
}

TEST_F(ResumeTest, ANestMayGoOnFromWhereItEndedBeforeUnlessThatReordersDiagnostics) {
  job_.set_input(kTwoFunctions);
  EXPECT_EQ(Edit("builtin.module(func.func(stamp),@)", "func.func(stamp)"), 1U);
  EXPECT_EQ(
      Edit("builtin.module(func.func(fault{kind=bad-utf8}),@)", "func.func(fault{kind=bad-utf8})"),
      0U);
  EXPECT_THAT(Status().not_resumed(), Contains(Key("nest")));
}

TEST_F(ResumeTest, TheFirstPassesDiagnosticsAreShownAsIfTheyHadRun) {
  EXPECT_EQ(Edit("fault{kind=bad-utf8},cse,@", "fault{kind=error}"), 2U);
  EXPECT_EQ(last_.diagnostics_size(), 2);
  EXPECT_EQ(last_.failed_pass(), "fault");
}

TEST_F(ResumeTest, SoIsTheWarningOfANestThatNeverRanAndNoOther) {
  EXPECT_EQ(Edit("builtin.module(func.func(cse),builtin.module(cse),convert-to-llvm,@)"), 3U);
  ASSERT_EQ(last_.diagnostics_size(), 1);
  EXPECT_THAT(last_.diagnostics(0).message(), HasSubstr("'builtin.module(...)' never ran"));
}

TEST_F(ResumeTest, ALaterPassThatLoadsOtherDialectsRunsAll) {
  EXPECT_EQ(Edit("canonicalize,@", "convert-linalg-to-loops"), 0U);
  EXPECT_EQ(Status().not_resumed().at("dialects"), 1U);
}

TEST_F(ResumeTest, PassesThatLeaveMoreThanIrBehindAlwaysRun) {
  EXPECT_EQ(Edit("errand{leave=note.txt},@"), 0U);
  EXPECT_EQ(last_.files_size(), 1);
  EXPECT_EQ(Status().not_resumed().at("files"), 2U);
  EXPECT_EQ(Edit("errand{ask=WHO},@"), 0U);
  EXPECT_EQ(Edit("print-ir,@"), 0U);
  EXPECT_EQ(Status().not_resumed().at("output"), 2U);
}

TEST_F(ResumeTest, ResourcesComeAlongOrElseAllRuns) {
  job_.set_input(R"(module attributes {a.w = dense_resource<w> : tensor<1xi32>} {}
      {-# dialect_resources: { builtin: { w: "0x0400000007000000" } } #-})");
  EXPECT_EQ(Edit("cse,@", "weigh"), 1U);
  EXPECT_THAT(last_.output(), HasSubstr("a.weight = 7"));
  job_.set_input(R"(module {} {-# external_resources: { mine: { key: "value" } } #-})");
  EXPECT_EQ(Edit("cse,@"), 0U);
  EXPECT_THAT(Status().not_resumed(), Contains(Key("bytecode")));
}

TEST_F(ResumeTest, IrThatBytecodeWouldChangeIsNotKept) {
  job_.set_input(R"(#domain = #llvm.alias_scope_domain<id = distinct[0]<>>
      module attributes {a.a = #llvm.alias_scope<id = distinct[1]<>, domain = #domain>,
                         a.b = #llvm.alias_scope<id = distinct[2]<>, domain = #domain>} {})");
  EXPECT_EQ(Edit("cse,@"), 0U);
  EXPECT_THAT(Status().not_resumed(), Contains(Key("bytecode")));
}

TEST_F(ResumeTest, UsesAndPredecessorsKeepTheirOrder) {
  // Each replacement puts its uses in front of the others.
  std::string uses;
  for (int i = 0; i < 8; ++i) {
    absl::StrAppend(&uses, "%u", i, " = arith.addi %",
                    i == 6   ? "c"
                    : i == 5 ? "b"
                             : "a",
                    ", %x {n = ", i, "} : i32\n", "memref.store %u", i, ", %m[] : memref<i32>\n");
  }
  job_.set_input(absl::StrCat(R"(func.func @f(%x: i32, %m: memref<i32>) {
    %a = arith.muli %x, %x : i32
    %b = arith.muli %x, %x : i32
    %c = arith.muli %x, %x : i32
)",
                              uses, "return }"));
  job_.add_flags("--mlir-print-value-users");
  EXPECT_EQ(Edit("cse,@"), 1U);

  // The order of a block's predecessors is that of a phi's values.
  job_ = PipelineJob("", R"(func.func @f(%c: i1, %x: i32, %y: i32) -> i32 {
  cf.cond_br %c, ^left, ^right
^left:
  cf.br ^end(%x : i32)
^right:
  llvm.br ^end(%y : i32)
^end(%r: i32):
  return %r : i32
})");
  job_.set_emit(v1::EMIT_LLVM);
  EXPECT_EQ(Edit("convert-to-llvm,@", "symbol-dce"), 1U);
}

TEST_F(ResumeTest, AFlagThatWatchesThePassesSeesThemAll) {
  job_.add_flags("--mlir-print-ir-after-all");
  job_.add_flags("--mlir-disable-threading");
  EXPECT_EQ(Edit("cse,@"), 0U);
  EXPECT_EQ(Status().not_resumed().at("flags"), 3U);
}

TEST_F(ResumeTest, ACrashIsReportedForTheWholePipeline) {
  EXPECT_EQ(Edit("cse,stamp,@", "fault{kind=segv}"), 0U);
  EXPECT_EQ(last_.crash().pass_name(), "fault");
  EXPECT_TRUE(last_.crash().reproducer().verified());
  EXPECT_TRUE(last_.crash().whole_reproducer().verified());
}

TEST_F(ResumeTest, WhatIsKeptOutlastsTheServerAndIsIgnoredOnceDamaged) {
  Edit("stamp,cse,@");
  server_.client().StopServer(absl::ZeroDuration()).IgnoreError();
  server_.Restart();
  EXPECT_EQ(Run("stamp,cse,symbol-dce"), 2U);
  for (const auto& entry : std::filesystem::directory_iterator(server_.home() / "cache")) {
    if (entry.file_size() > 100) std::filesystem::resize_file(entry.path(), entry.file_size() - 1);
  }
  EXPECT_EQ(Run("stamp,cse,cse"), 0U);
}

TEST_F(ResumeTest, ThePassToReuseBeforeHasToBeOneOfThePipeline) {
  job_.set_pipeline("cse,stamp,cse");
  for (const auto& [pass, complaint] : {std::pair("sccp", "no pass 'sccp'"),
                                        {"cse", "from 'cse#1' to 'cse#2'"},
                                        {"cse#3", "from 'cse#1' to 'cse#2'"}}) {
    job_.set_reuse_before(pass);
    EXPECT_THAT(std::string(server_.client().Compile(job_).status().message()),
                HasSubstr(complaint));
  }
}

TEST(ResumeOnFarmTest, AnotherServerGoesOnFromWhatOneHasKept) {
  if (!TestFarm::CanRun()) GTEST_SKIP() << "HAProxy or Redis is not installed";
  const TestFarm farm(3, {"--jobs=1", "--worker", TestWorkerProgram()});
  int edits = 0;
  const auto edit = [&](const std::string& server) {
    const std::string pipeline = absl::StrCat("cse,stamp,fault{only=f", ++edits, "}");
    return Must(Client(farm.Options(server)).Compile(PipelineJob(pipeline, kOneFunction)))
        .resumed_passes();
  };
  edit("");
  edit("");
  for (int i = 0; i < 4; ++i) EXPECT_EQ(edit(""), 2U);
  // A first job there can only have it from Redis, which is written in the background.
  for (const char* server : {"mlird1", "mlird2", "mlird3"}) EXPECT_EQ(edit(server), 2U);
}

}  // namespace
}  // namespace mlird::testing
