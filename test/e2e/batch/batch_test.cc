// mlird batch.

#include <csignal>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "nlohmann/json.hpp"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using Json = nlohmann::json;
using ::testing::HasSubstr;

constexpr char kPipeline[] = "builtin.module(canonicalize)";

std::string Module(int number) {
  return absl::StrCat("func.func @f() -> i32 {\n  %a = arith.constant ", number,
                      " : i32\n  %b = arith.addi %a, %a : i32\n  return %b : i32\n}\n");
}

std::string Line(const std::string& input, const std::string& pipeline,
                 const std::string& output = "") {
  Json line = {{"input", input}, {"pipeline", pipeline}};
  if (!output.empty()) line["output"] = output;
  return line.dump() + "\n";
}

std::string Fault(const std::string& kind) { return "builtin.module(fault{kind=" + kind + "})"; }

Json Parse(const Finished& finished) {
  const Json json = Json::parse(finished.output, nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded()) Die("not JSON: " + finished.output + finished.error);
  return json;
}

class BatchTest : public ::testing::Test {
 protected:
  Finished Batch(const std::string& manifest, std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(), {"mlird", "batch", files_.Write("jobs.jsonl", manifest)});
    return server_.Command(flags);
  }

  std::string Stock(const std::string& name) {
    return RunProgram({.argv = {StockProgram("mlir-opt"), files_ / name, "--canonicalize"}}).output;
  }

  TestServer server_;
  const TempFolder& files_ = server_.files();
  const std::string input_ = files_.Write("a.mlir", Module(1));
};

TEST_F(BatchTest, BothFormsOfLineWriteWhatTheStockToolDoes) {
  files_.Write("é b.mlir", Module(2));
  const Finished finished =
      Batch(Line("é b.mlir", kPipeline, "new folder/b.mlir") +
            R"({"command": ["mlir-opt", "a.mlir", "--canonicalize", "-o", "named.mlir"]})"
            "\n"
            R"({"command": ["mlir-opt", "a.mlir", "--canonicalize"], "output": "printed.mlir"})");

  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_THAT(finished.output, HasSubstr(": 3 ok\n"));
  EXPECT_EQ(finished.error, "");
  EXPECT_EQ(Contents(files_ / "new folder/b.mlir"), Stock("é b.mlir"));
  EXPECT_EQ(Contents(files_ / "named.mlir"), Stock("a.mlir"));
  EXPECT_EQ(Contents(files_ / "printed.mlir"), Stock("a.mlir"));
}

TEST_F(BatchTest, FilesWithOnePipelineKeepTheirLayoutAndOldResultsAreNotInput) {
  files_.Write("in/x/m.mlir", Module(2));
  files_.Write("in/y/m.mlir", Module(3));
  for (int run = 0; run < 2; ++run) {
    EXPECT_THAT(server_.Command({"mlird", "batch", "in", "-p", kPipeline, "-o", "in/out"}).output,
                HasSubstr("2 jobs in"));
  }
  EXPECT_EQ(Contents(files_ / "in/out/x/m.mlir"), Stock("in/x/m.mlir"));
  EXPECT_EQ(Contents(files_ / "in/out/y/m.mlir"), Stock("in/y/m.mlir"));

  server_.Command({"mlird", "batch", "a.mlir", "-p", kPipeline, "--emit=bytecode", "-o", "."});
  EXPECT_THAT(Contents(files_ / "a.mlirbc"), ::testing::StartsWith("ML\xEFR"));
}

TEST_F(BatchTest, ResultsThatWouldReplaceAnInputOrEachOtherAreRefused) {
  files_.Write("a.txt", Module(2));
  const Finished in_place =
      server_.Command({"mlird", "batch", "a.mlir", "-p", kPipeline, "-o", "."});
  EXPECT_EQ(in_place.status, 2);
  EXPECT_EQ(Contents(input_), Module(1));
  EXPECT_THAT(
      server_.Command({"mlird", "batch", "a.mlir", "a.txt", "-p", kPipeline, "-o", "out"}).error,
      HasSubstr("would both be written to 'out/a.mlir'"));
}

