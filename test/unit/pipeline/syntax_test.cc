#include "lib/pipeline/syntax.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace mlird {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string Tidied(const std::string& text) {
  const ParsedPipeline parsed = ParsePipeline(text);
  return parsed.ok() ? PrintPipeline(parsed.elements) : "refused";
}

std::string Repeat(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST(SyntaxTest, TheTreeHasNestsPassesAndOptionsWithTheirOffsets) {
  const std::string text = "builtin.module( func.func(cse), tile{sizes=1,2 fast} )";
  const ParsedPipeline parsed = ParsePipeline(text);
  ASSERT_TRUE(parsed.problems.empty());
  ASSERT_EQ(parsed.elements.size(), 1U);
  const std::vector<PipelineElement>& children = parsed.elements[0].children;
  ASSERT_EQ(children.size(), 2U);
  EXPECT_TRUE(children[0].is_nest);
  EXPECT_EQ(children[0].children.at(0).offset, text.find("cse"));
  EXPECT_FALSE(children[1].is_nest);
  ASSERT_EQ(children[1].options.size(), 2U);
  EXPECT_EQ(children[1].options[0].value, "1,2");
  EXPECT_EQ(children[1].options[0].value_offset, text.find("1,2"));
  EXPECT_EQ(children[1].options[1].offset, text.find("fast"));
  EXPECT_EQ(children[1].options[1].value, std::nullopt);
}

TEST(SyntaxTest, ValuesComeBackAsTheyWereWritten) {
  for (const std::string text :
       {"m()", "m(p{a=\"x # y\" b='1 2' c={d=1 e={f}} g= h=a//b})", "m(p{a=#x.y<1>})",
        "m(p{a=it's b=2})", "m(p{a=f(x,y),g(z)})", "m(p{a=caf\u00E9\u00A0x})"}) {
    EXPECT_TRUE(ParsePipeline(text).problems.empty()) << text;
    EXPECT_EQ(Tidied(text), text);
  }
}

TEST(SyntaxTest, LayoutIsDropped) {
  EXPECT_EQ(Tidied("\uFEFF# {it's\r\nm (a, \\\r\n b{ # (}\r\nx=1\r\ny=2,\r\n  3}, // c\r\n)\r\n"),
            "m(a,b{x=1 y=2,3})");
  EXPECT_EQ(Tidied("a\nb\n"), "a,b");
  EXPECT_EQ(Tidied("--pass-pipeline='m(a,\u00A0b{x = 1})'"), "m(a,b{x=1})");
  EXPECT_EQ(Tidied("--a -b=x=1,2 --c=\"x=1 y\""), "a,b{x=1,2},c{x=1 y}");
}

TEST(SyntaxTest, EveryErrorIsFoundAndTheTreeHoldsWhatWasMeant) {
  const std::string text = "m(a b,,c=x=1,f(d{y=2)";
  const ParsedPipeline parsed = ParsePipeline(text);
  std::string under_carets;
  for (const PipelineProblem& problem : parsed.problems) under_carets += text[problem.offset];
  EXPECT_EQ(under_carets, " ,={(");
  EXPECT_THAT(parsed.problems.back().message, HasSubstr("no ')' closes 'm('"));
  EXPECT_EQ(PrintPipeline(parsed.elements), "m(a,b,c{x=1},f(d{y=2}))");
}

TEST(SyntaxTest, NestingIsLimited) {
  EXPECT_TRUE(ParsePipeline(Repeat("m(", 256) + "a" + Repeat(")", 256)).ok());
  for (const std::string& text : {Repeat("m(", 257) + "a" + Repeat(")", 257), Repeat("m(", 500'000),
                                  "p{a=" + Repeat("[", 500'000) + "}"}) {
    const ParsedPipeline parsed = ParsePipeline(text);
    ASSERT_EQ(parsed.problems.size(), 1U);
    EXPECT_THAT(parsed.problems[0].message, HasSubstr("more than 256 deep"));
  }
}

TEST(SyntaxTest, TheNumberOfProblemsIsBounded) {
  for (const char* piece : {")", ",", "a ", "p{", "p{a = 1},", "-a ", "\\\n", "p='", "="}) {
    EXPECT_LE(ParsePipeline(Repeat(piece, 20'000)).problems.size(), 2 * kMaxPipelineProblems);
  }
}

TEST(SyntaxTest, ValuesAreUnquotedAndSplitAsAPassSeesThem) {
  EXPECT_EQ(UnquoteValue("\" a b \""), "a b");
  EXPECT_EQ(UnquoteValue("{a,{b}}"), "a,{b}");
  EXPECT_EQ(UnquoteValue("{a},{b}"), "{a},{b}");
  EXPECT_THAT(SplitValueAtCommas("f(a,b),'c,d',"), ElementsAre("f(a,b)", "'c,d'", ""));
}

}  // namespace
}  // namespace mlird
