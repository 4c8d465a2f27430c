// The tree, its diffs, its export and its timeline, and `mlird blame`.

#include <random>
#include <set>
#include <thread>

#include "lib/base/units.h"
#include "lib/wire/fields.h"
#include "mlird/trace.h"
#include "nlohmann/json.hpp"
#include "test/e2e/trace/trace_fixture.h"
#include "test/support/system.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// Each step as "NUMBER PASS @SYMBOL", with " in NUMBER" if another started it.
std::vector<std::string> Names(const v1::TraceTree& tree) {
  std::vector<std::string> names;
  for (const v1::TraceStep& step : tree.steps()) {
    if (step.state() == v1::STEP_STATE_INPUT) continue;
    const v1::TraceOp& op = *step.ops().rbegin();
    names.push_back(
        absl::StrCat(step.number(), " ", step.pass_name(), op.has_symbol() ? " @" : "", op.symbol(),
                     step.has_started_by() ? absl::StrCat(" in ", step.started_by()) : ""));
  }
  return names;
}

class TreeTest : public TraceFixture {
 protected:
  v1::TraceTree Tree(const std::string& input, const std::string& passes,
                     std::vector<std::string> flags = {}) {
    flags.emplace_back("--json");
    return Parsed<v1::TraceTree>(Trace(input, passes, flags));
  }

  Finished Shell(const std::string& script) {
    return RunProgram(
        {.argv = {"sh", "-c", absl::StrCat("PATH=", StockProgram(""), ":$PATH; ", script)},
         .folder = server_.files().path()});
  }

  // Runs an exported file as lit would.
  Finished RunExported(const std::string& name) {
    return Shell(absl::StrCat("sed -n '1{s|// RUN: ||; s|%s|", name, "|; p}' ", name, " | sh"));
  }
};

TEST_F(TreeTest, MirrorsTheOpsAndSaysWhatEachPassDid) {
  const v1::TraceTree tree =
      Tree(Functions(2), "symbol-dce,func.func(cse,canonicalize{max-iterations=3}),cse");

  ASSERT_THAT(Names(tree), ElementsAre("1 symbol-dce", "2 cse @f0", "3 canonicalize @f0",
                                       "4 cse @f1", "5 canonicalize @f1", "6 cse"));
  ASSERT_EQ(tree.nodes_size(), 3);
  EXPECT_THAT(tree.nodes(0).steps(), ElementsAre(0, 1, 6));
  EXPECT_THAT(tree.nodes(2).steps(), ElementsAre(4, 5));
  EXPECT_TRUE(tree.nodes(2).has_parent());
  EXPECT_FALSE(tree.steps(1).changed());
  EXPECT_EQ(tree.steps(1).ir_after(), tree.steps(0).ir_after());
  const v1::TraceStep& cse = tree.steps(2);
  EXPECT_TRUE(cse.changed() && cse.has_run_time());
  EXPECT_EQ(cse.ops_before(), 8);
  EXPECT_EQ(cse.ops_after(), 7);
  ASSERT_EQ(cse.op_changes_size(), 1);
  EXPECT_EQ(cse.op_changes(0).name(), "arith.addi");
  EXPECT_THAT(tree.steps(3).options(), HasSubstr("max-iterations=3"));
  EXPECT_EQ(tree.steps(6).pipeline_index(), 3);
  EXPECT_THAT(tree.texts(0).text(), HasSubstr("func.func @f1"));
}

TEST_F(TreeTest, PrintsTheTreeForAPerson) {
  const Finished finished = Trace(Function("\"a\\1B\""), "func.func(cse),cse");
  EXPECT_EQ(finished.status, 0);
  EXPECT_THAT(
      finished.output,
      ContainsRegex(
          "func.func @a\\?\n +1 +cse .* 7  changed: -1 arith.addi\n +2 +cse .* unchanged\n"));
}

