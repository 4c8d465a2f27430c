#include <csignal>
#include <set>
#include <thread>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/units.h"
#include "lib/wire/fields.h"
#include "test/e2e/crashes/replay.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr int kDiedOfSegv = 128 + SIGSEGV;
constexpr char kInput[] = R"(func.func @first() { return }
func.func @victim() -> i32 {
  %dead = arith.constant 41 : i32
  %live = arith.constant 7 : i32
  return %live : i32
}
func.func @last() { return }
)";
constexpr char kSegvFlag[] = "--fault=kind=segv";

std::string Pipeline(const std::string& kind) {
  return "builtin.module(func.func(cse,fault{kind=" + kind + " only=victim},canonicalize))";
}

class CrashTest : public ::testing::Test {
 protected:
  v1::Crash CrashOf(const v1::Job& job) { return Must(server_.client().Compile(job)).crash(); }

  // What `mlird compile --reproducer` writes, with `arguments` after that.
  v1::Reproducer Written(std::vector<std::string> arguments, const std::string& input = "") {
    arguments.insert(arguments.begin(), {"mlird", "compile", "--reproducer", "bug é.mlir"});
    last_ = server_.Command(arguments, input);
    v1::Reproducer reproducer;
    const std::string path = server_.files() / "bug é.mlir";
    if (Exists(path)) reproducer.set_contents(Contents(path));
    std::filesystem::remove(path);
    return reproducer;
  }

  TestServer server_;
  const Replayer replayer_{/*test_passes=*/true};
  Finished last_;
};

TEST_F(CrashTest, EachWayToDieIsNamedPlacedAndReproduced) {
  struct Way {
    std::string fault;
    v1::CrashKind kind;
    std::string signal;
    std::string message;
  };
  const std::vector<Way> ways = {
      {"segv", v1::CRASH_KIND_SIGNAL, "SIGSEGV", "SIGSEGV"},
      {"bus", v1::CRASH_KIND_SIGNAL, "SIGBUS", "SIGBUS"},
      {"illegal", v1::CRASH_KIND_SIGNAL, "SIGILL", "SIGILL"},
      {"fpe", v1::CRASH_KIND_SIGNAL, "SIGFPE", "SIGFPE"},
      {"trap", v1::CRASH_KIND_SIGNAL, "SIGTRAP", "SIGTRAP"},
      {"abort", v1::CRASH_KIND_SIGNAL, "SIGABRT", "SIGABRT"},
      {"null-call", v1::CRASH_KIND_SIGNAL, "SIGSEGV", "SIGSEGV"},
      {"stack-overflow", v1::CRASH_KIND_STACK_OVERFLOW, "SIGSEGV", "stack overflow"},
      {"fatal", v1::CRASH_KIND_FATAL_ERROR, "SIGABRT", "gave up on func.func"},
      {"fatal-exit", v1::CRASH_KIND_FATAL_ERROR, "", "gave up quietly"},
      {"assert", v1::CRASH_KIND_ASSERTION, "SIGABRT", "1 == 2"},
      {"allocation", v1::CRASH_KIND_FAILED_ALLOCATION, "SIGABRT", "failed allocation"},
      {"exit", v1::CRASH_KIND_EXIT, "", "exit(0)"}};
  std::set<std::string> signatures;
  for (const Way& way : ways) {
    SCOPED_TRACE(way.fault);
    const v1::Crash crash = server_.Run(Pipeline(way.fault), kInput).crash();
    EXPECT_EQ(crash.kind(), way.kind);
    EXPECT_EQ(crash.signal(), way.signal);
    EXPECT_THAT(crash.message(), HasSubstr(way.message));
    EXPECT_EQ(crash.stage(), v1::STAGE_PASS);
    EXPECT_EQ(crash.pass_name(), "fault");
    EXPECT_EQ(crash.op_name(), "func.func");
    EXPECT_EQ(crash.op_symbol(), "victim");
    EXPECT_EQ(crash.op_location().line(), 2);
    ASSERT_FALSE(crash.frames().empty());
    EXPECT_THAT(crash.frames(0).function(), HasSubstr("mlird::testing::"));
    EXPECT_TRUE(crash.reproducer().verified()) << crash.reproducer().description();
    EXPECT_TRUE(crash.whole_reproducer().verified());
    EXPECT_TRUE(signatures.insert(crash.signature()).second) << crash.signature();
  }
}

