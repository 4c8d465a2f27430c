// The parts of explaining that run no compiler: rules, guesses, proposals, edits and sentences.

#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/report/why_text.h"
#include "server/explain/lower/guide.h"
#include "server/explain/lower/proposals.h"
#include "server/explain/lower/removers.h"

namespace mlird::testing {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// Each op is "NAME" or "NAME:TYPE". All but those of the LLVM dialect are foreign.
Census CensusOf(const std::vector<std::string>& ops) {
  Census census;
  for (const std::string& op : ops) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(op, ':');
    Census::Kind& kind = *census.add_kinds();
    kind.set_name(parts.first);
    kind.set_count(1);
    kind.set_is_foreign(!op.starts_with("llvm."));
    kind.set_has_effects(parts.first.ends_with(".print"));
    if (!parts.second.empty()) kind.add_types(parts.second);
  }
  return census;
}

TEST(RulesTest, EveryRuleAndHarmIsOneWellFormedPass) {
  std::vector<TrialStep> steps(UpstreamRules().harms().begin(), UpstreamRules().harms().end());
  for (const Rule& rule : UpstreamRules().rules()) steps.push_back(rule.step());
  ASSERT_THAT(steps, Not(IsEmpty()));
  for (const TrialStep& step : steps) {
    const ParsedPipeline parsed = ParsePipeline(step.passes());
    EXPECT_THAT(parsed.problems, IsEmpty()) << step.passes();
    ASSERT_EQ(parsed.elements.size(), 1) << step.passes();
    EXPECT_EQ(PrintPipeline(parsed.elements), step.passes());
  }
}

TEST(RulesTest, TheyKnowNeitherTheExampleDialectNorFlangs) {
  const Census others = CensusOf({"calc.pow", "fir.load", "hlfir.declare"});
  for (const Census::Kind& kind : others.kinds()) EXPECT_FALSE(IsKnown(UpstreamRules(), kind));
  EXPECT_TRUE(IsKnown(UpstreamRules(), CensusOf({"scf.for"}).kinds(0)));
}

TEST(RulesTest, APatternAsksForANameAndAPartOfItsTypes) {
  TrialStep step;
  step.add_when("arith.*:*tensor");
  step.add_unless("scf.*:foreign");
  EXPECT_TRUE(Applies(step, CensusOf({"arith.addf:unranked_tensor"})));
  EXPECT_FALSE(Applies(step, CensusOf({"arith.addf:f32", "math.exp:tensor"})));
  EXPECT_FALSE(Applies(step, CensusOf({"arith.addf:tensor", "scf.if"})));
}

TEST(RulesTest, APassHarmsOnlyTheOpsThatItApproximates) {
  EXPECT_TRUE(IsHarmful(UpstreamRules(), "convert-to-llvm", CensusOf({"math.log1p"})));
  EXPECT_FALSE(IsHarmful(UpstreamRules(), "convert-to-llvm", CensusOf({"math.log"})));
}

std::vector<std::string> GuessesFor(const std::string& op, const std::vector<std::string>& names) {
  v1::ListPassesResponse passes;
  for (const std::string& name : names) passes.add_passes()->set_name(name);
  const Census census = CensusOf({op});
  std::vector<std::string> guessed;
  for (const Guess& guess : GuessPasses(passes, UpstreamRules(), {&census.kinds(0)}, {"llvm"})) {
    guessed.push_back(guess.name);
  }
  return guessed;
}

TEST(GuessesTest, APassThatLowersFromTheDialectComesFirstAndATestPassLast) {
  EXPECT_THAT(GuessesFor("calc.pow", {"test-lower-calc", "convert-arith-to-calc", "calc-fuse",
                                      "canonicalize", "convert-calc-to-arith", "test-other"}),
              ElementsAre("convert-calc-to-arith", "canonicalize", "calc-fuse",
                          "convert-arith-to-calc", "test-lower-calc"));
}