TEST_F(TreeTest, PassesThatAPassStartsNestUnderIt) {
  EXPECT_THAT(Names(Tree(kCalls, "cse,inline,func.func(cse)")),
              AllOf(Contains("2 inline"), Contains("3 canonicalize @leaf in 2"),
                    Contains(::testing::EndsWith("cse @top"))));
  EXPECT_THAT(Names(Tree(Function("f"), "composite-fixed-point-pass{pipeline=cse}")),
              ElementsAre("1 composite-fixed-point-pass", "2 cse in 1", "3 cse in 1"));
  EXPECT_THAT(
      Names(Tree(Functions(2) + kTransformScript, "transform-interpreter")),
      ElementsAre("1 transform-interpreter", "2 transform.structured.match in 1",
                  "3 transform.apply_registered_pass in 1", "4 cse @f0 in 3", "5 cse @f1 in 3"));
}

TEST_F(TreeTest, TwentyThreadedRunsGiveOneTreeAndTheUntracedResult) {
  const std::string pipeline = "builtin.module(func.func(cse,canonicalize),inline,func.func(cse))";
  v1::TraceRequest request;
  *request.mutable_job() = PipelineJob(pipeline, Functions(200) + kCalls);
  request.mutable_options()->set_ir_before(true);
  request.mutable_options()->set_ir_after(true);
  request.mutable_options()->set_lineage(true);
  request.set_with_output(true);
  const std::string expected = server_.Run(pipeline, request.job().input()).output();
  std::set<std::string> trees;
  std::set<uint32_t> threads;
  for (int run = 0; run <= 20; ++run) {
    if (run == 20) request.mutable_job()->add_flags("--mlir-disable-threading");
    std::set<uint64_t> sent;
    v1::TraceTree tree = Must(TraceJob(server_.client(), request, [&](const v1::TraceIr& ir) {
      EXPECT_TRUE(sent.insert(ir.id()).second) << "one text was sent twice";
      return absl::OkStatus();
    }));
    ASSERT_EQ(tree.result().output(), expected);
    ASSERT_GT(tree.steps_size(), 800);
    ASSERT_GT(tree.listings_size(), 400);
    tree.clear_result();
    tree.clear_total_time();
    tree.clear_pass_times();
    for (v1::TraceStep& step : *tree.mutable_steps()) {
      ASSERT_TRUE(sent.contains(step.ir_after()));
      threads.insert(step.thread());
      step.clear_thread();
      step.clear_start_time();
      step.clear_run_time();
    }
    trees.insert(tree.SerializeAsString());
  }
  EXPECT_EQ(trees.size(), 1);
  if (std::thread::hardware_concurrency() > 1) EXPECT_GT(threads.size(), 1);
}

TEST_F(TreeTest, StepsComeWhileTheJobRunsAndAnErrorEndsIt) {
  v1::TraceRequest request;
  *request.mutable_job() = PipelineJob("builtin.module(cse,fault{kind=sleep})", Function("f"));
  const absl::Status status = StreamTrace(server_.client(), request, [](v1::TraceResponse& event) {
    return event.step().pass_name() == "fault" ? absl::AbortedError("seen") : absl::OkStatus();
  });
  EXPECT_EQ(status, absl::AbortedError("seen"));
  EXPECT_TRUE(Eventually([&] { return Must(server_.client().ListJobs()).jobs().empty(); }));
}

TEST_F(TreeTest, ADiagnosticGoesWithThePassAndOpThatGaveIt) {
  const v1::TraceTree tree = Tree(Functions(20), "func.func(cse,fault{kind=error only=f7})");
  const v1::TraceStep& failing = tree.steps(tree.failing_step());
  EXPECT_EQ(failing.state(), v1::STEP_STATE_FAILED);
  EXPECT_EQ(failing.ops(1).symbol(), "f7");
  for (const v1::TraceStep& step : tree.steps())
    EXPECT_EQ(step.diagnostics_size(), &step == &failing ? 1 : 0);
  EXPECT_EQ(failing.diagnostics(0).message(), "failed on purpose");
}

TEST_F(TreeTest, SurvivesACrashATimeOutAndAMemoryKill) {
  struct Case {
    std::string kind, limit, mark;
    int status;
  };
  for (const Case& c :
       {Case{"segv", "--timeout=1m", "crashed", 3}, Case{"sleep", "--timeout=2s", "timed out", 4},
        Case{"memory", "--memory=256M", "out of memory", 4}}) {
    const Finished finished = Trace(
        Functions(4), "cse,func.func(canonicalize,fault{only=f2 kind=" + c.kind + "})", {c.limit});
    EXPECT_EQ(finished.status, c.status);
    EXPECT_THAT(
        finished.output,
        ContainsRegex("@f2\n[^\n]*canonicalize [^\n]* changed[^\n]*\n[^\n]*fault +" + c.mark));
  }
}

