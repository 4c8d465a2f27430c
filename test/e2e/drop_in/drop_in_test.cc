// Each test is a shell script that runs with the stock tools, and then with links of their names to
// the drop-ins, in a folder of its own. All that it prints has to be equal.

#include <filesystem>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/process.h"
#include "test/support/system.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;

enum class Transport { kLocal, kRemote };

class DropInTest : public ::testing::TestWithParam<Transport> {
 protected:
  DropInTest() {
    std::filesystem::create_symlink(BuiltProgram("mlird-opt"), links_ / "mlir-opt");
    std::filesystem::create_symlink(BuiltProgram("mlird-translate"), links_ / "mlir-translate");
  }

  Finished RunScript(const std::string& script, const std::string& tools) {
    const TempFolder folder;
    folder.Write("sum.mlir", Contents(SourcePath("examples/sum.mlir")));
    folder.Write("bad.mlir", "module {}\n// -----\noops\n// -----\nmodule @last {}\n");
    const bool is_local = GetParam() == Transport::kLocal;
    return RunProgram({.argv = {"bash", "-c", script},
                       .folder = folder.path(),
                       .environment = {"PATH=" + tools + ":" + GetEnvironment("PATH"), "TERM=xterm",
                                       "MLIRD_SERVER=" + (is_local ? server_.address()
                                                                   : server_.tcp_address())}});
  }

  // `sign` shows that the script did what it is meant to.
  void ExpectAsStock(const std::string& script, const std::string& sign) {
    const Finished stock = RunScript(script, StockProgram(""));
    EXPECT_THAT(stock.output + stock.error, HasSubstr(sign));
    EXPECT_EQ(RunScript(script, links_.path()), stock);
  }

  TestServer server_{{.flags = {"--jobs", "1"}, .test_worker = false, .tcp = "127.0.0.1:0"}};
  TempFolder links_;
};

TEST_P(DropInTest, HelpVersionAndBadFlagsAreTheStockOnes) {
  // Where the passes stand among the flags depends on the order of a hash table.
  ExpectAsStock(
      "mlir-opt --help | sort; mlir-translate --help; mlir-opt --version; mlir-opt --show-dialects",
      "--canonicalize");
  ExpectAsStock(
      "mlir-opt --cze sum.mlir; echo $?; mlir-translate sum.mlir; echo $?; mlir-opt absent.mlir",
      "Did you mean '--cse'");
}

TEST_P(DropInTest, OutputAndErrorsKeepTheirOrder) {
  ExpectAsStock("mlir-opt bad.mlir --split-input-file 2>&1 | cat", "'oops' is unknown");
}

TEST_P(DropInTest, StandardInputIsReadOnlyWhereTheStockToolReadsIt) {
  ExpectAsStock(
      R"(for arguments in sum.mlir absent.mlir --version --bad-flag '' - /dev/stdin '-o -'; do
                     echo 'module @piped {}' | { mlir-opt $arguments; printf "left: "; cat; }
                   done)",
      "left: module @piped");
}

TEST_P(DropInTest, APipeOfDropInsWorksOnAOneJobServer) {
  // Far more than a pipe holds, so that each has to wait for the next.
  ExpectAsStock(R"(seq 20000 | sed 's/.*/func.func @f&() { return }/' | mlir-opt --cse |
                     mlir-opt --convert-to-llvm | mlir-translate --mlir-to-llvmir | tail -n 9
                   mlir-opt <(mlir-opt sum.mlir --cse) --canonicalize)",
                "@f20000");
}

TEST_P(DropInTest, FilesAreWrittenAndRemovedAsByTheStockTool) {
  ExpectAsStock(R"(umask 027
                   mlir-opt sum.mlir --cse -o 'out file.mlir' --mlir-print-ir-after-all --mlir-print-ir-tree-dir=tree
                   mlir-opt bad.mlir -o failed.mlir
                   mlir-opt sum.mlir --snapshot-op-locations=filename=snapshot.mlir --mlir-print-debuginfo
                   find . -type f -printf '%m %s %p\n' | sort)",
                "0_cse.mlir");
}