TEST_F(CrashTest, TheReproducerIsTheIrBeforeThePassAndReplaysWithoutMlird) {
  const v1::Crash crash = server_.Run(Pipeline("segv"), kInput).crash();
  EXPECT_THAT(
      crash.reproducer().command(),
      ElementsAre("mlir-opt", "%s",
                  "--pass-pipeline=builtin.module(func.func(fault{kind=segv only=victim}))"));
  EXPECT_THAT(crash.reproducer().contents(), AllOf(Not(HasSubstr("41")), HasSubstr("loc(")));
  EXPECT_THAT(crash.whole_reproducer().contents(), HasSubstr(kInput));
  for (const v1::Reproducer& reproducer : {crash.reproducer(), crash.whole_reproducer()}) {
    EXPECT_EQ(replayer_.RunLine(reproducer).status, kDiedOfSegv);
    EXPECT_EQ(replayer_.Run(reproducer, "mlir-opt --run-reproducer %s").status, kDiedOfSegv);
  }
}

TEST_F(CrashTest, RecursionIsFolded) {
  const v1::Crash crash = server_.Run(Pipeline("stack-overflow"), kInput).crash();
  EXPECT_LT(crash.frames_size(), 40);
  EXPECT_TRUE(std::ranges::any_of(crash.frames(), [](const v1::Frame& frame) {
    return frame.cycle_length() == 1 && frame.repeats() > 10'000;
  }));
  EXPECT_THAT(crash.DebugString(), HasSubstr("FaultPass::runOnOperation"));
}

TEST_F(CrashTest, ThreadsThatFailTogetherGiveOneReportWithTheSameSignatureAsOneAlone) {
  std::string many;
  for (int i = 0; i < 50; ++i) absl::StrAppend(&many, "func.func @f", i, "() { return }\n");
  const std::string alone =
      server_.Run("builtin.module(fault{kind=fatal})", "").crash().signature();
  for (int round = 0; round < 10; ++round) {
    const v1::Crash crash =
        server_.Run("builtin.module(func.func(fault{kind=fatal}))", many).crash();
    EXPECT_EQ(crash.signature(), alone);
    EXPECT_EQ(crash.message(), "fatal error: gave up on func.func");
    EXPECT_EQ(crash.op_symbol(), absl::StrCat("f", crash.op_location().line() - 1));
  }
}

TEST_F(CrashTest, ItNamesThePatternAndTheEnclosingPasses) {
  const v1::Crash crash =
      server_.Run("builtin.module(inline{default-pipeline=fault{kind=pattern}})", kInput).crash();
  EXPECT_EQ(crash.pass_name(), "fault");
  EXPECT_THAT(crash.enclosing_passes(), ElementsAre("inline"));
  EXPECT_THAT(crash.pattern(), HasSubstr("FaultyPattern"));
  EXPECT_THAT(crash.reproducer().contents(), Not(HasSubstr("inline")));
}

TEST_F(CrashTest, APoolThreadThatDoesAShareOfAPassIsBlamedOnThatPass) {
  const v1::Crash crash = server_.Run("builtin.module(cse,fault{kind=pool})", kInput).crash();
  EXPECT_EQ(crash.pass_name(), "fault");
  EXPECT_TRUE(crash.reproducer().verified());
}

TEST_F(CrashTest, ThePlaceSurvivesSigkill) {
  const v1::Crash crash =
      server_.Run("builtin.module(cse,fault{kind=kill})", "module @outer {}").crash();
  EXPECT_EQ(crash.signal(), "SIGKILL");
  EXPECT_EQ(crash.pass_name(), "fault");
  EXPECT_EQ(crash.op_symbol(), "outer");
}

TEST_F(CrashTest, AJobStoppedAtALimitHasThePlaceAndStackOfItsBusyThread) {
  for (const std::string kind : {"hang", "sleep", "memory"}) {
    SCOPED_TRACE(kind);
    v1::Job job = PipelineJob(Pipeline(kind), kInput);
    job.set_memory_limit_bytes(100 * kMiB);
    if (kind != "memory") *job.mutable_timeout() = ToProto(absl::Milliseconds(600));
    const v1::Crash crash = CrashOf(job);
    EXPECT_EQ(crash.pass_name(), "fault");
    EXPECT_EQ(crash.op_symbol(), "victim");
    EXPECT_THAT(crash.DebugString(), HasSubstr("FaultPass::runOnOperation"));
    EXPECT_TRUE(crash.reproducer().verified()) << crash.reproducer().description();
  }
}

