// What a compiler gets through its own flags: Debian's mlir-opt 19, and the stock mlir-opt 22, for
// which mlird's own probes tell what is right.

#include <filesystem>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "test/e2e/crashes/replay.h"
#include "test/e2e/toolchains/fixture.h"

namespace mlird::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kNested[] = R"(#map = affine_map<(d0) -> (d0 + 1)>
module @top {
  func.func private @inner(%a: index) -> index {
    %0 = affine.apply #map(%a)
    return %0 : index
  }
  func.func private @declared()
  func.func @"with \22quotes\22"(%a: index, %m: memref<4xindex>) -> index {
    %0 = call @inner(%a) : (index) -> index
    %1 = arith.addi %0, %0 : index
    %2 = arith.addi %0, %0 : index
    affine.for %i = 0 to 4 { affine.store %1, %m[%i] : memref<4xindex> }
    return %2 : index
  }
  module @a { func.func @twin() { return } }
  module @b { func.func @twin() { %0 = arith.constant dense<[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11,
      12, 13, 14, 15, 16, 17]> : vector<17xi8>
    return } }
}
)";

// MLIR 19 cannot tell the size of a memref in a memref.
constexpr char kCrashing[] = "builtin.module(cse,func.func(promote-buffers-to-stack),symbol-dce)";
constexpr char kNestedMemref[] = R"(func.func @harmless(%a: i32) -> i32 {
  %0 = arith.addi %a, %a : i32
  %1 = arith.muli %0, %a : i32
  return %1 : i32
}
func.func @victim(%m: memref<4xf32>, %x: f32) {
  %unused = arith.addf %x, %x : f32
  %a = memref.alloc() : memref<1xmemref<64xi32>>
  affine.store %x, %m[0] : memref<4xf32>
  memref.dealloc %a : memref<1xmemref<64xi32>>
  return
}
)";

std::map<std::string, std::string> FilesIn(const std::string& folder) {
  std::map<std::string, std::string> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file())
      files[entry.path().lexically_relative(folder)] = Contents(entry.path());
  }
  return files;
}

class ThroughFlagsTest : public ToolchainsTest {
 protected:
  void SetUp() override {
    if (!Exists(kMlir19)) GTEST_SKIP() << "mlir-19-tools is not installed";
    Add({"19", kMlir19});
    environment_.emplace_back("MLIRD_TOOLCHAIN=19");
    folder_.Write("nested.mlir", kNested);
    folder_.Write("crash.mlir", kNestedMemref);
  }

  // Without what differs from run to run, or is left open by the protocol.
  nlohmann::json Steps(const std::string& toolchain, std::vector<std::string> job) const {
    job.insert(job.begin(), {"trace", "--toolchain", toolchain});
    nlohmann::json steps = Json(std::move(job))["steps"];
    for (nlohmann::json& step : steps) {
      for (const char* field : {"start_time", "run_time", "thread", "node"}) step.erase(field);
      for (nlohmann::json& op : step["ops"]) op.erase("id");
      if (!step.contains("started_by")) continue;
      step.erase("position");
      step.erase("options");
    }
    return steps;
  }
};

TEST_F(ThroughFlagsTest, ATraceIsThatOfTheProbesStepForStep) {
  ASSERT_THAT(Add({"22", StockProgram("mlir-opt"), "--no-probes"})["through_flags"],
              Contains("CAPABILITY_TRACE"));
  folder_.Write("parts.mlir", absl::StrCat(kNested, "// -----\nwrong\n// -----\n", kNested));
  for (const std::vector<std::string>& job : std::vector<std::vector<std::string>>{
           {"nested.mlir", "-p", "builtin.module(func.func(cse,canonicalize),symbol-dce,cse)"},
           {"nested.mlir", "-p",
            "builtin.module(func.func(cse),builtin.module(func.func(cse),symbol-dce),"
            "func.func(affine-loop-unroll),convert-func-to-llvm,llvm.func(cse))"},
           {"nested.mlir", "-p", "builtin.module(any(canonicalize),cse,func.func(cse))"},
           {"nested.mlir", "-p", "composite-fixed-point-pass{pipeline=cse}"},
           {"nested.mlir", "-p", "cse,affine-loop-normalize", "--elide", "--locations"},
           {"nested.mlir", "-p", "func.func(cse,canonicalize)", "--changed", "--symbol=inner"},
           {"--", "mlir-opt", "nested.mlir", "--cse", "--affine-loop-normalize", "-o", "out.mlir"},
           {"--", "mlir-opt", "parts.mlir", "--split-input-file", "--cse"}}) {
    SCOPED_TRACE(::testing::PrintToString(job));
    const nlohmann::json expected = Steps("default", job);
    ASSERT_GT(expected.size(), 1);
    EXPECT_EQ(nlohmann::json::diff(expected, Steps("22", job)), nlohmann::json::array());
  }
}