TEST_F(TreeTest, NoProcessHoldsTheIrOfAllPasses) {
  if (kIsSanitized) GTEST_SKIP() << "a sanitizer holds on to memory";
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::string noise;
  while (noise.size() < kMiB) noise += static_cast<char>('a' + random() % 26);
  const std::string input =
      Functions(1) + "func.func private @big() attributes {a.noise = \"" + noise + "\"}";
  std::string passes = "stamp";
  for (int i = 1; i < 250; ++i) passes += ",stamp";

  // The texts come to 250 MiB, and to 150 MiB compressed.
  const Finished finished = Trace(input, passes, {"--diff", "--memory=128M"});

  EXPECT_EQ(finished.status, 0) << finished.error;
  EXPECT_THAT(finished.output, HasSubstr("+module attributes {a.stamp = 250 : index}"));
  EXPECT_LT(finished.peak_memory_bytes, 100 * kMiB);
  EXPECT_LT(ProportionalSetBytes(server_.process().pid()), 100 * kMiB);
}

TEST_F(TreeTest, FiltersKeepTheNumbersAndSendLess) {
  const std::string passes = "func.func(cse,cse,canonicalize)";
  EXPECT_THAT(Names(Tree(Functions(2), passes, {"--pass", "canonicalize"})),
              ElementsAre("3 canonicalize @f0", "6 canonicalize @f1"));
  EXPECT_THAT(Names(Tree(Functions(2), passes, {"--symbol", "@f1", "--changed"})),
              ElementsAre("4 cse @f1", "6 canonicalize @f1"));
  EXPECT_THAT(Tree(Functions(2), passes, {"--no-ir"}).texts(), IsEmpty());
  const v1::TraceTree before = Tree(Functions(1), passes, {"--before"});
  EXPECT_NE(before.steps(1).ir_before(), 0);
  EXPECT_EQ(before.steps(1).ir_after(), 0);
  EXPECT_THAT(Trace(Functions(1), passes, {"--pass", "cze"}).error, HasSubstr("no pass is left"));
}

TEST_F(TreeTest, ElidesConstantsAndPrintsLocationsOnRequest) {
  const std::string input =
      "memref.global @g : memref<17xi8> = dense<[1,2,3,4,5,6,7,8,9,1,2,3,4,5,6,7,8]>";
  EXPECT_THAT(Trace(input, "cse", {"--after"}).output,
              AllOf(HasSubstr("dense<[1, 2"), Not(HasSubstr("loc("))));
  EXPECT_THAT(Trace(input, "cse", {"--after", "--elide", "--locations"}).output,
              AllOf(HasSubstr("__elided__"), HasSubstr("loc(\"in.mlir\":1:1)")));
}

TEST_F(TreeTest, ADiffIsUnifiedAndColoured) {
  EXPECT_THAT(Trace(Function("f"), "func.func(cse)", {"--diff", "--color=always"}).output,
              AllOf(HasSubstr("@@ -1,9 +1,8 @@"), HasSubstr("\033[1;31m-  %1 = arith.addi")));
}

TEST_F(TreeTest, ALongDiffTurnsTheOneTextIntoTheOther) {
  ASSERT_EQ(Trace(Functions(600), "canonicalize", {"--dir", "d", "-o", "after.mlir"}).status, 0);
  server_.files().Write("diff", Trace(Functions(600), "canonicalize", {"--diff"}).output);
  const Finished patched = Shell(
      "patch -s -F0 d/input.mlir diff && echo >> d/input.mlir && cmp d/input.mlir after.mlir");
  EXPECT_EQ(patched.status, 0) << patched;
}