TEST_F(CrashTest, AFailureThatDoesNotReplaySaysSoAndKeepsTheWholeInput) {
  server_.files().Write("in.mlir", kInput);
  RunSpec spec = server_.Spec({"mlird", "compile", "--reproducer", "bug.mlir", "--", "mlir-opt",
                               "in.mlir", "--cse", "--fault=kind=environment"});
  spec.environment.emplace_back("FAULT=1");
  const Finished finished = RunProgram(spec);
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(finished.error, AllOf(HasSubstr("not verified"), HasSubstr("a replay succeeded")));
  EXPECT_THAT(Contents(server_.files() / "bug.mlir"), HasSubstr(kInput));
}

TEST_F(CrashTest, AnErrorGetsAReproducerOnlyOnRequest) {
  v1::Job job = PipelineJob(Pipeline("error"), kInput);
  EXPECT_FALSE(Must(server_.client().Compile(job)).has_crash());
  job.set_reproduce_failure(true);
  const v1::JobResult result = Must(server_.client().Compile(job));
  EXPECT_EQ(result.outcome(), v1::OUTCOME_FAILED);
  EXPECT_EQ(result.crash().kind(), v1::CRASH_KIND_ERROR);
  EXPECT_EQ(result.crash().op_symbol(), "victim");
  EXPECT_TRUE(result.crash().reproducer().verified());
  EXPECT_THAT(result.crash().reproducer().contents(), Not(HasSubstr("cse")));
  EXPECT_THAT(replayer_.RunLine(result.crash().reproducer()).error, HasSubstr("failed on purpose"));

  job.set_input("func.func @f() -> i32 { return }");
  EXPECT_EQ(CrashOf(job).stage(), v1::STAGE_VERIFY);
  job.set_input("nonsense");
  EXPECT_EQ(CrashOf(job).stage(), v1::STAGE_PARSE);
}

TEST_F(CrashTest, AJobThatSucceedsWritesNoReproducer) {
  EXPECT_EQ(Written({"-", "-p", "builtin.module(cse)"}, kInput).contents(), "");
  EXPECT_EQ(last_.status, 0);
}

TEST_F(CrashTest, TheReproducerKeepsTheFlagsThatItNeedsAndElidesNothing) {
  const v1::Reproducer reproducer =
      Written({"-", "-p", "builtin.module(cse,fault{kind=segv})", "--allow-unregistered-dialect",
               "--mlir-elide-elementsattrs-if-larger=1"},
              R"("odd.op"() {data = dense<[1, 2, 3]> : tensor<3xi8>} : () -> ())");
  EXPECT_THAT(reproducer.contents(), HasSubstr("dense<[1, 2, 3]>"));
  EXPECT_EQ(replayer_.RunLine(reproducer).status, kDiedOfSegv);
}

TEST_F(CrashTest, InputInAnyFormGivesAReproducerInText) {
  const std::string text = "// RUN: false\r\nfunc.func @victim() { return }\r\n";
  std::string utf16 = "\xFF\xFE";
  for (const char c : text) utf16 += {c, '\0'};
  const std::string bytecode = server_.Command({"mlird-opt", "--emit-bytecode"}, text).output;
  for (const std::string& input : {text, "\xEF\xBB\xBF" + text, utf16, bytecode}) {
    const v1::Reproducer reproducer = Written({"--", "mlir-opt", kSegvFlag}, input);
    EXPECT_THAT(last_.error, HasSubstr(" verified: "));
    EXPECT_THAT(reproducer.contents(), Not(HasSubstr("RUN: false")));
    EXPECT_EQ(replayer_.RunLine(reproducer).status, kDiedOfSegv);
  }
}

TEST_F(CrashTest, OfASplitInputOnlyTheFailingPartIsKept) {
  const v1::Reproducer reproducer =
      Written({"-", "-p", Pipeline("segv"), "--split-input-file"},
              absl::StrCat("func.func @early() { return }\n// -----\n", kInput));
  EXPECT_THAT(reproducer.contents(), AllOf(HasSubstr("@victim"), Not(HasSubstr("@early"))));
  EXPECT_EQ(replayer_.RunLine(reproducer).status, kDiedOfSegv);
}

