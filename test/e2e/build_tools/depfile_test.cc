// --depfile, read by the real Make and Ninja, in folders with awkward names.

#include <filesystem>

#include "gmock/gmock.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

namespace fs = std::filesystem;

class DepfileTest : public ::testing::TestWithParam<const char*> {
 protected:
  // Builds in `folder`, and checks that `source`, which only the dependency file names, is
  // followed.
  void ExpectFollows(const std::string& folder, const std::string& source,
                     const std::string& make_target) {
    const std::string command = R"("$$MLIRD" compile "$$SOURCE" --depfile out.d -o )";
    files_.Write(folder + "/Makefile", "OUT = $(subst ;,\\;," + make_target +
                                           ")\n$(OUT):\n\t@echo COMPILING; " + command +
                                           "\"$@\"\n-include out.d\n");
    files_.Write(folder + "/build.ninja",
                 "rule r\n  command = " + command +
                     "out\n  description = COMPILING\n  depfile = out.d\nbuild out: r\n");
    RunSpec spec = server_.Spec({"mlird"});
    spec.environment.insert(spec.environment.end(), {"MLIRD=" + spec.argv[0], "SOURCE=" + source});
    spec.argv = {GetParam()};
    spec.folder = files_ / folder;
    const auto compiles = [&] {
      const Finished built = RunProgram(spec);
      EXPECT_EQ(built.status, 0) << source << built;
      return built.output.find("COMPILING") != std::string::npos;
    };
    EXPECT_TRUE(compiles()) << source;
    EXPECT_FALSE(compiles()) << source;
    fs::last_write_time(source,
                        fs::last_write_time(spec.folder + "/out") + std::chrono::seconds(1));
    EXPECT_TRUE(compiles()) << source;
    fs::last_write_time(source,
                        fs::last_write_time(spec.folder + "/out") - std::chrono::seconds(9));
  }

  TestServer server_{{.test_worker = false}};
  const TempFolder& files_ = server_.files();
};

TEST_P(DepfileTest, AChangeIsSeenOnceWhateverTheCheckoutIsCalled) {
  int outside = 0;
  for (const std::string name : {"a=b", "a;b", "R&D", "O'Brien", "a b#c$d", "x(1)", "[*?]", "100%",
                                 "a\\b|\"<c>\"^`", "tab\there", "c:d"}) {
    const std::string source = files_.Write(name + "/in.mlir", "module {}");
    ExpectFollows(name + "/build", source, "out");
    ExpectFollows("outside" + std::to_string(++outside), source, "out");
  }
  for (const std::string name : {"a=b", "a;b", "R&D", "O'Brien"}) {
    ExpectFollows(name + "/absolute", files_ / (name + "/in.mlir"), "$(CURDIR)/out");
  }
}

TEST_P(DepfileTest, AFileBehindALinkAndDotsIsTheOneThatIsFollowed) {
  files_.Write("far/deep/file", "");
  files_.Write("far/in.mlir", "module {}");
  fs::create_directory_symlink("far/deep", files_ / "link");
  ExpectFollows("build", files_ / "link/../in.mlir", "out");
}

INSTANTIATE_TEST_SUITE_P(Tools, DepfileTest, ::testing::Values("make", "ninja"));

}  // namespace
}  // namespace mlird::testing
