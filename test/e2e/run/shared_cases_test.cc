// Upstream's programs, and the known miscompiles. These print the figures of docs/run.md.

#include <iostream>
#include <regex>

#include "test/e2e/run/fixture.h"

namespace mlird::testing {
namespace {

using nlohmann::json;

std::string Masked(const std::string& printed) {
  static const std::regex address("0x[0-9a-f]{6,}");
  return std::regex_replace(printed, address, "0xADDR");
}

class SharedProgramTest : public ProgramTest {
 protected:
  void SetUp() override {
    if (SharedFolder().empty()) GTEST_SKIP() << "MLIRD_SHARED is not set";
  }

  static std::string TextOf(const json& program) {
    return Contents(SharedFolder() + "/programs/upstream/" + program["id"].get<std::string>());
  }
};

TEST_F(SharedProgramTest, TheDropInEqualsTheStockRunner) {
  for (const json& program : ReadList("programs/programs.jsonl")) {
    std::string module = TextOf(program);
    for (std::vector<std::string> words : program["reference"]) {
      words.insert(words.begin(), "mlird-opt");
      module = server_.Command(words, module).output;
    }
    std::vector<std::string> words = program["runner_flags"];
    words.insert(words.begin(), {"mlird-runner", "-e", program["entry"], RunnerLibrariesFlag(),
                                 "--entry-point-result=" + program["result"].get<std::string>()});
    Finished ours = server_.Command(words, module);
    ours.output = Masked(ours.output);
    words[0] = StockProgram("mlir-runner");
    Finished stock = RunProgram({.argv = words, .input = module});
    stock.output = Masked(stock.output);
    if (stock.error.ends_with(" GFLOPS\n") && ours.error.ends_with(" GFLOPS\n"))
      ours.error = stock.error;
    EXPECT_EQ(ours, stock) << program["id"];
    EXPECT_EQ(ours.output, program["stdout"].get<std::string>()) << program["id"];
  }
}

TEST_F(SharedProgramTest, EachProgramRunsWithItsOwnPipeline) {
  for (const json& program : ReadList("programs/programs.jsonl")) {
    const Finished ran = server_.Command(
        {"mlird", "run", "-", "-p", PipelineOf(program), "-e", program["entry"]}, TextOf(program));
    EXPECT_EQ(ran.status, 0) << program["id"] << ran;
    if (program["result"] == "f32") {  // The stock runner prints it in another form.
      EXPECT_EQ(std::stof(ran.output), std::stof(program["stdout"].get<std::string>()));
    } else {
      EXPECT_EQ(Masked(ran.output), program["stdout"].get<std::string>()) << program["id"];
    }
  }
}

TEST_F(SharedProgramTest, EachMiscompileIsFoundAndShrunkAndNoControlIsBlamed) {
  for (const json& known : ReadList("programs/miscompiles.jsonl")) {
    SCOPED_TRACE(known["id"]);
    const std::string module =
        Contents(SharedFolder() + "/programs/" + known["file"].get<std::string>());
    const json found = Json(module, {"bisect", "-p", known["pipeline"], "-o", "bug.mlir"});
    ASSERT_EQ(found["outcome"], "OUTCOME_OK") << found;
    if (known["guilty_pass"].is_null()) {
      EXPECT_FALSE(found.contains("guilty")) << found;
      continue;
    }
    ASSERT_TRUE(found.contains("guilty")) << found;
    EXPECT_EQ(found["guilty"]["pass_name"], known["guilty_pass"]);
    EXPECT_EQ(found["guilty"]["symbol"],
              known["guilty_function"].is_null() ? "main" : known["guilty_function"]);
    const int ops = std::stoi(found["reduced_ops"].get<std::string>());
    ASSERT_GT(ops, 0) << found;
    if (!known["core_ops"].is_null()) EXPECT_LE(ops, 3 * known["core_ops"].get<int>());
    ExpectToFailOnlyForItsPass("bug.mlir");
    std::cout << known["id"] << ": " << found["original_ops"] << " to " << ops << " ops in "
              << found["elapsed"] << "\n";
  }
}

}  // namespace
}  // namespace mlird::testing
