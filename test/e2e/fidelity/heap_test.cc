// A pass that misuses memory fares as it does under the stock tool.

#include <csignal>

#include "test/e2e/fidelity/fixture.h"
#include "test/support/system.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;

// The C library writes over the start of a freed block, and jemalloc does not.
constexpr char kOverwritten[] = "fault.seen = 0";
constexpr char kKept[] = "fault.seen = 1";

std::string Large(const std::string& start = "") {
  return start + "module {}\n// " + std::string(300 << 10, 'x') + "\n";
}

class HeapTest : public ServerTest {
 protected:
  static std::string ReadFreed(const std::string& input) {
    return Mlird({"compile", "-", "-p", "fault{kind=read-freed}"}, input).output;
  }
};

TEST_F(HeapTest, ASmallJobHasTheCLibrarysHeap) {
  EXPECT_THAT(ReadFreed("module {}"), HasSubstr(kOverwritten));
  EXPECT_THAT(Server().Command({"mlird-opt", "--fault=kind=read-freed"}, "module {}").output,
              HasSubstr(kOverwritten));
  EXPECT_EQ(Server().Command({"mlird-opt", "--fault=kind=free-twice"}, "module {}").status,
            -SIGABRT);
}

TEST_F(HeapTest, ALargeJobHasTheFastOneUnlessItIsATest) {
  if (!HasFastHeap()) GTEST_SKIP() << "this build has no jemalloc";
  EXPECT_THAT(ReadFreed(Large()), HasSubstr(kKept));
  EXPECT_THAT(ReadFreed(Large("// RUN: mlir-opt %s\n")), HasSubstr(kOverwritten));
}

TEST_F(HeapTest, AReadOfFreedMemoryThatKillsTheStockToolKillsTheJob) {
  if (SharedFolder().empty()) GTEST_SKIP() << "MLIRD_SHARED is not set";
  const std::string file = SharedFolder() + "/failures/latent/out-params-twice.mlir";
  const std::string pipeline =
      "--pass-pipeline=builtin.module(one-shot-bufferize{bufferize-function-boundaries "
      "function-boundary-type-conversion=identity-layout-map},canonicalize,"
      "buffer-results-to-out-params{modify-public-functions hoist-static-allocs})";
  ASSERT_EQ(RunProgram({.argv = {StockProgram("mlir-opt"), file, pipeline}}).status, -SIGSEGV);
  EXPECT_EQ(Server().Command({"mlird-opt", file, pipeline}).status, -SIGSEGV);
  EXPECT_EQ(Mlird({"compile", file, pipeline}).status, 3);
}

TEST_F(HeapTest, ASealedJobSortsTiesAsAnOpenOneDoes) {
  EXPECT_THAT(Mlird({"compile", "-", "-p", "fault{kind=ties}"}, "module {}").output,
              HasSubstr("fault.seen = 1"));
}

}  // namespace
}  // namespace mlird::testing