TEST_F(ThroughFlagsTest, TheFolderHasEveryFileThatTheProgramWrites) {
  const std::string pipeline =
      "builtin.module(func.func(cse),inline,builtin.module(func.func(canonicalize)),cse)";
  ASSERT_EQ(Run({kMlir19, "nested.mlir", "-p", pipeline, "--mlir-print-ir-after-all",
                 "--mlir-print-ir-tree-dir=stock"})
                .status,
            0);
  ASSERT_EQ(Mlird({"trace", "nested.mlir", "-p", pipeline, "--dir", "ours"}).status, 0);
  std::map<std::string, std::string> ours = FilesIn(folder_ / "ours");
  EXPECT_EQ(ours.erase("input.mlir") + ours.erase("index.json"), 2);
  EXPECT_EQ(ours, FilesIn(folder_ / "stock"));
}

TEST_F(ThroughFlagsTest, PrintingOptionsLeaveTheJobsOwnOutputAlone) {
  ASSERT_THAT(
      Mlird({"trace", "nested.mlir", "-p", "symbol-dce", "--after", "--elide", "-o", "out.mlir"}),
      Prints(0, "__elided__"));
  EXPECT_EQ(Contents(folder_ / "out.mlir"), Run({kMlir19, "nested.mlir", "--symbol-dce"}).output);
}

TEST_F(ThroughFlagsTest, AnExportedStepRunsOnToTheSameResult) {
  const std::string pipeline = "builtin.module(func.func(cse,lower-affine),convert-scf-to-cf)";
  ASSERT_EQ(Mlird({"trace", "nested.mlir", "-p", pipeline, "--export=2", "-o", "2.mlir"}).status,
            0);
  const std::string rest = "builtin.module(func.func(lower-affine),convert-scf-to-cf)";
  EXPECT_THAT(Contents(folder_ / "2.mlir"), AllOf(HasSubstr(rest), HasSubstr(kMlir19)));
  EXPECT_EQ(Run({kMlir19, "2.mlir", "-p", rest}), Run({kMlir19, "nested.mlir", "-p", pipeline}));
}

TEST_F(ThroughFlagsTest, ACrashNamesItsPassAndOpAndHasAReproducerOfThatPassAlone) {
  const std::vector<std::string> passes = {"--cse", "--promote-buffers-to-stack", "--symbol-dce"};
  std::vector<std::string> command = {"compile", "--", "mlir-opt", "crash.mlir"};
  command.insert(command.end(), passes.begin(), passes.end());
  for (const auto& job : {command, {"compile", "crash.mlir", "-p", kCrashing}}) {
    const nlohmann::json crash = Json(job)["crash"];
    EXPECT_EQ(crash["pass_name"], "promote-buffers-to-stack");
    EXPECT_EQ(crash["op_symbol"], "victim");
    EXPECT_EQ(crash["op_location"]["line"], 6);
    EXPECT_EQ(crash["reproducer"]["verified"], true);
    EXPECT_EQ(crash["reproducer"]["command"].back(),
              "--pass-pipeline=builtin.module(func.func(promote-buffers-to-stack))");
  }
  Mlird({"compile", "crash.mlir", "-p", kCrashing, "--reproducer", "bug.mlir"});
  v1::Reproducer reproducer;
  reproducer.set_contents(Contents(folder_ / "bug.mlir"));
  EXPECT_THAT(reproducer.contents(), Not(HasSubstr("arith.addf")));
  EXPECT_EQ(Replayer(/*test_passes=*/false).RunLine(reproducer).status, 128 + SIGABRT);
  EXPECT_THAT(Mlird({"trace", "crash.mlir", "-p", kCrashing}), Prints(3, "crashed"));
}

