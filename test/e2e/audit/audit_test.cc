#include "test/support/matchers.h"
#include "test/support/shared_lists.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class AuditTest : public ::testing::Test {
 protected:
  // Each as "KIND pass symbol".
  std::vector<std::string> Findings(std::vector<std::string> job) const {
    job.insert(job.begin(), {"mlird", "audit", "--json"});
    const Finished audit = server_.Command(job);
    const json answer = json::parse(audit.output);
    std::vector<std::string> findings;
    for (const json& finding : answer["findings"]) {
      findings.push_back(absl::StrCat(
          finding["kind"].get<std::string>().substr(strlen("FINDING_KIND_")), " ",
          finding["pass_name"].get<std::string>(), " ", finding["symbol"].get<std::string>()));
    }
    EXPECT_EQ(audit.status, findings.empty() ? 0 : 1) << audit;
    return findings;
  }

  std::vector<std::string> FindingsOf(const std::string& fault) const {
    return Findings(
        {input_, "-p", "cse,func.func(canonicalize,fault{only=g kind=" + fault + "}),symbol-dce"});
  }

  TestServer server_;
  const std::string input_ =
      server_.files().Write("in.mlir", "func.func @f() { return } func.func @g() { return }");
};

TEST_F(AuditTest, EachKindOfFaultIsNamedWithItsPassAndFunctionAndAsNothingElse) {
  EXPECT_THAT(FindingsOf("read-freed"), ElementsAre("FREED_MEMORY fault g"));
  EXPECT_THAT(FindingsOf("ignore-freed"), ElementsAre("FREED_MEMORY fault g"));
  EXPECT_THAT(FindingsOf("free-twice"), ElementsAre("FREED_MEMORY fault g"));
  EXPECT_THAT(FindingsOf("read-new"), ElementsAre("UNINITIALIZED_MEMORY fault g"));
  EXPECT_THAT(FindingsOf("addresses"), ElementsAre("NONDETERMINISM fault g"));
  EXPECT_THAT(FindingsOf("threads"), ElementsAre("NONDETERMINISM fault g"));
  EXPECT_THAT(FindingsOf("chance"), ElementsAre("NONDETERMINISM fault g"));
  EXPECT_THAT(FindingsOf("invalid"), ElementsAre("INVALID_IR fault g"));
}

TEST_F(AuditTest, InvalidIrIsFoundWithTheVerifierOffAndWhereALaterPassMendsIt) {
  EXPECT_THAT(Findings({"--", "mlir-opt", input_, "--verify-each=false", "--tamper=how=break",
                        "--tamper=how=mend"}),
              ElementsAre("INVALID_IR tamper "));
}

TEST_F(AuditTest, InvalidIrIsFoundBesideAnOpWhoseVerifierStartsAnother) {
  server_.files().Write("script.mlir", R"(func.func @f() { return }
      module attributes {transform.with_named_sequence} { transform.named_sequence @s() { transform.yield } })");
  const std::vector<std::string> job = {"script.mlir", "-p", "tamper{how=break}",
                                        "--mlir-disable-threading"};
  EXPECT_THAT(Findings(job), ElementsAre("INVALID_IR tamper "));
  EXPECT_THAT(server_.Command({"mlird", "compile", job[0], job[1], job[2], job[3]}),
              Complains(1, "is invalid after"));
}

TEST_F(AuditTest, APassThatGivesUpMayLeaveInvalidIr) {
  EXPECT_THAT(server_.Command({"mlird", "audit", input_, "--mlir-print-ir-after-failure", "-p",
                               "func.func(test-pass-create-invalid-ir{signal-pass-failure})"}),
              Prints(1, "Nothing was found"));
}

TEST_F(AuditTest, ASoundJobHasNoFindingEvenIfItPrintsTimesOrFails) {
  EXPECT_THAT(Findings({SourcePath("examples/sum.mlir"), "-p",
                        "@" + SourcePath("examples/lower.pipeline"), "--mlir-timing"}),
              IsEmpty());
  EXPECT_THAT(server_.Command({"mlird", "audit", input_, "-p", "fault{kind=error}"}),
              AllOf(Prints(1, "Nothing was found"), Complains(1, "failed on purpose")));
  EXPECT_THAT(server_.Command({"mlird", "audit", input_, "-p", "fault{kind=segv}"}),
              Complains(3, "the compiler died"));
}