TEST_F(BatchTest, ItKeepsGoingAndGroupsCrashesBySignature) {
  files_.Write("b.mlir", Module(2));
  files_.Write("bad.mlir", "nonsense");
  const std::string manifest =
      Line("a.mlir", Fault("segv"), "crashed.mlir") + Line("bad.mlir", kPipeline) + "{oops\n" +
      Line("a.mlir", Fault("abort")) + Line("missing.mlir", kPipeline) +
      Line("b.mlir", Fault("segv")) + Line("a.mlir", kPipeline, "last.mlir");

  const Finished text = Batch(manifest);
  EXPECT_EQ(text.status, 3);
  EXPECT_THAT(text.output, HasSubstr(": 1 ok, 1 failed, 3 crashed, 2 not done\n"));
  EXPECT_THAT(text.output, ::testing::ContainsRegex("2 jobs: [^\n]*\n  a.mlir\n  b.mlir\n"));
  EXPECT_THAT(text.error, HasSubstr("bad.mlir:1:1"));
  EXPECT_THAT(text.error, HasSubstr("jobs.jsonl:3: '{oops' is not JSON"));
  EXPECT_EQ(Contents(files_ / "last.mlir"), Stock("a.mlir"));
  EXPECT_FALSE(Exists(files_ / "crashed.mlir"));

  Json json = Parse(Batch(manifest, {"--json"}));
  ASSERT_EQ(json["jobs"].size(), 7);
  EXPECT_EQ(json["jobs"][1]["outcome"], "OUTCOME_FAILED");
  EXPECT_EQ(json["jobs"][4]["error"]["code"], "INVALID_ARGUMENT");
  ASSERT_EQ(json["summary"]["crashes"].size(), 2);
  EXPECT_EQ(json["summary"]["crashes"][0]["count"], 2);
  EXPECT_EQ(json["summary"]["crashes"][0]["signature"], json["jobs"][5]["crash"]["signature"]);
}

TEST_F(BatchTest, JunitIsWellFormedAndInOrderWhateverTheNames) {
  const std::string name = "<a&\"b\x01\xEF\xBF\xBF]]>.mlir";
  files_.Write(name, Module(2));
  const Finished finished = Batch(Line("a.mlir", Fault("sleep")) + Line(name, Fault("error")) +
                                      Line("a.mlir", Fault("bad-utf8")),
                                  {"--junit", "report.xml", "--timeout", "1s"});
  EXPECT_EQ(finished.status, 4);

  constexpr char kReader[] = R"(
import xml.etree.ElementTree as tree
suite = tree.parse('report.xml').find('testsuite')
print(suite.get('tests'), suite.get('failures'), suite.get('errors'))
for case in suite: print(case.get('name'), case[0].tag, case[0].get('type')))";
  EXPECT_EQ(RunProgram({.argv = {"python3", "-c", kReader}, .folder = files_.path()}).output,
            "3 1 1\na.mlir error timed_out\n<a&\"b??]]>.mlir failure failed\n"
            "a.mlir system-err None\n");
}

TEST_F(BatchTest, ManifestsAreReadAsEditorsAndFormattersSaveThem) {
  const Json job = {{"command", {"mlir-opt", "a.mlir"}}};
  const std::string line = job.dump();
  const Json both = Json::array({job, job});
  const std::string manifests[] = {"\xEF\xBB\xBF" + line + "\r\n\r\n# note\r\n" + line, both.dump(),
                                   both.dump(2), job.dump(2) + "\n" + job.dump(4),
                                   "[\n" + line + ",\n" + line + "\n]\n"};
  for (const std::string& manifest : manifests) {
    EXPECT_THAT(Batch(manifest).output, HasSubstr(": 2 ok\n")) << manifest;
  }
  EXPECT_THAT(server_.Command({"mlird", "batch", "-"}, line).output, HasSubstr(": 1 ok\n"));
  EXPECT_EQ(Batch("").status, 0);
}

