#ifndef MLIRD_TEST_E2E_FIDELITY_FIXTURE_H_
#define MLIRD_TEST_E2E_FIDELITY_FIXTURE_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "test/support/test_server.h"

namespace mlird::testing {

// One server for all tests of the program.
class ServerTest : public ::testing::Test {
 protected:
  static TestServer& Server() {
    static TestServer server;
    return server;
  }

  static Finished Mlird(std::vector<std::string> words, const std::string& input = "") {
    words.insert(words.begin(), "mlird");
    return Server().Command(std::move(words), input);
  }

  // With LLVM's tools on the PATH.
  static Finished Shell(const std::string& command, const std::string& input = "") {
    return RunProgram({.argv = {"/bin/sh", "-c", command},
                       .input = input,
                       .folder = Server().files().path(),
                       .environment = {"PATH=" + StockProgram("") + ":/usr/bin:/bin"}});
  }
};

}  // namespace mlird::testing

#endif  // MLIRD_TEST_E2E_FIDELITY_FIXTURE_H_