TEST_F(TreeTest, EveryExportedStepRunsToTheSameResult) {
  const std::string input =
      absl::StrCat(Function("f"), kCalls, "module @inner {", Function("g"), "}");
  const std::string passes =
      "func.func(cse),builtin.module(func.func(cse,canonicalize)),func.func(canonicalize),"
      "inline,any(cse),convert-arith-to-llvm";
  const std::string expected = Mlird("compile", input, passes).output;
  const v1::TraceTree tree = Tree(input, passes);
  ASSERT_GT(tree.steps_size(), 12);
  for (const v1::TraceStep& step : tree.steps()) {
    ASSERT_EQ(
        Trace(input, passes, {"--export", absl::StrCat(step.number()), "-o", "step.mlir"}).status,
        0);
    EXPECT_EQ(RunExported("step.mlir").output, expected) << step.number();
    if (step.number() > 0 && !step.has_started_by()) {
      EXPECT_THAT(Contents(Path("step.mlir")),
                  ContainsRegex("pipeline='([a-z.]+\\()+" + step.pass_name()));
    }
  }
}

TEST_F(TreeTest, ExportsTheStepThatCrashesFromAStockCommand) {
  server_.files().Write("in.mlir", Function("f") + "\"odd.op\"() : () -> ()");
  const Finished finished =
      server_.Command({"mlird", "trace", "--export", "2", "--", "mlir-opt", "in.mlir",
                       "--allow-unregistered-dialect", "--cse", "--fault=kind=segv"});
  EXPECT_EQ(finished.status, 0);
  EXPECT_THAT(finished.output, AllOf(HasSubstr("// RUN: mlir-opt %s --allow-unregistered-dialect "
                                               "--pass-pipeline='builtin.module(fault{kind=segv"),
                                     HasSubstr("arith.ori %2, %0")));
  EXPECT_EQ(Trace(Function("f"), "cse", {"--export", "2"}).status, 2);
}

TEST_F(TreeTest, AnExportIsGenericWhereTheUsualFormWouldBeReadAsOtherIr) {
  const auto exported = [&](const std::string& op) {
    return Trace("func.func @f(%m: memref<2x2xf32>, %i: index) {" + op + "\nreturn }", "symbol-dce",
                 {"--export=1"})
        .output;
  };
  // The parser would merge the two operands.
  EXPECT_THAT(
      exported(
          R"(%x = "affine.load"(%m, %i, %i) <{map = affine_map<(a, b) -> (a, b)>}> : (memref<2x2xf32>, index, index) -> f32)"),
      HasSubstr("\"affine.load\"(%arg0, %arg1, %arg1)"));
  EXPECT_THAT(
      exported(
          "linalg.add ins(%m, %m : memref<2x2xf32>, memref<2x2xf32>) outs(%m : memref<2x2xf32>)"),
      HasSubstr("  linalg.add ins("));
}

TEST_F(TreeTest, TimeIsSummedByPassAndByPatternSlowestFirst) {
  const std::string passes = "func.func(cse),inline,convert-arith-to-llvm";
  const v1::TraceTree tree = Tree(Functions(3), passes, {"--no-ir"});
  absl::Duration total;
  for (const v1::TraceStep& step : tree.steps()) {
    if (!step.has_started_by()) total += FromProto(step.run_time());
  }
  EXPECT_EQ(FromProto(tree.total_time()), total);
  for (const auto* times : {&tree.pass_times(), &tree.pattern_times()}) {
    EXPECT_GT(times->size(), 3);
    EXPECT_TRUE(std::ranges::is_sorted(*times, std::greater(), [](const v1::TraceTime& entry) {
      return FromProto(entry.time());
    }));
  }
  EXPECT_THAT(
      Trace(Functions(3), passes).output,
      AllOf(ContainsRegex("\ntotal [0-9.]+.s in [0-9]+ steps\n"), ContainsRegex("% +3 +3  cse\n"),
            HasSubstr(" canonicalize in inline\n"), HasSubstr("tries  applied  pattern\n")));
  EXPECT_THAT(Trace(Functions(3), passes, {"--pass=convert-arith-to-llvm"}).output,
              AllOf(HasSubstr(" in 1 step\n"), ContainsRegex("% +3 +3  [^\n]*XOrIOp")));
}

TEST(ExportTest, ItsRunLineNamesTheProgramOfTheToolchain) {
  const TestServer server({.flags = {"--toolchain", "mine=" + TestWorkerProgram()}});
  EXPECT_THAT(server
                  .Command({"mlird", "trace", "-", "-p", "cse", "--toolchain=mine", "--export=1"},
                           "module {}")
                  .output,
              HasSubstr("/mlird-test-worker %s --pass-pipeline="));
}

