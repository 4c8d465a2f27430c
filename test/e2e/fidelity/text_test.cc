// What mlird prints for use with the stock tool works there.

#include <nlohmann/json.hpp>

#include "test/e2e/fidelity/fixture.h"
#include "test/support/system.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using TextTest = ServerTest;

constexpr char kConstantIf[] = R"(func.func @f(%x: i32) -> i32 {
  %true = arith.constant true
  %r = scf.if %true -> i32 {
    %y = arith.muli %x, %x : i32
    scf.yield %y : i32
  } else {
    scf.yield %x : i32
  }
  return %r : i32
})";

TEST_F(TextTest, AnExportIsGenericWhereTheCustomFormDoesNotParse) {
  if (MlirVersion() != 22) GTEST_SKIP() << "it takes a bug of MLIR 22";
  // After inlining, the expression has one operand twice, and prints two arguments of one name.
  const std::string input = R"(func.func @f(%x: i32, %y: i32) -> i32 {
    %a = func.call @same(%x) : (i32) -> i32
    %s = emitc.mul %x, %a : (i32, i32) -> i32
    %t = emitc.add %s, %y : (i32, i32) -> i32
    return %t : i32
  }
  func.func private @same(%v: i32) -> i32 { return %v : i32 })";
  const std::string pipeline = "form-expressions,inline,symbol-dce";
  const auto steps =
      nlohmann::json::parse(Mlird({"trace", "-", "-p", pipeline, "--json"}, input).output)["steps"];
  const Finished first = Mlird({"trace", "-", "-p", pipeline, "--export", "0"}, input);
  EXPECT_THAT(first.output, HasSubstr("func.func @f"));
  const Finished last =
      Mlird({"trace", "-", "-p", pipeline, "--export", std::to_string(steps.size() - 1)}, input);
  EXPECT_THAT(last.output, HasSubstr("\"emitc.expression\""));
  EXPECT_EQ(Shell("mlir-opt", last.output).status, 0);
}

TEST_F(TextTest, TheStockToolTakesTheNameThatBlameGives) {
  const std::string blame =
      Mlird({"blame", "-", "-p", "canonicalize", "--op", "scf.if"}, kConstantIf).output;
  const size_t start = blame.find(" by ") + 4;
  const std::string name = blame.substr(start, blame.find('\n', start) - start);
  const std::string pipeline = "builtin.module(canonicalize{enable-patterns=" + name + "})";
  EXPECT_THAT(Shell("mlir-opt --pass-pipeline='" + pipeline + "'", kConstantIf).output,
              AllOf(HasSubstr("arith.muli"), Not(HasSubstr("scf.if"))));
  EXPECT_EQ(Mlird({"check", "-p", pipeline}).error, "");
}

TEST_F(TextTest, TheCheckKnowsThePatternsNames) {
  const Finished shortened =
      Mlird({"check", "-p", "canonicalize{disable-patterns=RemoveStaticCondition}"});
  EXPECT_EQ(shortened.status, 1);
  EXPECT_THAT(shortened.error, HasSubstr(UnnamedNamespace() + "RemoveStaticCondition"));
  EXPECT_THAT(Mlird({"compile", "-", "-p", "canonicalize{disable-patterns=RemoveStaticConditon}"},
                    kConstantIf)
                  .error,
              HasSubstr("did you mean 'RemoveStaticCondition'"));
}

}  // namespace
}  // namespace mlird::testing
