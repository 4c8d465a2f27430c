#include "test/support/weights.h"

#include "absl/strings/substitute.h"
#include "test/support/programs.h"

namespace mlird::testing {

void WriteModelWithWeights(const std::string& path, uint64_t mebibytes, const std::string& more) {
  constexpr char kLayer[] = R"(func.func @layer$0(%x: $1) -> $1 {
  %w = arith.constant dense_resource<w$0> : $1
  %unused = arith.addf %x, %x : $1
  %y = arith.mulf %x, %w : $1
  return %y : $1
}
)";
  std::string text;
  for (uint64_t i = 0; i < mebibytes; ++i) {
    absl::SubstituteAndAppend(&text, kLayer, i, "tensor<512x512xf32>");
  }
  const Finished made =
      RunProgram({.argv = {TestWorkerProgram(), "--fill-weights", "--emit-bytecode", "-o", path},
                  .input = text + more});
  if (made.status != 0) Die("cannot make a model: " + made.error);
}

bool AreEqualFiles(const std::string& one, const std::string& other) {
  return RunProgram({.argv = {"cmp", "-s", one, other}}).status == 0;
}

}  // namespace mlird::testing