TEST_P(DropInTest, EveryStockFlagThatWritesAFileWritesIt) {
  ExpectAsStock(R"(mlir-opt sum.mlir --cse --profile-actions-to profile.json -o /dev/null
                   mlir-opt sum.mlir --test-remark --remark-format=yaml --remarks-filter='.*' -o a
                   mlir-opt sum.mlir --test-remark --remark-format=bitstream -o b
                   mlir-opt sum.mlir --test-remark --remark-format=yaml --remarks-output-file c -o d
                   mlir-opt sum.mlir --cse --log-actions-to log --mlir-generate-reproducer e -o f
                   mlir-opt sum.mlir -o nowhere/out; echo status $?
                   find . -type f -size +0 | sort; cat mlir-remarks.yaml)",
                "./profile.json");
}

TEST_P(DropInTest, AnOldOutputGoesJustWhereTheStockToolRemovesIt) {
  if (!HasTestPasses()) GTEST_SKIP() << "this MLIR has no test passes";
  ExpectAsStock(R"(for name in failed crashed unread bad-flag; do echo old >$name; done
                   mlir-opt bad.mlir -o failed
                   { mlir-opt sum.mlir --test-pass-crash -o crashed; } 2>/dev/null
                   mlir-opt absent.mlir -o unread
                   mlir-opt sum.mlir --cze -o bad-flag
                   grep -r old . | sort; ls)",
                "./bad-flag:old\n./unread:old\n");
}

TEST_P(DropInTest, ResponseFilesAreExpanded) {
  ExpectAsStock(
      R"(cp sum.mlir 'a b.mlir'; echo '--cse @inner' >outer; echo '"a b.mlir" -o out' >inner
                   mlir-opt @outer && cat out)",
      "@sum_of_squares");
}

TEST_P(DropInTest, AByteOrderMarkIsAnErrorAsInTheStockTool) {
  ExpectAsStock(R"(printf '\xEF\xBB\xBFmodule {}' | mlir-opt)", "unexpected character");
}

TEST_P(DropInTest, ATerminalGetsTheStockColours) {
  ExpectAsStock("script -qec 'mlir-opt bad.mlir --split-input-file' /dev/null", "\x1B[");
}

TEST_P(DropInTest, ACrashEndsItByTheSameSignal) {
  if (!HasTestPasses()) GTEST_SKIP() << "this MLIR has no test passes";
  ExpectAsStock("{ mlir-opt sum.mlir --test-pass-crash -o out; } 2>/dev/null; echo status $?; ls",
                "status 134");
}

TEST_P(DropInTest, AReaderThatLeavesGivesTheStockStatus) {
  ExpectAsStock(R"(seq 20000 | sed 's/.*/func.func @f&() { return }/' >many.mlir
                   mlir-opt many.mlir | head -n 1; echo status ${PIPESTATUS[0]})",
                "status 141");
}

TEST_P(DropInTest, OutputThatCannotBeWrittenIsAFailure) {
  ExpectAsStock("mlir-opt sum.mlir >/dev/full 2>/dev/null; echo status $?", "status 1");
}

INSTANTIATE_TEST_SUITE_P(, DropInTest, ::testing::Values(Transport::kLocal, Transport::kRemote),
                         [](const auto& info) {
                           return info.param == Transport::kLocal ? "Local" : "Remote";
                         });

TEST(OpenJobTest, ItGetsItsCallersStackLimit) {
  const TestServer server;
  server.files().Write("deep.mlir", "module attributes {test.a = " + std::string(2000, '[') +
                                        std::string(2000, ']') + "} {}");
  const auto status_with_stack = [&](const std::string& kibibytes) {
    RunSpec spec = server.Spec({"mlird-opt"});
    spec.argv = {"bash", "-c", "ulimit -s " + kibibytes + "; exec \"$0\" deep.mlir", spec.argv[0]};
    return RunProgram(spec).status;
  };
  EXPECT_EQ(status_with_stack("8192"), 0);
  EXPECT_EQ(status_with_stack("256"), -SIGSEGV);
}

}  // namespace
}  // namespace mlird::testing