TEST_F(CrashTest, AnOpenJobsFilesAreReadAndNeverWrittenByAReplay) {
  server_.files().Write("my input.mlir", kInput);
  server_.files().Write("flags", "--pass-pipeline=builtin.module(cse,fault{kind=segv})");
  const v1::Reproducer reproducer =
      Written({"--", "mlir-opt", "-o", "out.mlir", "my input.mlir", "@flags"});
  EXPECT_THAT(reproducer.contents(),
              StartsWith("// RUN: mlir-opt %s '--pass-pipeline=builtin.module(fault{kind=segv})'"));
  EXPECT_FALSE(Exists(server_.files() / "out.mlir"));
}

TEST_F(CrashTest, AnInputThatCannotBeReadTwiceStillGivesAReproducer) {
  server_.files().Write("in.mlir", kInput);
  const v1::Reproducer reproducer =
      Written({"--", "mlir-opt", "in.mlir", "-o", "in.mlir", kSegvFlag});
  EXPECT_THAT(reproducer.contents(), HasSubstr(kInput));
}

TEST_F(CrashTest, TheStockReproducerFlagDoesNotHideACrash) {
  const Finished finished = server_.Command({"mlird", "compile", "--", "mlir-opt", kSegvFlag,
                                             "--mlir-pass-pipeline-crash-reproducer=stock.mlir"},
                                            kInput);
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(finished.error, HasSubstr("pass 'fault'"));
  EXPECT_THAT(Contents(server_.files() / "stock.mlir"), HasSubstr("mlir_reproducer"));
}

TEST_F(CrashTest, ADropInDiesByTheSignalWithAStackDumpAndLeavesNoOutputFile) {
  const Finished finished =
      server_.Command({"mlird-opt", "--fault=kind=fatal", "-o", "out.mlir"}, kInput);
  EXPECT_EQ(finished.status, -SIGABRT);
  EXPECT_THAT(finished.error, AllOf(StartsWith("LLVM ERROR: gave up on builtin.module\n"),
                                    HasSubstr("Stack dump:\n0.\tProgram arguments: "),
                                    HasSubstr("mlir::PassManager::run")));
  EXPECT_FALSE(Exists(server_.files() / "out.mlir"));
}

TEST_F(CrashTest, AClosedPipeOrAFullDiskIsNoCrash) {
  std::string many;
  for (int i = 0; i < 9000; ++i) absl::StrAppend(&many, "func.func private @f", i, "()\n");
  std::filesystem::create_symlink("/dev/full", server_.files() / "full");
  for (const std::string ending : {" | head -c 1", " -o full"}) {
    const auto run = [&](const std::string& program) {
      RunSpec spec = server_.Spec({"mlird-opt"}, many);
      spec.argv = {"bash", "-o", "pipefail", "-c", ShellQuote(program) + ending};
      return RunProgram(spec);
    };
    const Finished ours = run(BuiltProgram("mlird-opt"));
    EXPECT_NE(ours.status, 0);
    EXPECT_EQ(ours, run(StockProgram("mlir-opt")));
  }
}

TEST_F(CrashTest, WithAThirdOf3000ConcurrentJobsCrashingTheOthersGetTheirOwnOutput) {
  std::vector<v1::JobResult> results(3000);
  std::vector<std::thread> callers;
  callers.reserve(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    callers.emplace_back([&, i] {
      results[i] = server_.Run(i % 3 == 0 ? "builtin.module(fault{kind=segv})" : "builtin.module()",
                               absl::StrCat("module @m", i, " {}"));
    });
  }
  for (std::thread& caller : callers) caller.join();
  for (size_t i = 0; i < results.size(); ++i) {
    if (i % 3 == 0) {
      ASSERT_EQ(results[i].crash().op_symbol(), absl::StrCat("m", i));
      ASSERT_TRUE(results[i].crash().reproducer().verified());
    } else {
      ASSERT_EQ(results[i].output(), absl::StrCat("module @m", i, " {\n}\n\n"));
    }
  }
}

}  // namespace
}  // namespace mlird::testing
