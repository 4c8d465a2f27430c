// What each release stored, in the shared folder's released/, still opens whole.

#include <filesystem>

#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/text.h"
#include "nlohmann/json.hpp"
#include "test/support/programs.h"

namespace mlird::testing {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using ::testing::HasSubstr;

std::vector<std::string> Releases() {
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(SharedFolder() + "/released", error)) {
    if (entry.is_directory()) names.push_back(entry.path().filename());
  }
  return names.empty() ? std::vector<std::string>{"none"} : names;
}

class ReleasedTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (SharedFolder().empty()) GTEST_SKIP() << "there is no shared folder";
    const fs::path release = fs::path(SharedFolder()) / "released" / GetParam();
    for (const auto& entry : fs::recursive_directory_iterator(release)) {
      if (!entry.is_regular_file()) continue;
      home_.Write(entry.path().lexically_relative(release), Contents(entry.path()));
    }
  }
  ~ReleasedTest() override { Mlird({"stop"}); }

  Finished Mlird(std::vector<std::string> argv) const {
    argv.insert(argv.begin(), BuiltProgram("mlird"));
    return RunProgram({.argv = argv, .environment = {"MLIRD_HOME=" + home_.path()}});
  }

  TempFolder home_;
};

TEST_P(ReleasedTest, ItsCrashesAreListedAsTheyWereAndStillFail) {
  const json listed = json::parse(Contents(home_ / "crashes.json"));
  const json now = json::parse(Mlird({"crashes", "--json"}).output);
  ASSERT_FALSE(listed["crashes"].empty());
  for (const json& change : json::diff(listed, now)) EXPECT_EQ(change["op"], "add") << change;

  const json replays = json::parse(Mlird({"crashes", "replay", "--json"}).output)["replays"];
  EXPECT_EQ(replays.size(), listed["crashes"].size());
  for (const json& replay : replays) {
    EXPECT_EQ(replay["verdict"], "REPLAY_VERDICT_STILL_FAILS") << replay["detail"];
  }
}

TEST_P(ReleasedTest, ItsToolchainsAreOffered) {
  const json kept = json::parse(Contents(home_ / "toolchains.json"))["toolchains"];
  ASSERT_FALSE(kept.empty());
  for (const json& toolchain : kept) {
    const Finished compiled = Mlird({"compile", SourcePath("examples/sum.mlir"), "-p", "cse",
                                     "--toolchain", toolchain["name"]});
    EXPECT_EQ(compiled.status, 0) << compiled;
    EXPECT_THAT(compiled.output, HasSubstr("func.func @sum"));
  }
}

TEST_P(ReleasedTest, ItsReproducersRunLineGivesTheCrash) {
  const std::string text = Contents(home_ / "reproducer.mlir");
  const std::string command =
      absl::StrReplaceAll(text.substr(0, text.find('\n')),
                          {{"// RUN:", ShellQuote(BuiltProgram("mlird")) + " compile --"},
                           {"%s", ShellQuote(home_ / "reproducer.mlir")}});
  const Finished crashed =
      RunProgram({.argv = {"sh", "-c", command}, .environment = {"MLIRD_HOME=" + home_.path()}});
  EXPECT_EQ(crashed.status, 3) << crashed;
}

TEST_P(ReleasedTest, ItsTraceFolderIsTakenForOneAndReplaced) {
  const Finished traced = Mlird(
      {"trace", SourcePath("examples/sum.mlir"), "-p", "symbol-dce", "--dir", home_ / "trace"});
  EXPECT_EQ(traced.status, 0) << traced;
  EXPECT_THAT(Contents(home_ / "trace/index.json"), HasSubstr("symbol-dce"));
  for (const auto& entry : fs::recursive_directory_iterator(home_ / "trace")) {
    EXPECT_THAT(entry.path().string(), ::testing::Not(HasSubstr("canonicalize")));
  }
}

INSTANTIATE_TEST_SUITE_P(Each, ReleasedTest, ::testing::ValuesIn(Releases()));

}  // namespace
}  // namespace mlird::testing
