// Commands as a library: in this process, each with a folder and streams of its own.

#include "client/flags/command.h"
#include "gmock/gmock.h"
#include "mlird/compare.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;

class CommandsTest : public ::testing::Test {
 protected:
  Finished Run(const std::vector<std::string>& arguments, const std::string& text = "") {
    const Descriptor input = Must(CreateMemoryFile(text));
    const Descriptor output = Must(CreateMemoryFile());
    const Descriptor error = Must(CreateMemoryFile());
    const int status =
        RunCommandLine(arguments, {.client = server_.client(),
                                   .console = {input.get(), output.get(), error.get()},
                                   .folder = files_.path()});
    return {.status = status,
            .output = Must(ReadFromStart(output.get())),
            .error = Must(ReadFromStart(error.get()))};
  }

  TestServer server_{{.test_worker = false}};
  const TempFolder& files_ = server_.files();
};

TEST_F(CommandsTest, ACommandUsesTheStreamsThatItIsGiven) {
  EXPECT_THAT(Run({"compile", "-"}, "module @a {}").output, HasSubstr("@a"));
  EXPECT_THAT(Run({"compile", "--", "mlir-opt"}, "wrong").error, HasSubstr("<stdin>:1:1"));
  EXPECT_THAT(Run({"why", "--help"}).output, HasSubstr("--max-ops"));
  EXPECT_THAT(Run({"why", "--wrong"}).error, HasSubstr("--wrong"));
}

TEST_F(CommandsTest, ACommandReadsAndWritesInTheFolderThatItIsGiven) {
  files_.Write("in/a.mlir", "module @a {}");
  files_.Write("passes", "cse");
  EXPECT_EQ(Run({"compile", "in/a.mlir", "-p", "@passes", "-o", "1", "--depfile", "d"}).status, 0);
  EXPECT_EQ(Run({"compile", "--", "mlir-opt", "in/a.mlir", "-o", "2"}).status, 0);
  EXPECT_EQ(Run({"trace", "in/a.mlir", "-p", "cse", "-o", "3", "--dir", "tree"}).status, 0);
  for (const char* name : {"1", "2", "3"}) EXPECT_THAT(Contents(files_ / name), HasSubstr("@a"));
  EXPECT_THAT(Contents(files_ / "d"), HasSubstr(files_ / "passes"));
  EXPECT_TRUE(Exists(files_ / "tree"));
}

TEST_F(CommandsTest, TheLibraryComparesToolchains) {
  const v1::Job job = PipelineJob("cse", "module {}");
  EXPECT_TRUE(Must(CompareToolchains(server_.client(), job, "default", "default")).agree());
  EXPECT_TRUE(absl::IsNotFound(CompareToolchains(server_.client(), job, "default", "x").status()));
}

}  // namespace
}  // namespace mlird::testing
