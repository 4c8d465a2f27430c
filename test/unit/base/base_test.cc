#include <random>

#include "gtest/gtest.h"
#include "lib/base/flags.h"
#include "lib/base/network.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "test/support/programs.h"

namespace mlird::testing {
namespace {

TEST(FlagsTest, AValueInBracketsStaysAsItWasTyped) {
  const std::vector<std::string> values = {"[1, 2]", "[[11]]", "[[]]", "[]"};
  std::vector<std::string> inputs;
  std::vector<std::string> files;
  Flags flags("program", "", "");
  flags.List("--input", "VALUE", &inputs, "");
  flags.List("FILE", "", &files, "");
  std::vector<std::string> arguments;
  for (const std::string& value : values)
    arguments.insert(arguments.end(), {"--input", value, value});
  EXPECT_EQ(flags.Parse(arguments), std::nullopt);
  EXPECT_EQ(inputs, values);
  EXPECT_EQ(files, values);
}

TEST(UnitsTest, SizesAreReadAsPeopleWriteThem) {
  EXPECT_EQ(Must(ParseSize("512M")), 512 * kMiB);
  EXPECT_EQ(Must(ParseSize("1.5GiB")), 1536 * kMiB);
  EXPECT_EQ(Must(ParseSize(" 64 kb ")), 64 * kKiB);
  EXPECT_EQ(Must(ParseSize("1000B")), 1000);
  for (const char* bad : {"", "M", "512", "0M", "-1G", "nanG", "1e30T", "1,5G"}) {
    EXPECT_FALSE(ParseSize(bad).ok()) << bad;
  }
}

TEST(UnitsTest, TimesAreReadAsPeopleWriteThem) {
  EXPECT_EQ(Must(ParseDuration("1h30m")), absl::Minutes(90));
  EXPECT_EQ(Must(ParseDuration("2.5")), absl::Milliseconds(2500));
  for (const char* bad : {"", "0", "-1s", "inf", "soon"})
    EXPECT_FALSE(ParseDuration(bad).ok()) << bad;
}

TEST(UnitsTest, FiguresArePrintedBriefly) {
  EXPECT_EQ(FormatSize(1536 * kMiB), "1.5 GiB");
  EXPECT_EQ(FormatSizePast(1536 * kMiB, kGiB), "1.5 GiB");
  EXPECT_EQ(FormatSizePast(kGiB + 1, kGiB), "1 GiB and 1 byte");
  EXPECT_EQ(FormatElapsed(absl::Microseconds(4126)), "4.13ms");
  EXPECT_EQ(FormatElapsed(absl::Nanoseconds(42)), "42ns");
  EXPECT_EQ(FormatElapsed(absl::Seconds(123.4)), "2m3s");
}

TEST(TextTest, AShellReadsAnyQuotedWordBack) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<std::string> words = {"printf", "%s\\0"};
  std::string expected;
  for (int i = 0; i < 500; ++i) {
    std::string word(random() % 6, ' ');
    for (char& c : word) c = static_cast<char>(1 + random() % 255);
    words.push_back(word);
    expected += word + '\0';
  }
  EXPECT_EQ(RunProgram({.argv = {"sh", "-c", ShellJoin(words)}}).output, expected);
}

TEST(TextTest, ControlCharactersDoNotReachATerminal) {
  EXPECT_EQ(ForTerminal("a\x1B[2J\tb\r\nc\rd\xC2\x9B\xC3\xA9"), "a?[2J\tb\r\nc?d??\xC3\xA9");
  EXPECT_EQ(OneLine("a\nb\xC3\xA9z", 4), "a b...");
}

TEST(NetworkTest, OnlyLoopbackAddressesCountAsLoopback) {
  for (const char* address : {"localhost:1", "127.9.9.9:1", "[::1]:1"})
    EXPECT_TRUE(IsLoopback(address)) << address;
  for (const char* address : {"0.0.0.0:1", "[::]:1", "127.0.0.1.example:1", "localhost", ":1"}) {
    EXPECT_FALSE(IsLoopback(address)) << address;
  }
}

}  // namespace
}  // namespace mlird::testing