TEST_F(AuditTest, TextThatLosesAnAttributeIsFoundButNotOneThatLeavesOutADefault) {
  const auto findings = [&](const std::string& ops) {
    return Findings({server_.files().Write(
        "ops.mlir", "func.func @f(%m: memref<f32>, %c: i1) {" + ops + " return }")});
  };
  EXPECT_THAT(findings("scf.if %c { scf.yield {lost} }"), ElementsAre("ROUND_TRIP  "));
  EXPECT_THAT(findings(R"(%i = arith.constant 0 : index  %n = memref.alloc() : memref<2x2xf32>
      %x = "affine.load"(%n, %i, %i) <{map = affine_map<(a, b) -> (a, b)>}> : (memref<2x2xf32>, index, index) -> f32)"),
              IsEmpty());
  EXPECT_THAT(findings("%x = memref.load %m[] {nontemporal = false} : memref<f32> linalg.add "
                       "ins(%m, %m : memref<f32>, memref<f32>) outs(%m : memref<f32>)"),
              IsEmpty());
}

TEST_F(AuditTest, TheNoteOnAParseErrorOfTheTranslatorReadsNoFreedMemory) {
  const Finished audit = server_.Command(
      {"mlird", "audit", "--", "mlir-translate", "--mlir-to-llvmir"}, "llvm.func @f(");
  EXPECT_THAT(audit, Prints(1, "Nothing was found"));
}

TEST_F(AuditTest, ABatchCountsAJobWithAFindingAsFailed) {
  const std::string manifest = R"({"command": ["mlir-opt", "in.mlir", "--cse"]}
                                  {"input": "in.mlir", "pipeline": "fault{kind=read-new}"})";
  EXPECT_THAT(server_.Command({"mlird", "batch", "-"}, manifest), Prints(0, "2 ok"));
  EXPECT_THAT(server_.Command({"mlird", "batch", "-", "--audit"}, manifest),
              AllOf(Prints(1, "1 ok, 1 failed"),
                    Complains(1, "pass 'fault': the result depends on heap memory")));
  const json report =
      json::parse(server_.Command({"mlird", "batch", "-", "--audit", "--json"}, manifest).output);
  EXPECT_EQ(report["jobs"][0]["findings"], json::array()) << report;
  EXPECT_EQ(report["jobs"][1]["findings"][0]["kind"], "FINDING_KIND_UNINITIALIZED_MEMORY");
}

TEST_F(AuditTest, EachLatentFaultOfMlirIsFound) {
  if (SharedFolder().empty()) GTEST_SKIP() << "MLIRD_SHARED is not set";
  for (const json& known : ReadList("failures/latent.jsonl")) {
    std::string kind = absl::AsciiStrToUpper(known["kind"].get<std::string>());
    std::ranges::replace(kind, '-', '_');
    EXPECT_THAT(Findings({SharedFolder() + "/failures/" + known["file"].get<std::string>(), "-p",
                          known["pipeline"]}),
                ElementsAre(HasSubstr(kind + " " + known["pass"].get<std::string>() + " ")));
  }
}

TEST_F(AuditTest, TwoPipelinesAreComparedOnOneToolchain) {
  const auto compare = [&](const std::string& first, const std::string& second) {
    return server_.Command(
        {"mlird", "compare", SourcePath("examples/sum.mlir"), "-p", first, "-p", second});
  };
  EXPECT_THAT(compare("cse", "cse,cse"), Prints(0, "pipeline 1 and pipeline 2 agree"));
  EXPECT_THAT(compare("cse,canonicalize", "cse,canonicalize{max-num-rewrites=0 max-iterations=1}"),
              AllOf(Prints(1, "+++ pipeline 2"), Prints(1, "they part at pass 2, canonicalize")));
}

}  // namespace
}  // namespace mlird::testing
