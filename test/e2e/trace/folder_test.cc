// `mlird trace --dir` beside stock's --mlir-print-ir-tree-dir.

#include <filesystem>
#include <fstream>
#include <set>

#include "absl/strings/match.h"
#include "lib/base/process.h"
#include "nlohmann/json.hpp"
#include "test/e2e/trace/trace_fixture.h"
#include "test/support/system.h"

namespace mlird::testing {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;

std::set<std::string> FilesIn(const std::string& folder) {
  std::set<std::string> names;
  if (!Exists(folder)) return names;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_directory()) names.insert(entry.path().lexically_relative(folder));
  }
  return names;
}

std::vector<Json> JsonLines(const std::string& path) {
  std::vector<Json> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(Json::parse(line));
  return lines;
}

class FolderTest : public TraceFixture {
 protected:
  // Runs mlir-opt's `arguments` in `where` both ways, and returns how many files were compared.
  size_t ExpectStocksFiles(const std::vector<std::string>& arguments, const std::string& where) {
    const TempFolder stock;
    // With threads, which op wins a file that two write is left to chance.
    RunSpec theirs = {
        .argv = {StockProgram("mlir-opt"), "--mlir-print-ir-after-all", "--mlir-disable-threading",
                 "--mlir-print-ir-tree-dir=" + stock.path()},
        .folder = where};
    RunSpec ours = server_.Spec({"mlird", "trace", "--dir", Path("d"), "--", "mlir-opt"});
    ours.folder = where;
    for (RunSpec* spec : {&theirs, &ours})
      spec->argv.insert(spec->argv.end(), arguments.begin(), arguments.end());
    const int status = RunProgram(theirs).status;
    EXPECT_EQ(RunProgram(ours).status, status);
    const std::set<std::string> names = FilesIn(stock.path());
    for (const std::string& name : names) {
      EXPECT_TRUE(Exists(Path("d/" + name)) &&
                  Contents(Path("d/" + name)) == Contents(stock / name))
          << name;
    }
    return names.size();
  }

  size_t ExpectStocksFiles(const std::string& input, const std::string& passes,
                           std::vector<std::string> flags = {}) {
    server_.files().Write("in.mlir", input);
    flags.insert(flags.end(), {"in.mlir", "--pass-pipeline=builtin.module(" + passes + ")"});
    return ExpectStocksFiles(flags, server_.files().path());
  }

  Json Index() const { return Json::parse(Contents(Path("d/index.json"))); }

  // The index and the folder agree, and every step has a file of its own, inside the folder.
  void ExpectNothingLost(size_t steps) const {
    std::set<std::string> listed = {"index.json"};
    Json index = Index();
    for (Json& step : index["steps"]) listed.insert(step["file"].get<std::string>());
    EXPECT_EQ(listed.size(), steps + 2);
    EXPECT_EQ(FilesIn(Path("d")), listed);
    EXPECT_EQ(FilesIn(server_.files().path()).size(), listed.size() + 1);
  }
};

TEST_F(FolderTest, HasStocksLayoutAndBytes) {
  EXPECT_EQ(ExpectStocksFiles(Function("a") + Function("b"),
                              "symbol-dce,func.func(cse,canonicalize),cse"),
            6);
  EXPECT_THAT(FilesIn(Path("d")),
              IsSupersetOf({"index.json", "input.mlir",
                            "builtin_module_no-symbol-name/func_func_a/0_1_canonicalize.mlir"}));
  EXPECT_EQ(ExpectStocksFiles(Function("a"), "func.func(cse),convert-func-to-llvm,llvm.func(cse)"),
            3);
  EXPECT_GT(ExpectStocksFiles(kCalls, "cse,inline,func.func(cse)"), 4);
  EXPECT_GT(
      ExpectStocksFiles(Function("a"), "composite-fixed-point-pass{pipeline=canonicalize,cse},cse"),
      4);
  EXPECT_EQ(ExpectStocksFiles(Function("a"), "func.func(cse),cse",
                              {"--mlir-print-debuginfo", "--mlir-print-op-generic"}),
            2);
}

