// The examples for Bazel, CMake and lit, each run by the real tool.

#include <filesystem>
#include <fstream>

#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "lib/base/process.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

class ExampleTest : public ::testing::Test {
 protected:
  // Copies the examples to `folder`, beside the files that they refer to.
  void CopyTo(const std::string& folder) {
    top_ = server_.files() / folder;
    fs::create_directories(top_);
    for (const std::string name : {"examples", "share"}) {
      fs::copy(SourcePath(name), top_ + "/" + name,
               fs::copy_options::recursive | fs::copy_options::skip_symlinks);
    }
  }

  Finished Run(const std::vector<std::string>& argv, const std::string& folder = "") {
    RunSpec spec = server_.Spec({"mlird"});
    spec.argv = argv;
    spec.folder = top_ + "/" + folder;
    spec.environment.push_back("PATH=" + BuiltProgram("") + ":" + GetEnvironment("PATH"));
    spec.environment.push_back("TMPDIR=" + server_.files().path());
    return RunProgram(spec);
  }

  void Edit(const std::string& name, const std::string& from, const std::string& to) {
    const std::string path = top_ + "/examples/" + name;
    const std::string text = Contents(path);
    ASSERT_THAT(text, HasSubstr(from));
    std::ofstream(path) << absl::StrReplaceAll(text, {{from, to}});
  }

  // How many jobs the server has been sent since the last call.
  uint64_t NewJobs() {
    uint64_t total = 0;
    const v1::GetStatusResponse status = Must(server_.client().GetStatus());
    for (const auto& [outcome, count] : status.finished_jobs()) total += count;
    return total - std::exchange(jobs_, total);
  }

  TestServer server_;
  std::string top_;
  uint64_t jobs_ = 0;
};

class CMakeTest : public ExampleTest, public ::testing::WithParamInterface<const char*> {
 protected:
  // The results that a build makes anew.
  std::string Build() {
    const Finished built = Run({"cmake", "--build", "b"});
    EXPECT_EQ(built.status, 0) << built;
    std::string made;
    for (const std::string name : {"sum.o", "unrolled/fill.mlir"}) {
      if (built.output.find("Compiling MLIR " + name) != std::string::npos) made += name + ";";
    }
    return made;
  }
};

TEST_P(CMakeTest, ItRebuildsExactlyWhatChanged) {
  CopyTo("é O'Brien R&D a=b");
  const Finished configured =
      Run({"cmake", "-S", "examples/cmake", "-B", "b", "-G", GetParam(),
           "-DCMAKE_C_COMPILER=" + StockProgram("clang"), "-Dmlird_DIR=" + BuiltProgram("..")});
  ASSERT_EQ(configured.status, 0) << configured;
  EXPECT_EQ(configured.error, "");

  EXPECT_EQ(Build(), "sum.o;unrolled/fill.mlir;");
  EXPECT_EQ(Run({top_ + "/b/sum"}).output, "285\n");
  EXPECT_EQ(Build(), "");

  Edit("cmake/unroll.mlir", "factor = 2", "factor = 8");
  EXPECT_EQ(Build(), "unrolled/fill.mlir;");
  EXPECT_THAT(Contents(top_ + "/b/unrolled/fill.mlir"), Not(HasSubstr("scf.for")));

  Edit("lower.pipeline", "cse,", "");
  EXPECT_EQ(Build(), "sum.o;");

  Edit("sum.mlir", "arith.muli", "arith.nonsense");
  EXPECT_NE(Run({"cmake", "--build", "b"}).status, 0);
  Edit("sum.mlir", "arith.nonsense", "arith.addi");
  EXPECT_EQ(Build(), "sum.o;");
  EXPECT_EQ(Run({top_ + "/b/sum"}).output, "90\n");
  EXPECT_EQ(Build(), "");
}

INSTANTIATE_TEST_SUITE_P(Generators, CMakeTest, ::testing::Values("Ninja", "Unix Makefiles"));

TEST_F(ExampleTest, ADependencyFileListsWhatAStockCommandWasSent) {
  const TempFolder& files = server_.files();
  files.Write("a $#.mlir", "module {}");
  files.Write("flags", "'a $#.mlir' --cse");
  const Finished finished = server_.Command(
      {"mlird", "compile", "--depfile", "d", "--", "mlir-opt", "@flags", "-o", "o"});
  ASSERT_EQ(finished.status, 0) << finished;
  const std::string input = files / "a\\ $$\\#.mlir";
  const std::string flags = files / "flags";
  EXPECT_EQ(Contents(files / "d"),
            "o: \\\n  " + input + " \\\n  " + flags + "\n" + input + ":\n" + flags + ":\n");
}

