#ifndef MLIRD_TEST_E2E_TRACE_TRACE_FIXTURE_H_
#define MLIRD_TEST_E2E_TRACE_TRACE_FIXTURE_H_

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "google/protobuf/util/json_util.h"
#include "test/support/test_server.h"

namespace mlird::testing {

// A function from which cse removes one addition, and canonicalize the product.
inline std::string Function(const std::string& symbol) {
  return absl::StrCat("func.func @", symbol, R"((%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  %a = arith.addi %x, %x : i32
  %b = arith.addi %x, %x : i32
  %c = arith.muli %a, %one : i32
  %d = arith.xori %c, %x : i32
  %e = arith.ori %d, %b : i32
  return %e : i32
}
)");
}

inline std::string Functions(int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += Function(absl::StrCat("f", i));
  return text;
}

inline constexpr char kCalls[] = R"(
func.func private @leaf(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %sum = arith.addi %x, %zero : i32
  return %sum : i32
}
func.func @top(%x: i32) -> i32 {
  %y = call @leaf(%x) : (i32) -> i32
  return %y : i32
}
)";

// Runs cse on each function through a pass manager of its own.
inline constexpr char kTransformScript[] = R"(
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    %g = transform.apply_registered_pass "cse" to %f : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
)";

template <typename Message>
Message Parsed(const Finished& finished) {
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;  // Those of the result.
  Message message;
  EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(finished.output, &message, options).ok())
      << finished;
  return message;
}

class TraceFixture : public ::testing::Test {
 protected:
  // Runs `mlird COMMAND in.mlir -p builtin.module(PASSES) FLAGS...`.
  Finished Mlird(const std::string& command, const std::string& input, const std::string& passes,
                 const std::vector<std::string>& flags = {}) {
    server_.files().Write("in.mlir", input);
    std::vector<std::string> argv = {"mlird", command, "in.mlir", "-p",
                                     "builtin.module(" + passes + ")"};
    argv.insert(argv.end(), flags.begin(), flags.end());
    return server_.Command(argv);
  }

  Finished Trace(const std::string& input, const std::string& passes,
                 const std::vector<std::string>& flags = {}) {
    return Mlird("trace", input, passes, flags);
  }

  std::string Path(const std::string& name) const { return server_.files() / name; }

  TestServer server_;
};

}  // namespace mlird::testing

#endif  // MLIRD_TEST_E2E_TRACE_TRACE_FIXTURE_H_
