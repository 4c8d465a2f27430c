#include "lib/job/command_line.h"

#include <map>

#include "gmock/gmock.h"

namespace mlird {
namespace {

using ::testing::ElementsAre;

CommandLine Parse(const std::vector<std::string>& words,
                  const std::map<std::string, std::string>& files) {
  return ParseCommandLine(words, [&](const std::string& name) {
    return files.contains(name) ? std::optional(files.at(name)) : std::nullopt;
  });
}

TEST(CommandLineTest, AFlagTakesTheNextWordWhereTheToolchainSaysSo) {
  const CommandLine line = ParseCommandLine(
      {"--size", "8", "-cse", "in", "-o", "--out", "--size=9", "--", "-dashed"}, nullptr,
      [](absl::string_view name, const std::string&) { return name == "size"; });
  EXPECT_THAT(line.flags, ElementsAre("--size=8", "-cse", "-o=--out", "--size=9"));
  EXPECT_THAT(line.positionals, ElementsAre("in", "-dashed"));
  EXPECT_EQ(line.Value("size"), "9");
  EXPECT_FALSE(line.Has("out"));
}

TEST(CommandLineTest, ABooleanFlagCanBeTurnedOff) {
  const CommandLine line = ParseCommandLine({"-a", "--b=true", "--c=FALSE", "-d", "-d=0"});
  EXPECT_TRUE(line.IsOn("a") && line.IsOn("b"));
  EXPECT_FALSE(line.IsOn("c") || line.IsOn("d") || line.IsOn("e"));
}

TEST(CommandLineTest, ResponseFilesAreReadInPlaceInAnyEncoding) {
  const std::string utf16("\xFF\xFE\xE9\x00 \x00\x3D\xD8\x00\xDE", 10);
  const CommandLine line =
      Parse({"@outer", "out", "@wide"},
            {{"outer", "\xEF\xBB\xBF--a @inner -o"}, {"inner", "--b\r\n"}, {"wide", utf16}});
  EXPECT_THAT(line.flags, ElementsAre("--a", "--b", "-o=out"));
  EXPECT_THAT(line.positionals, ElementsAre("é", "😀"));
  EXPECT_TRUE(line.is_whole);
}

TEST(CommandLineTest, ResponseFilesThatNameEachOtherOrAreMissingEnd) {
  EXPECT_THAT(Parse({"@a"}, {{"a", "-a @b"}, {"b", "-b @a"}}).flags, ElementsAre("-a", "-b"));
  EXPECT_FALSE(Parse({"@gone"}, {}).is_whole);
  const auto endless = [](const std::string& name) { return "@x" + name + " @y" + name; };
  EXPECT_FALSE(ParseCommandLine({"@a"}, endless).is_whole);
}

}  // namespace
}  // namespace mlird