TEST_F(BatchTest, AWrongLineIsNamedWithItsRemedy) {
  const std::pair<std::string, std::string> cases[] = {
      {std::string("\xFF\xFE{\0}\0", 6), "save it as UTF-8"},
      {R"({"command": "mlir-opt a.mlir"})", "\"command\" has to be an array of strings"},
      {R"({"input": 3})", "\"input\" has to be a string"},
      {R"({"input": "a.mlir", "emit": "exe"})", "cannot emit 'exe'"},
      {R"({"input": "a.mlir", "command": ["mlir-opt"]})", "this is not a job"},
      {R"({"inptu": "a.mlir"})", "\"inptu\" is ignored"},
      {std::string(100'000, '[') + std::string(100'000, ']'), "this is not a job"}};
  for (const auto& [line, message] : cases) {
    const Finished finished = Batch(line);
    EXPECT_EQ(finished.status, 2) << message;
    EXPECT_THAT(finished.error, ::testing::AllOf(HasSubstr("jobs.jsonl:1"), HasSubstr(message)));
  }
}

TEST_F(BatchTest, ATerminalGetsAProgressBar) {
  files_.Write("jobs.jsonl", Line("a.mlir", kPipeline) + Line("a.mlir", kPipeline));
  RunSpec spec = server_.Spec({"mlird", "batch", "jobs.jsonl"});
  spec.argv = {"script", "-qec", ShellJoin(spec.argv), "/dev/null"};
  spec.environment.emplace_back("TERM=xterm");
  EXPECT_THAT(RunProgram(spec).output, HasSubstr("#] 2/2"));
}

TEST_F(BatchTest, AnInterruptEndsTheJobsAndStillReportsThoseThatAreDone) {
  files_.Write("jobs.jsonl",
               Line("a.mlir", kPipeline, "first.mlir") + Line("a.mlir", Fault("sleep")));
  Process batch(server_.Spec({"mlird", "batch", "jobs.jsonl", "-j1", "--junit", "report.xml"}));
  const auto running = [&] { return Must(server_.client().ListJobs()).jobs_size(); };
  ASSERT_TRUE(Eventually([&] { return Exists(files_ / "first.mlir") && running() == 1; }));

  kill(batch.pid(), SIGTERM);
  EXPECT_EQ(batch.Wait().status, -SIGTERM);
  EXPECT_THAT(Contents(files_ / "report.xml"), HasSubstr("tests=\"1\""));
  EXPECT_TRUE(Eventually([&] { return running() == 0; }));
}

TEST_F(BatchTest, AServerThatIsKilledAndReplacedLosesNoJob) {
  constexpr int kJobs = 200;
  std::string manifest;
  for (int i = 0; i < kJobs; ++i) {
    manifest +=
        Line(files_.Write(absl::StrCat("in/", i), Module(i)), kPipeline, absl::StrCat("out/", i));
  }
  RunSpec spec = server_.Spec({"mlird", "batch", files_.Write("jobs.jsonl", manifest)});
  spec.environment.emplace_back("MLIRD_RETRY_TIME=60s");
  Process batch(spec);
  ASSERT_TRUE(Eventually([&] { return Exists(files_ / "out/0"); }));
  kill(server_.process().pid(), SIGKILL);
  server_.process().Wait();
  server_.Restart();

  const Finished finished = batch.Wait();
  ASSERT_EQ(finished.status, 0) << finished;
  for (int i = 0; i < kJobs; ++i) {
    EXPECT_THAT(Contents(files_ / absl::StrCat("out/", i)),
                HasSubstr(absl::StrCat("constant ", 2 * i, " ")));
  }
}

TEST(BatchToolchainTest, ACommandThatNamesAToolchainMeansItWhateverTheVariableSays) {
  const TestServer server({.flags = {"--toolchain", "plain=" + BuiltProgram("mlird-worker"),
                                     "--toolchain", "mine=" + TestWorkerProgram()}});
  RunSpec spec = server.Spec({"mlird", "batch", "-"},
                             R"({"command": ["mine", "--list-passes"], "output": "mine"}
{"command": ["mlir-opt", "--list-passes"], "output": "plain"})");
  spec.environment.emplace_back("MLIRD_TOOLCHAIN=plain");
  ASSERT_EQ(RunProgram(spec).status, 0);
  EXPECT_THAT(Contents(server.files() / "mine"), HasSubstr("--fault "));
  EXPECT_THAT(Contents(server.files() / "plain"), ::testing::Not(HasSubstr("--fault ")));
}

TEST_F(BatchTest, WithNoServerItGivesUpAndItsMemoryDoesNotGrowWithTheBatch) {
  if (kIsSanitized) GTEST_SKIP() << "a sanitizer holds on to memory";
  const auto run = [&](int jobs) {
    std::string manifest;
    for (int i = 0; i < jobs; ++i) manifest += Line(std::string(400, '/') + input_, kPipeline);
    RunSpec spec = server_.Spec(
        {"mlird", "batch", files_.Write("jobs.jsonl", manifest), "--junit", "report.xml"});
    spec.environment = {"MLIRD_SERVER=unix:" + files_ / "none.sock", "MLIRD_RETRY_TIME=50ms"};
    // A child of this process would start with its peak.
    spec.argv.insert(spec.argv.begin(), {"python3", "-c",
                                         "import resource, subprocess, sys\n"
                                         "code = subprocess.call(sys.argv[1:], stdout=2)\n"
                                         "print(resource.getrusage(-1).ru_maxrss); exit(code)"});
    const Finished finished = RunProgram(spec);
    EXPECT_EQ(finished.status, 5);
    EXPECT_THAT(finished.error, HasSubstr(absl::StrCat("0 ok, ", jobs, " not done")));
    return std::stoull(finished.output) * kKiB;
  };
  const uint64_t few = run(100);
  EXPECT_LT(run(40'000), few + 8 * kMiB);
}

}  // namespace
}  // namespace mlird::testing