TEST_F(FolderTest, HasStocksFilesAfterAPassThatLeavesInvalidIr) {
  if (!HasTestPasses()) GTEST_SKIP() << "this MLIR has no test passes";
  EXPECT_EQ(ExpectStocksFiles(Function("a"),
                              "func.func(test-pass-create-invalid-ir{emit-invalid-ir=true})"),
            1);
  EXPECT_EQ(ExpectStocksFiles(Function("a"),
                              "func.func(test-pass-create-invalid-ir{emit-invalid-ir=true})",
                              {"--verify-each=0"}),
            1);
}

TEST_F(FolderTest, APassThatStockDoesNotSeeHasAFileToo) {
  EXPECT_EQ(
      ExpectStocksFiles(Function("a") + kTransformScript, "transform-interpreter,func.func(cse)"),
      2);
  ExpectNothingLost(5);
}

TEST_F(FolderTest, AwkwardSymbolsLoseNothingAndStayInside) {
  const std::string long_name(300, 'x');
  const std::vector<std::string> symbols = {
      "a/b", "a_b",    "a\\\\b",        "a_b~1",         "..",   "../../up2", "x/../../../up",
      "",    "a\\00b", "a\\00c",        "line\\0Abreak", "\\FF", "\\FE",      "sp ace é",
      "Up",  "up",     long_name + "1", long_name + "2"};
  std::string input;
  for (const std::string& symbol : symbols) input += Function("\"" + symbol + "\"");
  ASSERT_EQ(Trace(input, "func.func(cse,canonicalize)", {"--dir", "d"}).status, 0);
  ExpectNothingLost(2 * symbols.size());
  for (const std::string& name : FilesIn(Path("d"))) EXPECT_THAT(name, Not(HasSubstr("\n")));
}

TEST_F(FolderTest, MissingAndRepeatedSymbolsLoseNothing) {
  const std::string inner = "module @m {" + Function("f") + "}";
  const std::string input = absl::StrCat("module {", inner, "} module {", inner,
                                         "} module @\"no-symbol-name\" {", inner, "}");
  EXPECT_EQ(
      ExpectStocksFiles(input, "builtin.module(builtin.module(func.func(cse),cse),canonicalize)"),
      3);
  ExpectNothingLost(9);
}

TEST_F(FolderTest, ThePartsOfASplitFileLoseNothing) {
  const std::string input = absl::StrCat(Function("a"), Function("b"), "// -----\n", Function("b"));
  EXPECT_EQ(ExpectStocksFiles(input, "func.func(cse),cse", {"--split-input-file"}), 3);
  ExpectNothingLost(6);
}

TEST_F(FolderTest, AnEarlierTraceIsReplaced) {
  ASSERT_EQ(
      Trace(Function("old"), "func.func(cse,cse)", {"--dir", "d", "--html", "d/page.html"}).status,
      0);
  ASSERT_EQ(Trace(Function("f"), "cse", {"--dir", "d/", "--html", "d/page.html"}).status, 0);
  EXPECT_THAT(FilesIn(Path("d")), ElementsAre("builtin_module_no-symbol-name/0_cse.mlir",
                                              "index.json", "input.mlir", "page.html"));
  EXPECT_FALSE(Exists(Path("d/builtin_module_no-symbol-name/func_func_old")));
}

