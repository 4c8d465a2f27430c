#include "client/render/result.h"

#include <unistd.h>

#include <algorithm>

#include "client/render/crash.h"
#include "client/render/diagnostic.h"
#include "client/render/exit_codes.h"
#include "lib/base/text.h"

namespace mlird {
namespace {

// For a location in a file that is here and was not sent, whose line mlir-opt would have shown.
std::string ExplainMissingLines(const v1::JobResult& result) {
  std::string text;
  for (const std::string& name : result.missing_files()) {
    const auto points_into_it = [&](const v1::Diagnostic& diagnostic) {
      return diagnostic.location().line() > 0 && diagnostic.location().file() == name;
    };
    if (std::ranges::any_of(result.diagnostics(), points_into_it) &&
        access(name.c_str(), R_OK) == 0) {
      text += "mlird: note: to see the lines of that file, send it with --send " +
              ShellQuote(name) + "\n";
    }
  }
  return ForTerminal(text);
}

}  // namespace

std::string RenderJobMessages(const v1::JobResult& result, const Painter& paint) {
  const absl::string_view other = result.error_output();
  std::string text;
  size_t shown = 0;
  for (const v1::Diagnostic& diagnostic : result.diagnostics()) {
    const size_t end = std::clamp<uint64_t>(diagnostic.error_output_offset(), shown, other.size());
    text += ForTerminal(other.substr(shown, end - shown));
    text += RenderDiagnostic(diagnostic, paint);
    shown = end;
  }
  text += ForTerminal(other.substr(shown));
  text += ExplainMissingLines(result);
  if (result.has_crash()) {
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    text += RenderCrash(result.crash(), paint);
  }
  return text;
}

void PrintJobMessages(const v1::JobResult& result, const Console& console) {
  console.PrintToError(RenderJobMessages(result, console.ErrorPainter()));
}

int ExitCodeOf(const v1::JobResult& result) {
  switch (result.outcome()) {
    case v1::OUTCOME_OK:
      return kExitOk;
    case v1::OUTCOME_FAILED:
      return kExitCompileError;
    case v1::OUTCOME_CRASHED:
      return kExitCrash;
    case v1::OUTCOME_TIMED_OUT:
    case v1::OUTCOME_OUT_OF_MEMORY:
      return kExitLimit;
    default:
      return kExitService;
  }
}

}  // namespace mlird