TEST(GuessesTest, PassesThatSoundHarmfulOrAreForAnotherTargetAreLeftOut) {
  EXPECT_THAT(GuessesFor("dsp.filter", {"convert-dsp-to-spirv", "dsp-approximate", "erase-dsp",
                                        "lower-dsp-filter"}),
              ElementsAre("lower-dsp-filter"));
}

TEST(GuessesTest, ToThrowAwayAnOpWithEffectsOrAPublicFunctionIsNoLowering) {
  Census before = CensusOf({"my.print", "my.add"});
  EXPECT_TRUE(DropsOps({}, before, CensusOf({"my.add"})));
  EXPECT_FALSE(DropsOps({}, before, CensusOf({"my.print"})));
  EXPECT_FALSE(DropsOps({}, before, CensusOf({"llvm.call", "my.add"})));
  const Census after = before;
  before.set_public_functions(1);
  EXPECT_TRUE(DropsOps({.says_it_lowers = true}, before, after));
}

TEST(GuessesTest, AnOpThatMovesFromTensorsToBuffersCountsAsRemoved) {
  const Census before = CensusOf({"linalg.matmul:tensor"});
  const Census after = CensusOf({"linalg.matmul:memref", "memref.alloc"});
  EXPECT_TRUE(Removes("linalg.matmul", before, after));
  EXPECT_FALSE(Removes("linalg.matmul", after, after));
  EXPECT_THAT(DescribeRemoval("a", before, after).made_dialects(), ElementsAre("memref"));
}

TEST(GuideTest, CastsAreInTheWayOnlyWhereNothingElseIs) {
  State state = {.census = CensusOf({kCastOp, "cf.br", "llvm.func"})};
  ASSERT_EQ(OpsInTheWay(state).size(), 1);
  EXPECT_EQ(OpsInTheWay(state)[0]->name(), "cf.br");
  state.census = CensusOf({kCastOp, "llvm.func"});
  EXPECT_EQ(OpsInTheWay(state)[0]->name(), kCastOp);
}

TEST(PlanTest, APipelinePrintsAsItWasAndAnInsertedPassSplitsItsNest) {
  const std::string pipeline = "builtin.module(a{x=1},func.func(b,c),any(d,e))";
  const Plan plan = UsersPasses(pipeline);
  EXPECT_EQ(PrintPlan(plan), pipeline);
  EXPECT_EQ(CountEdits(plan), 0);
  const Plan edited = Proposal{.inserted = "n", .place = 2}.ApplyTo(plan);
  EXPECT_EQ(PrintPlan(edited), "builtin.module(a{x=1},func.func(b),n,func.func(c),any(d,e))");
  EXPECT_EQ(CountEdits(edited), 1);
}

TEST(PlanTest, AMoveIsOneEditHoweverFarItGoesAndItIsOfThePassThatWasPickedUp) {
  const Plan plan = UsersPasses("builtin.module(a,b,c,d)");
  EXPECT_THAT(MovedPasses(Proposal{.index = 0, .place = 4}.ApplyTo(plan)),
              ElementsAre(false, false, false, true));
  EXPECT_THAT(MovedPasses(Proposal{.index = 0, .place = 2}.ApplyTo(plan)),
              ElementsAre(false, true, false, false));
  EXPECT_THAT(MovedPasses(Proposal{.index = 1, .place = 0}.ApplyTo(plan)),
              ElementsAre(true, false, false, false));
}

