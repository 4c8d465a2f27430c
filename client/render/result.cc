#include "client/render/result.h"

#include <algorithm>

#include "client/render/crash.h"
#include "client/render/diagnostic.h"
#include "client/render/exit_codes.h"
#include "lib/base/text.h"
#include "lib/job/missed.h"

namespace mlird {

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
  for (const v1::Diagnostic& warning : WarningsOfMissed(result)) {
    text += RenderDiagnostic(warning, paint);
  }
  if (result.needs_input() && result.missing_files().empty()) {
    text += "mlird: error: the job wants standard input after all; give '-' as its input file\n";
  }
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
    case v1::OUTCOME_PROGRAM_FAILED:
      return kExitProgram;
    default:
      return kExitService;
  }
}

}  // namespace mlird
