#ifndef MLIRD_TEST_E2E_RUN_FIXTURE_H_
#define MLIRD_TEST_E2E_RUN_FIXTURE_H_

#include "test/support/matchers.h"
#include "test/support/shared_lists.h"
#include "test/support/test_server.h"

namespace mlird::testing {

class ProgramTest : public ::testing::Test {
 protected:
  // `words` start with the command, whose file is `module`.
  Finished Mlird(const std::string& module, std::vector<std::string> words) const {
    files_.Write("in.mlir", module);
    words.insert(words.begin() + 1, "in.mlir");
    words.insert(words.begin(), "mlird");
    return server_.Command(words);
  }

  nlohmann::json Json(const std::string& module, std::vector<std::string> words) const {
    words.emplace_back("--json");
    return nlohmann::json::parse(Mlird(module, words).output);
  }

  // Runs the file as a test of lit, with the stock tools.
  Finished Lit(const std::string& name) const {
    files_.Write(
        "lit.cfg.py",
        "import os, lit.formats\nconfig.name = 'reduced'\nconfig.test_format = "
        "lit.formats.ShTest()\nconfig.suffixes = "
        "['.mlir']\n"
        "config.environment['PATH'] = lit_config.params['llvm'] + ':' + os.environ['PATH']\n");
    return RunProgram(
        {.argv = {StockProgram("lit"), "-v", "-Dllvm=" + StockProgram(""), files_ / name}});
  }

  // The test that `bisect -o` has written fails, and passes once its guilty pass is left out.
  void ExpectToFailOnlyForItsPass(const std::string& name) const {
    const std::string test = Contents(files_ / name);
    EXPECT_THAT(Lit(name), Prints(1, "Failed: 1")) << test;
    const size_t plain = test.find("builtin.module(");
    const size_t guilty = test.find("builtin.module(", plain + 1);
    files_.Write("mended.mlir",
                 std::string(test).replace(guilty, test.find('\'', guilty) - guilty,
                                           test.substr(plain, test.find('\n') - plain)));
    EXPECT_THAT(Lit("mended.mlir"), Prints(0, "Passed: 1")) << test;
  }

  TestServer server_{{.flags = {"--allow-run"}, .tcp = "127.0.0.1:0"}};
  const TempFolder& files_ = server_.files();
};

}  // namespace mlird::testing

#endif  // MLIRD_TEST_E2E_RUN_FIXTURE_H_
