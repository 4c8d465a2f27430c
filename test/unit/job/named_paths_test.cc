#include "lib/job/named_paths.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace mlird {
namespace {

using ::testing::ElementsAre;
using ::testing::IsSupersetOf;

std::vector<std::string> Paths(const std::vector<std::string>& arguments,
                               bool (NamedPath::*wanted)() const) {
  std::vector<std::string> paths;
  for (const NamedPath& named : FindNamedPaths(ParseCommandLine(arguments))) {
    if ((named.*wanted)()) paths.push_back(named.path);
  }
  return paths;
}

TEST(NamedPathsTest, PathsAreFoundInFlagsAndInPassOptions) {
  EXPECT_THAT(Paths({"in.mlir", "--irdl-file", "my d.irdl", "--x=paths=a,b other=c", "-p",
                     "builtin.module(x{paths={d,\"e f\"} one='g h' two={i j}})"},
                    &NamedPath::MayBeRead),
              IsSupersetOf({"in.mlir", "my d.irdl", "a", "b", "c", "d", "e f", "g h", "i j"}));
}

TEST(NamedPathsTest, StockOptionsOnlyReadOrOnlyWriteAndOthersMayDoBoth) {
  const std::vector<std::string> words = {
      "-o", "out", "--irdl-file", "d", "--remark-format=yaml", "-p", "a{toolkit=kit mine=any}"};
  EXPECT_THAT(Paths(words, &NamedPath::MayBeRead), ElementsAre("d", "yaml", "kit", "any"));
  EXPECT_THAT(Paths(words, &NamedPath::MayBeWritten),
              ElementsAre("out", "yaml", "any", "mlir-remarks.yaml"));
}

TEST(NamedPathsTest, APathIsSpelledOneWayAndKeepsItsStepsUp) {
  EXPECT_EQ(PathInJob("/w/", "./a//b/."), "/w/a/b");
  EXPECT_EQ(PathInJob("/w", "/link/../x"), "/link/../x");
  EXPECT_EQ(PathInJob("/", "."), "/");
  EXPECT_EQ(PathBelow("/a", "/a/b/c"), "b/c");
  EXPECT_EQ(PathBelow("/", "/a"), "a");
  EXPECT_EQ(PathBelow("/a/..", "/a/.."), "");
  EXPECT_EQ(PathBelow("/a", "/ab"), std::nullopt);
  EXPECT_EQ(PathBelow("/a", "/a/b/../c"), std::nullopt);
}

TEST(NamedPathsTest, AResponseFileIsSplitAsByAShell) {
  EXPECT_THAT(SplitResponseFile("a\r\n'b c' \"d'\"e f\\ g ''"),
              ElementsAre("a", "b c", "d'e", "f g", ""));
}

TEST(NamedPathsTest, StandardInputIsReadOnlyWithoutAFile) {
  const auto reads = [](const std::vector<std::string>& words) {
    return ReadsStandardInput(ParseCommandLine(words));
  };
  EXPECT_EQ(reads({"--cse", "-o", "out"}), true);
  EXPECT_EQ(reads({"-", "--pass-pipeline", "builtin.module(cse)"}), true);
  EXPECT_EQ(reads({"in.mlir", "--cse"}), false);
  EXPECT_EQ(reads({"--size", "8", "in.mlir"}), false);
  EXPECT_EQ(reads({"--cse", "--", "in.mlir"}), false);
  EXPECT_EQ(reads({"--help-hidden"}), false);
  EXPECT_EQ(reads({"--cse", "in.mlir"}), std::nullopt);
  EXPECT_EQ(reads({"--size", "8"}), std::nullopt);
}

}  // namespace
}  // namespace mlird
