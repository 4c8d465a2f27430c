#ifndef MLIRD_TEST_E2E_LOWER_FIXTURE_H_
#define MLIRD_TEST_E2E_LOWER_FIXTURE_H_

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "mlird/lower.h"
#include "test/support/shared_lists.h"
#include "test/support/test_server.h"

namespace mlird::testing {

// What `module`, in the LLVM dialect, prints under the stock mlir-runner.
inline Finished RunWithStock(const std::string& module, const std::vector<std::string>& flags = {
                                                            "--entry-point-result=void"}) {
  RunSpec spec = {.argv = {StockProgram("mlir-runner"), RunnerLibrariesFlag()}, .input = module};
  spec.argv.insert(spec.argv.end(), flags.begin(), flags.end());
  return RunProgram(spec);
}

class LowerTest : public ::testing::Test {
 protected:
  v1::LowerResponse Find(const std::string& input, const std::string& pipeline = "") {
    v1::LowerRequest request;
    *request.mutable_job() = PipelineJob(pipeline, input);
    return Must(Lower(server_.client(), request));
  }

  // By the stock mlir-opt.
  static std::string Apply(const std::string& pipeline, const std::string& input) {
    const Finished run = RunProgram(
        {.argv = {StockProgram("mlir-opt"), "--pass-pipeline=" + pipeline}, .input = input});
    EXPECT_EQ(run.status, 0) << pipeline << "\n" << run.error;
    return run.output;
  }

  TestServer server_;
};

}  // namespace mlird::testing

#endif  // MLIRD_TEST_E2E_LOWER_FIXTURE_H_
