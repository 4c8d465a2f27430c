// The lists of cases in SharedFolder().

#ifndef MLIRD_TEST_SUPPORT_SHARED_LISTS_H_
#define MLIRD_TEST_SUPPORT_SHARED_LISTS_H_

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "nlohmann/json.hpp"
#include "test/support/programs.h"
#include "test/support/system.h"

namespace mlird::testing {

inline std::vector<nlohmann::json> ReadList(const std::string& name,
                                            const std::string& folder = SharedFolder()) {
  std::vector<nlohmann::json> lines;
  const std::string text = Contents(folder + "/" + name);
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    lines.push_back(nlohmann::json::parse(line));
  }
  return lines;
}

// The passes of a program's reference, each with its nest, as for -p.
inline std::vector<std::string> PassesOf(const nlohmann::json& program) {
  std::vector<std::string> passes;
  for (const nlohmann::json& call : program["reference"]) {
    for (const std::string flag : call) {
      const std::pair<std::string, std::string> parts =
          absl::StrSplit(flag.substr(flag.find_first_not_of('-')), absl::MaxSplits('=', 1));
      if (parts.first != "pass-pipeline") {
        passes.push_back(parts.first + (parts.second.empty() ? "" : "{" + parts.second + "}"));
        continue;
      }
      bool is_nested = false;
      const absl::string_view list = absl::StripPrefix(parts.second, "builtin.module(");
      for (absl::string_view pass : absl::StrSplit(absl::StripSuffix(list, ")"), ',')) {
        pass = absl::StripAsciiWhitespace(pass);
        is_nested |= absl::ConsumePrefix(&pass, "func.func(");
        const bool ends_nest = absl::ConsumeSuffix(&pass, ")");
        passes.push_back(is_nested ? absl::StrCat("func.func(", pass, ")") : std::string(pass));
        is_nested &= !ends_nest;
      }
    }
  }
  return passes;
}

inline std::string PipelineOf(const nlohmann::json& program) {
  return program["reference"].empty() ? "any()" : absl::StrJoin(PassesOf(program), ",");
}

// Those that every program of MLIR's tests gets.
inline std::string RunnerLibrariesFlag() {
  const std::string start = StockProgram("../lib/libmlir_");
  // conda-forge has them only under their versions.
  const std::string end = absl::StrCat(".so.", MlirVersion(), ".1");
  return absl::StrCat("--shared-libs=", start, "runner_utils", end, ",", start, "c_runner_utils",
                      end, ",", start, "async_runtime", end);
}

}  // namespace mlird::testing

#endif  // MLIRD_TEST_SUPPORT_SHARED_LISTS_H_
