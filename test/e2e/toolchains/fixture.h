#ifndef MLIRD_TEST_E2E_TOOLCHAINS_FIXTURE_H_
#define MLIRD_TEST_E2E_TOOLCHAINS_FIXTURE_H_

#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "test/support/matchers.h"
#include "test/support/programs.h"

namespace mlird::testing {

inline constexpr char kMlir19[] = "/usr/lib/llvm-19/bin/mlir-opt";
inline constexpr char kLowerCalc[] = "builtin.module(convert-calc-to-arith)";
// Unrolling it whole takes more time and memory than any limit allows.
inline constexpr char kLongLoop[] = R"(func.func @f(%m: memref<index>) {
  affine.for %i = 0 to 1000000000 { affine.store %i, %m[] : memref<index> }
  return
})";

// A file that project/ builds, such as "my-opt". The first call installs mlird, and builds the
// project against that with g++.
std::string Built(const std::string& name);

// Edits and builds one of that project's targets, so that its word for --stamp is `word`.
void Rebuild(const std::string& target, const std::string& word);

// The prefix of an MLIR that mlird was not built with, from MLIRD_OTHER_MLIR. May be empty.
std::string OtherMlir();
// A program that other_project/ builds against that: "my-opt", "plain-opt", or "moved-opt", whose
// worker does not quite fit its MLIR.
std::string BuiltOnOtherMlir(const std::string& name);

// A file of examples/dialect/.
std::string Example(const std::string& name);

// A user with a local server of their own, in a folder that holds "empty.mlir".
class ToolchainsTest : public ::testing::Test {
 protected:
  ToolchainsTest();
  ~ToolchainsTest() override;

  // `argv` starts with a path, or with the name of one of mlird's programs.
  RunSpec Spec(std::vector<std::string> argv) const;
  Finished Run(std::vector<std::string> argv) const;
  Finished Mlird(std::vector<std::string> arguments) const;
  nlohmann::json Json(std::vector<std::string> arguments) const;

  // `mlird toolchains add`, which has to succeed. Returns the toolchain's status.
  nlohmann::json Add(std::vector<std::string> arguments) const;
  // `mlird compile FILE -p PIPELINE`.
  Finished Compile(const std::string& toolchain, const std::string& file,
                   const std::string& pipeline) const;

  TempFolder folder_;
  std::vector<std::string> environment_ = {"MLIRD_HOME=" + folder_ / "home"};
};

}  // namespace mlird::testing

#endif  // MLIRD_TEST_E2E_TOOLCHAINS_FIXTURE_H_