TEST_F(FolderTest, AFolderWithOtherFilesIsLeftAlone) {
  ASSERT_EQ(Trace(Function("f"), "cse", {"--dir", "d"}).status, 0);
  server_.files().Write("d/builtin_module_no-symbol-name/notes.mlir", "mine");
  server_.files().Write("other/index.json", "[]");
  for (const std::string folder : {"d", "other", ".", "in.mlir"}) {
    const std::set<std::string> before = FilesIn(server_.files().path());
    const Finished finished = Trace(Function("f"), "canonicalize", {"--dir", folder});
    EXPECT_EQ(finished.status, 2);
    EXPECT_THAT(finished.error, HasSubstr("'" + folder + "'"));
    EXPECT_EQ(FilesIn(server_.files().path()), before);
  }
}

TEST_F(FolderTest, TheIndexNamesACrashAndItsInput) {
  ASSERT_EQ(
      Trace(Function("a") + Function("b"), "func.func(fault{kind=segv only=b})", {"--dir", "d"})
          .status,
      3);
  Json index = Index();
  EXPECT_EQ(index["outcome"], "OUTCOME_CRASHED");
  Json& step = index["steps"][index["failing_step"].get<int>()];
  EXPECT_EQ(step["state"], "STEP_STATE_RUNNING");
  EXPECT_THAT(Contents(Path("d/" + step["before_file"].get<std::string>())),
              HasSubstr("func.func @b"));
}

TEST_F(FolderTest, BeforeAndAfterDifferByNameAndAnIdlePipelineLeavesItsIndex) {
  ASSERT_EQ(Trace(Function("f"), "cse", {"--dir", "d", "--before", "--after"}).status, 0);
  EXPECT_THAT(FilesIn(Path("d/builtin_module_no-symbol-name")),
              ElementsAre("0_cse.before.mlir", "0_cse.mlir"));
  ASSERT_EQ(Trace(Function("f"), "symbol-dce", {"--dir", "d", "--changed"}).status, 0);
  EXPECT_THAT(FilesIn(Path("d")), ElementsAre("index.json", "input.mlir"));
}

// MLIRD_TEST_ALL=1 takes every case and every workload.
TEST_F(FolderTest, HasStocksFilesOnTheCorpus) {
  if (SharedFolder().empty()) GTEST_SKIP() << "MLIRD_SHARED is not set";
  const auto steers_the_printer = [](const std::string& word) {
    return absl::StrContains(word, "-print-ir") || absl::StrContains(word, "disable-threading") ||
           absl::StrContains(word, "reproducer") || word == "-o";
  };
  const size_t stride = GetEnvironment("MLIRD_TEST_ALL").empty() ? 6 : 1;
  std::vector<Json> cases = JsonLines(SharedFolder() + "/corpus/cases.jsonl");
  int with_files = 0;
  for (size_t i = 0; i < cases.size(); i += stride) {
    Json& entry = cases[i];
    const std::vector<std::string> arguments = entry["args"];
    if (entry["tool"] != "mlir-opt" || !entry["stdin"].is_null() ||
        std::ranges::any_of(arguments, steers_the_printer))
      continue;
    // Stock's own dump of this one differs from run to run.
    if (entry["id"] == "Dialect/ArmSME/tile-allocation-invalid.mlir#1") continue;
    SCOPED_TRACE(entry["id"].get<std::string>());
    if (ExpectStocksFiles(arguments, SharedFolder() + "/corpus/upstream") > 0) ++with_files;
  }
  RecordProperty("cases", with_files);
  EXPECT_GT(with_files, 200);
}

TEST_F(FolderTest, HasStocksFilesOnTheWorkloads) {
  if (SharedFolder().empty()) GTEST_SKIP() << "MLIRD_SHARED is not set";
  for (Json& work : JsonLines(SharedFolder() + "/corpus/workloads.jsonl")) {
    const std::vector<std::string> arguments = {
        work["file"], "--pass-pipeline=" + work["pipeline"].get<std::string>()};
    EXPECT_GT(ExpectStocksFiles(arguments, SharedFolder() + "/corpus"), 20);
    if (GetEnvironment("MLIRD_TEST_ALL").empty()) break;
  }
}

}  // namespace
}  // namespace mlird::testing
