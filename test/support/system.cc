#include "test/support/system.h"

#include "absl/strings/match.h"
#include "test/support/programs.h"

namespace mlird::testing {

bool IsOnPath(const std::string& program) {
  return RunProgram({.argv = {"sh", "-c", "command -v \"$0\"", program}}).status == 0;
}

int MlirVersion() {
  return std::stoi(RunProgram({.argv = {StockProgram("llvm-config"), "--version"}}).output);
}

bool HasTestPasses() { return Exists(StockProgram("../lib/libMLIRTestPass.a")); }

bool HasFastHeap() { return MLIRD_HAS_JEMALLOC; }

std::string UnnamedNamespace() {
  const std::string names = Contents(StockProgram("../lib/libMLIRArithDialect.a"));
  return absl::StrContains(names, "{anonymous}::") ? "{anonymous}::" : "(anonymous namespace)::";
}

}  // namespace mlird::testing