TEST_F(ThroughFlagsTest, ADropInsCrashIsStoredWithItsPass) {
  EXPECT_EQ(Run({"mlird-opt", "crash.mlir", "--cse", "--promote-buffers-to-stack"}).status,
            -SIGABRT);
  EXPECT_THAT(Mlird({"crashes"}), Prints(0, "promote-buffers-to-stack"));
}

TEST_F(ThroughFlagsTest, APassThatAnotherStartedIsNamedWithinThatOne) {
  const nlohmann::json crash = Json(
      {"compile", "nested.mlir", "-p", "cse,inline{default-pipeline=test-pass-crash}"})["crash"];
  EXPECT_EQ(crash["pass_name"], "test-pass-crash");
  EXPECT_EQ(crash["enclosing_passes"], nlohmann::json::array({"inline"}));
  EXPECT_THAT(crash["reproducer"]["description"], HasSubstr("before 'test-pass-crash'"));
}

TEST_F(ThroughFlagsTest, AJobThatIsStoppedNamesItsPass) {
  folder_.Write("loop.mlir", kLongLoop);
  const nlohmann::json crash = Json({"compile", "loop.mlir", "--timeout=1s", "-p",
                                     "cse,affine-loop-unroll{unroll-full}"})["crash"];
  EXPECT_EQ(crash["pass_name"], "affine-loop-unroll");
}

TEST_F(ThroughFlagsTest, AReducedCrashKeepsOnlyTheGuiltyOp) {
  const nlohmann::json reduction =
      Json({"reduce", "crash.mlir", "-p", kCrashing, "-o", "small.mlir"})["reduction"];
  EXPECT_EQ(reduction["reduced"]["ops"], "4");
  v1::Reproducer reproducer;
  reproducer.set_contents(Contents(folder_ / "small.mlir"));
  EXPECT_THAT(reproducer.contents(), HasSubstr("func.func @victim() {"));
  EXPECT_EQ(Replayer(/*test_passes=*/false).RunLine(reproducer).status, 128 + SIGABRT);
}

TEST_F(ThroughFlagsTest, EachBuriedCrashThatItHasShrinksToThreeTimesItsMinimum) {
  if (SharedFolder().empty()) GTEST_SKIP() << "scripts/test --shared gives the cases";
  const std::string folder = SharedFolder() + "/failures/";
  int crashes = 0;
  const std::string list = Contents(folder + "buried.jsonl");
  for (const absl::string_view line : absl::StrSplit(list, '\n', absl::SkipEmpty())) {
    const nlohmann::json entry = nlohmann::json::parse(line);
    const std::string file = folder + entry["file"].get<std::string>();
    const nlohmann::json result = Json({"compile", file, "-p", entry["pipeline"]});
    if (result["outcome"] != "OUTCOME_CRASHED") continue;
    ++crashes;
    EXPECT_EQ(result["crash"]["pass_name"], entry["pass"]);
    const nlohmann::json reduction = Json({"reduce", file, "-p", entry["pipeline"]})["reduction"];
    EXPECT_LE(std::stoi(reduction["reduced"]["ops"].get<std::string>()),
              3 * entry["minimal_ops"].get<int>());
    EXPECT_EQ(reduction["reproducer"]["verified"], true);
  }
  EXPECT_GT(crashes, 0);
}