TEST_F(ExampleTest, OneLineSendsALitSuiteThroughTheDropIns) {
  CopyTo("top");
  std::vector<std::string> lit = {StockProgram("lit"), "-v", "examples/lit",
                                  "-Dllvm_bin=" + StockProgram(""),
                                  "-Dmlird_bin=" + BuiltProgram("")};
  const auto jobs_of_run = [&] {
    const Finished finished = Run(lit);
    EXPECT_THAT(finished.output, HasSubstr("Passed: 2 (100")) << finished;
    return NewJobs();
  };
  EXPECT_EQ(jobs_of_run(), 5);

  lit.emplace_back("-Dmlird=0");
  EXPECT_EQ(jobs_of_run(), 0);
  lit.pop_back();

  Edit("lit/lit.cfg.py", "lit_config.load_config", "id, ");
  EXPECT_EQ(jobs_of_run(), 0);
  lit[0] = top_ + "/share/lit/mlird-lit";
  EXPECT_EQ(jobs_of_run(), 5);
}

class BazelTest : public ExampleTest {
 protected:
  void SetUp() override {
    const std::string found = RunProgram({.argv = {"sh", "-c", "command -v bazel"}}).output;
    if (found.empty()) GTEST_SKIP() << "there is no bazel on the PATH";
    // conda-forge's `bazel` is a script that wants its environment activated, and the programs that
    // it unpacks do not find their libraries.
    const fs::path prefix = fs::path(found).parent_path().parent_path();
    bazel_ = {"bazel"};
    if (Exists(prefix / "bin/bazel-real")) {
      bazel_ = {"env", "JAVA_HOME=" + (prefix / "lib/jvm").string(), prefix / "bin/bazel-real"};
      libraries_ = prefix / "lib";
    }
    bazel_.insert(bazel_.end(), {"--output_user_root=" + server_.files() / "bazel", "--nohome_rc",
                                 "--max_idle_secs=60", "--host_jvm_args=-XX:TieredStopAtLevel=1"});
    CopyTo("top");
    // Bazel's own platform would have to be downloaded.
    server_.files().Write("top/examples/bazel/offline/BUILD", "platform(name = 'offline')");
  }

  void TearDown() override {
    if (!bazel_.empty()) Bazel({"shutdown"});
  }

  Finished Bazel(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), bazel_.begin(), bazel_.end());
    return Run(arguments, "examples/bazel");
  }

  Finished Build(const std::string& strategy) {
    return Bazel(
        {"build", "//:objects", "--noenable_bzlmod", "--experimental_repository_disable_download",
         "--host_platform=//offline", "--platforms=//offline", "--worker_verbose",
         "--action_env=LD_LIBRARY_PATH=" + libraries_, "--strategy=MlirdCompile=" + strategy});
  }

  std::vector<std::string> bazel_;
  std::string libraries_;
};

TEST_F(BazelTest, TheRuleBuildsThroughASandboxedMultiplexWorkerAndWithoutOne) {
  const std::string results = top_ + "/examples/bazel/bazel-bin/";
  server_.files().Write("top/examples/bazel/kernels/café.mlir", "module {}");
  Edit("bazel/BUILD.bazel", R"x("builtin.module(canonicalize,cse)")x",
       R"x("cse, # A comment ends with its line: é\ncanonicalize")x");
  const Finished first = Build("worker");
  ASSERT_EQ(first.status, 0) << first;
  EXPECT_THAT(first.error, HasSubstr(" sandboxed MlirdCompile multiplex-worker"));
  EXPECT_THAT(first.error, HasSubstr(" 6 worker"));
  EXPECT_THAT(Contents(results + "simplified/kernels/answer.mlir"), HasSubstr("constant 42"));
  EXPECT_THAT(Contents(results + "objects/simplified/kernels/twice.o"), HasSubstr("\177ELF"));

  Edit("bazel/kernels/answer.mlir", "arith.muli", "arith.nonsense");
  EXPECT_THAT(Build("worker").error, HasSubstr("kernels/answer.mlir:4:14: error:"));

  Edit("bazel/kernels/answer.mlir", "arith.nonsense", "arith.addi");
  EXPECT_THAT(Build("sandboxed").error, ::testing::ContainsRegex(" 2 [a-z]+-sandbox"));
  EXPECT_THAT(Contents(results + "simplified/kernels/answer.mlir"), HasSubstr("constant 13"));
}

}  // namespace
}  // namespace mlird::testing