TEST_F(TreeTest, TheTimelineHasASliceForEachPass) {
  ASSERT_EQ(Trace(Functions(3), "func.func(cse),symbol-dce", {"--timeline", "t.json"}).status, 0);
  nlohmann::json timeline = nlohmann::json::parse(Contents(Path("t.json")));
  std::vector<std::string> slices;
  for (nlohmann::json& event : timeline["traceEvents"]) {
    if (event["ph"] == "X" && event["dur"] > 0 && event["tid"] > 0) slices.push_back(event["name"]);
  }
  EXPECT_THAT(slices, ElementsAre("cse", "cse", "cse", "symbol-dce"));
}

TEST(RemoteTraceTest, AStockCommandIsTracedSealedOverTcp) {
  TestServer server({.tcp = "127.0.0.1:0"});
  server.files().Write("in.mlir", Function("f"));
  RunSpec spec = server.Spec({"mlird", "trace", "--diff", "--", "mlir-opt", "in.mlir", "--cse"});
  std::erase_if(spec.environment,
                [](const std::string& set) { return set.starts_with("MLIRD_SERVER="); });
  spec.environment.push_back("MLIRD_SERVER=" + server.tcp_address());
  EXPECT_THAT(RunProgram(spec).output, HasSubstr("\n-    %1 = arith.addi"));
}

class BlameTest : public TraceFixture {
 protected:
  // Each entry as "PASS PATTERN +CREATED -REMOVED".
  std::vector<std::string> Blamed(const std::string& op, const std::string& input,
                                  const std::string& passes) {
    const auto response =
        Parsed<v1::BlameResponse>(Mlird("blame", input, passes, {"--op", op, "--json"}));
    std::vector<std::string> lines;
    uint64_t count = response.input_count();
    for (const v1::BlameEntry& entry : response.entries()) {
      count += entry.created().count() - entry.removed().count();
      lines.push_back(absl::StrCat(entry.pass_name(), " ", entry.pattern(), " +",
                                   entry.created().count(), " -", entry.removed().count()));
    }
    EXPECT_EQ(count, response.output_count());
    return lines;
  }
};

TEST_F(BlameTest, NamesThePassesAndPatternsThatCreatedAndRemovedAnOp) {
  const std::string passes = "func.func(cse),convert-arith-to-llvm";
  EXPECT_THAT(
      Blamed("arith.addi", Functions(50), passes),
      ElementsAre("cse  +0 -50", ContainsRegex("^convert-arith-to-llvm .*AddIOp.* \\+0 -50$")));
  EXPECT_THAT(Blamed("llvm.add", Functions(50), passes),
              ElementsAre(ContainsRegex("AddIOp.* \\+50 -0$")));
  EXPECT_THAT(Blamed("scf.for", Functions(1), passes), IsEmpty());
}

TEST_F(BlameTest, SeesTheGreedyDriverAndPassesThatAPassStarts) {
  const std::string input = R"(func.func @f(%x: i32) -> i32 {
    %one = arith.constant 1 : i32
    %a = arith.addi %x, %one : i32
    %b = arith.addi %a, %one : i32
    return %b : i32
  })";
  EXPECT_THAT(Blamed("arith.addi", input, "canonicalize"),
              Contains("canonicalize " + UnnamedNamespace() + "AddIAddConstant +1 -1"));
  EXPECT_THAT(
      Mlird("blame", kCalls, "inline", {"--op", "arith.addi"}).output,
      AllOf(HasSubstr("1 in the input, 0 at the end"),
            HasSubstr("canonicalize (started by inline, pass 1"), HasSubstr("at in.mlir:4:10")));
}

TEST_F(BlameTest, KeepsWhatCameBeforeACrashAndWantsAFullName) {
  const Finished crashed =
      Mlird("blame", Function("f"), "cse,fault{kind=segv}", {"--op", "arith.addi"});
  EXPECT_EQ(crashed.status, 3);
  EXPECT_THAT(crashed.output, HasSubstr("removed 1"));
  EXPECT_EQ(Mlird("blame", Function("f"), "cse", {"--op", "addi"}).status, 2);
}

}  // namespace
}  // namespace mlird::testing