TEST_F(ThroughFlagsTest, DiagnosticsAreTheMessagesThatTheProbesGive) {
  Add({"22", StockProgram("mlir-opt"), "--no-probes"});
  for (const char* input : {"func.func @f() -> i32 { return }", "\tfunc.func @f() {\n\t\twrong\n}",
                            "func.func @f() { return }\nfunc.func @f() { return }",
                            "func.func @f() -> i32 { return loc(unknown) }",
                            "func.func @f() { \"scf.while\"() ({}, {}) : () -> ()\n return }",
                            "func.func @f() { wrong } // a.mlir:1:2: error: only a comment",
                            "func.func @f() { wrong } // é"}) {
    folder_.Write("wrong.mlir", input);
    const auto said = [&](const char* toolchain) {
      return Json({"compile", "wrong.mlir", "-p", "cse", "--toolchain", toolchain});
    };
    const nlohmann::json expected = said("default");
    ASSERT_FALSE(expected["diagnostics"].empty());
    EXPECT_EQ(said("22")["diagnostics"], expected["diagnostics"]) << input;
    EXPECT_EQ(said("22")["error_output"], expected["error_output"]) << input;
  }
}

TEST_F(ThroughFlagsTest, PassesAndDialectsAreThoseOfTheProgram) {
  EXPECT_THAT(Mlird({"passes", "affine-loop-unroll"}),
              AllOf(Prints(0, "affine-loop-unroll (on func.func)"), Prints(0, "unroll-full=<bool>"),
                    Prints(0, "unroll-factor=<unsigned integer> (default: 4)")));
  EXPECT_THAT(Mlird({"passes", "canonicalize"}), Prints(0, "disabled|normal|aggressive"));
  EXPECT_THAT(Mlird({"passes", "canonicalise"}), Complains(1, "'canonicalize'"));
  EXPECT_THAT(Mlird({"dialects"}), Prints(0, "polynomial"));
  EXPECT_THAT(Mlird({"dialects", "arith"}), Complains(5, "mlird::worker"));
}

TEST_F(ThroughFlagsTest, APassThatCannotBePrintedHidesNothingOfTheOthers) {
  Add({"plain", Built("plain-opt"), "--no-probes"});
  ASSERT_THAT(Run({Built("plain-opt"), "--picky", "empty.mlir"}), Complains(1, "needs an option"));
  EXPECT_THAT(Mlird({"passes", "--toolchain=plain", "canonicalize"}), Prints(0, "(default: 10)"));
}

TEST_F(ThroughFlagsTest, WrongNamesAreCorrectedAndValuesAreJudgedByTheProgram) {
  const std::string wrong = "canonicalise,affine-loop-unroll{unrol-full}";
  const std::string right =
      "builtin.module(canonicalize,func.func(affine-loop-unroll{unroll-full}))";
  EXPECT_EQ(Json({"check", "-p", wrong})["corrected_pipeline"], right);
  EXPECT_THAT(Compile("19", "nested.mlir", wrong),
              AllOf(Complains(1, "<pipeline>:1:1: error: there is no pass 'canonicalise'"),
                    Complains(1, "did you mean 'unroll-full'?"), Complains(1, right)));
  EXPECT_EQ(Json({"check", "-p", "canonicalize,affine-loop-unroll{unroll-full}"})["pipeline"],
            right);
  EXPECT_THAT(Mlird({"check", "-p", "canonicalize{max-iterations=many}"}), Complains(1, "'many'"));
  EXPECT_EQ(Mlird({"check", "crash.mlir", "-p", kCrashing}).status, 0);
}

TEST_F(ThroughFlagsTest, TwoVersionsAreComparedDownToThePass) {
  folder_.Write("maximum.mlir", R"(func.func @same() { return }
    func.func @f(%a: i32, %b: i32) -> i32 {
      %0 = arith.ceildivsi %a, %b : i32
      return %0 : i32
    })");
  EXPECT_THAT(Mlird({"compare", "maximum.mlir", "-p", "func.func(cse,arith-expand),symbol-dce",
                     "--toolchain=19", "--toolchain=default"}),
              Prints(1, "they part at pass 2, arith-expand, on func.func @f: the IR differs"));
}

TEST_F(ThroughFlagsTest, TheTranslateBesideAToolchainServesIt) {
  EXPECT_EQ(Run({"mlird-translate", "--version"}),
            Run({"/usr/lib/llvm-19/bin/mlir-translate", "--version"}));
}

}  // namespace
}  // namespace mlird::testing
