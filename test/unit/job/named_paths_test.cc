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

TEST(NamedPathsTest, OnlyOutputsMayBeWritten) {
  EXPECT_THAT(
      Paths({"--run-reproducer", "in.mlir", "-o", "out", "--irdl-file=d",
             "--mlir-print-ir-tree-dir=tree", "--snapshot-op-locations=filename=snap tag=t"},
            &NamedPath::MayBeWritten),
      ElementsAre("out", "tree", "snap"));
}

TEST(NamedPathsTest, AResponseFileIsSplitAsByAShell) {
  EXPECT_THAT(SplitResponseFile("a\r\n'b c' \"d'\"e f\\ g ''"),
              ElementsAre("a", "b c", "d'e", "f g", ""));
}

TEST(NamedPathsTest, StandardInputIsReadOnlyWithoutAFile) {
  EXPECT_TRUE(ReadsStandardInput(ParseCommandLine({"--cse", "-o", "out"})));
  EXPECT_TRUE(
      ReadsStandardInput(ParseCommandLine({"-", "--pass-pipeline", "builtin.module(cse)"})));
  EXPECT_FALSE(ReadsStandardInput(ParseCommandLine({"--cse", "in.mlir"})));
  EXPECT_FALSE(ReadsStandardInput(ParseCommandLine({"--help-hidden"})));
}

}  // namespace
}  // namespace mlird