TEST(PlanTest, AnEditsReasonNamesTheOpsAndThePassThatMadeThem) {
  const Census loops = CensusOf({"scf.for"});
  const Census branches = CensusOf({"cf.br", "cf.cond_br"});
  const Census done = CensusOf({"llvm.br"});
  const Evidence evidence = {.censuses = {&loops, &branches, &done}};
  const auto only_edit = [&](const Proposal& proposal, const std::string& pipeline) {
    const auto edits =
        DescribeEdits(proposal.ApplyTo(UsersPasses(pipeline)), evidence, UpstreamRules());
    return edits.size() == 1 ? EditPhrase(edits[0]) + ": " + edits[0].reason() : "not one";
  };
  EXPECT_EQ(only_edit({.inserted = "cf", .place = 1}, "builtin.module(scf)"),
            "add cf after scf: it lowers 'cf.br' and 'cf.cond_br', which scf makes");
  EXPECT_EQ(only_edit({.index = 0, .place = 2}, "builtin.module(cf,scf)"),
            "move cf to after scf: it ran before scf had made 'cf.br' and 'cf.cond_br'");
}

std::vector<std::string> Proposed(const std::string& pipeline, const std::vector<Census>& censuses,
                                  bool may_move) {
  const Plan plan = UsersPasses(pipeline);
  Symptoms symptoms = {.blockers = {&censuses.back().kinds(0)}};
  for (const Census& census : censuses) symptoms.censuses.push_back(&census);
  std::vector<std::string> pipelines;
  for (const Proposal& proposal : Propose(plan, symptoms, UpstreamRules(), may_move)) {
    pipelines.push_back(PrintPlan(proposal.ApplyTo(plan)));
  }
  return pipelines;
}

TEST(ProposalsTest, APassThatRanTooEarlyIsMovedUnlessPassesMayOnlyBeAdded) {
  const std::string early = "builtin.module(convert-cf-to-llvm,convert-scf-to-cf)";
  const std::vector censuses = {CensusOf({"scf.for"}), CensusOf({"scf.for"}), CensusOf({"cf.br"})};
  EXPECT_EQ(Proposed(early, censuses, true).at(0),
            "builtin.module(convert-scf-to-cf,convert-cf-to-llvm)");
  const std::vector<std::string> added = Proposed(early, censuses, false);
  EXPECT_THAT(added,
              Contains("builtin.module(convert-cf-to-llvm,convert-scf-to-cf,convert-cf-to-llvm)"));
  EXPECT_THAT(added, Each(::testing::ContainsRegex("convert-cf-to-llvm.*convert-scf-to-cf")));
}

TEST(ProposalsTest, AMissingOptionIsTriedBeforeAnyPassIsAdded) {
  const Census tensors = CensusOf({"func.func:tensor"});
  EXPECT_EQ(Proposed("builtin.module(one-shot-bufferize)", {tensors, tensors}, true).at(0),
            "builtin.module(one-shot-bufferize{bufferize-function-boundaries})");
}

TEST(SentencesTest, OnlyAnEntryBlocksArgumentIsCalledTheFunctions) {
  v1::UnconvertedOp cast;
  cast.set_name(kCastOp);
  cast.set_cause(v1::UNCONVERTED_CAUSE_LEFTOVER_CAST);
  cast.add_cast_users()->set_op_name("cf.br");
  v1::CastNeighbor& source = *cast.add_cast_sources();
  source.set_op_name("llvm.func");
  source.set_block_argument(1);
  EXPECT_THAT(CauseSentence(cast), HasSubstr("between argument 1 of 'llvm.func' and 'cf.br'"));
  source.set_block(2);
  EXPECT_THAT(CauseSentence(cast), HasSubstr("argument 1 of block ^bb2 in 'llvm.func'"));
}

TEST(SentencesTest, EveryCauseHasASentenceOfItsOwnThatNamesTheOp) {
  std::set<std::string> sentences;
  v1::UnconvertedOp op;
  op.set_name("my.op");
  op.set_pass_name("my-pass");
  for (int cause = 1; cause <= v1::UnconvertedCause_MAX; ++cause) {
    op.set_cause(static_cast<v1::UnconvertedCause>(cause));
    EXPECT_THAT(CauseSentence(op), HasSubstr("'my.op'"));
    EXPECT_TRUE(sentences.insert(CauseSentence(op)).second) << CauseSentence(op);
  }
}

}  // namespace
}  // namespace mlird::testing
