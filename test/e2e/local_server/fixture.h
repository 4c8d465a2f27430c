#ifndef MLIRD_TEST_E2E_LOCAL_SERVER_FIXTURE_H_
#define MLIRD_TEST_E2E_LOCAL_SERVER_FIXTURE_H_

#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "test/support/programs.h"

namespace mlird::testing {

inline const Finished kCompiled = {.output = "module {\n}\n\n"};

class LocalServerTest : public ::testing::Test {
 protected:
  ~LocalServerTest() override { RunProgram(Spec({"mlird", "stop"})); }

  RunSpec Spec(std::vector<std::string> argv) const {
    argv[0] = bin_ + argv[0];
    argv.insert(argv.begin(), launcher_.begin(), launcher_.end());
    return {
        .argv = argv, .input = "module {}", .folder = folder_.path(), .environment = environment_};
  }

  nlohmann::json Status() const {
    return nlohmann::json::parse(RunProgram(Spec({"mlird", "status", "--json"})).output);
  }

  static bool Ends(pid_t pid) {
    return Eventually([&] { return ProportionalSetBytes(pid) == 0; });
  }

  TempFolder folder_;
  // What goes before every command.
  std::vector<std::string> launcher_;
  std::string bin_ = BuiltProgram("");
  std::vector<std::string> environment_ = {"MLIRD_HOME=home"};
};

}  // namespace mlird::testing

#endif  // MLIRD_TEST_E2E_LOCAL_SERVER_FIXTURE_H_
