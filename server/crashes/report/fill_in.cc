#include <re2/re2.h>
#include <xxhash.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "lib/base/mlir_text.h"
#include "lib/base/text.h"
#include "lib/report/crash_text.h"
#include "lib/wire/fields.h"
#include "server/crashes/report/site.h"
#include "server/crashes/report/symbols.h"
#include "server/crashes/report/triage.h"

namespace mlird {
namespace {

constexpr size_t kMaxPatternBytes = 1024;

const LazyRE2 kPrinter = {.pattern_ = frames::kPrinter};
const LazyRE2 kFailedAllocation = {
    .pattern_ = R"(^std::__throw_(bad_alloc|bad_array_new_length|length_error))"};
const LazyRE2 kFailedCheck = {.pattern_ = frames::kFailedCheck};

std::string PatternOf(const Step& step, const JobRun& run) {
  if (step.pattern_address == 0) return "";
  if (step.pattern_address == kPatternIsCopied) return ValidUtf8(step.copied_pattern.Get());
  return ValidUtf8(ReadProgramBytes(run.code->Find(run.code->program_name()),
                                    step.pattern_address - run.exit.record->load_bias,
                                    std::min<size_t>(step.pattern_size, kMaxPatternBytes)));
}

// For a program that is served as it is, and so has steps only for passes.
v1::Stage StageOf(const Stack& stack) {
  static const LazyRE2 kVerifier = {.pattern_ = frames::kVerifier};
  static const LazyRE2 kPass = {.pattern_ = frames::kPass};
  static const LazyRE2 kParser = {.pattern_ = frames::kParser};
  if (stack.Has(*kVerifier)) return v1::STAGE_VERIFY;
  if (stack.Has(*kPass)) return v1::STAGE_PASS;
  if (stack.Has(*kParser)) return v1::STAGE_PARSE;
  return stack.Has(*kPrinter) ? v1::STAGE_PRINT : v1::STAGE_UNSPECIFIED;
}

v1::Stage StageOf(const Site& site, const JobRun& run) {
  if (!run.was_probed) {
    const v1::Stage stage = site.stack ? StageOf(*site.stack) : v1::STAGE_UNSPECIFIED;
    return stage == v1::STAGE_UNSPECIFIED && !site.steps.empty() ? v1::STAGE_PASS : stage;
  }
  const FlightRecord& record = *run.exit.record;
  const Step* step = site.steps.empty() ? nullptr : &site.steps.back();
  // The driver prints outside any step, and --mlir-print-ir-* between two passes.
  const bool is_between = step == nullptr || step->kind == StepKind::kPipeline ||
                          (step->kind == StepKind::kPass && step->pass.Get().empty());
  if (is_between && site.stack && site.stack->Has(*kPrinter)) return v1::STAGE_PRINT;
  if (step == nullptr && record.at_work != 0 &&
      ToolOfProgram(run.arguments.front()) == Tool::kTranslate) {
    return v1::STAGE_TRANSLATE;
  }
  if (step == nullptr && ToolOfProgram(run.arguments.front()) == Tool::kRunner) {
    return v1::STAGE_UNSPECIFIED;
  }
  if (step == nullptr && !run.was_opt_tool) {
    return site.stack ? StageOf(*site.stack) : v1::STAGE_UNSPECIFIED;
  }
  switch (step != nullptr ? step->kind : record.phase) {
    case StepKind::kVerify:
      return v1::STAGE_VERIFY;
    case StepKind::kPipeline:
    case StepKind::kPass:
      return v1::STAGE_PASS;
    case StepKind::kPrint:
      return v1::STAGE_PRINT;
    case StepKind::kTranslate:
      return v1::STAGE_TRANSLATE;
    case StepKind::kParse:
      return v1::STAGE_PARSE;
    default:  // It has not begun to parse, as when a plugin fails to load.
      return site.stack ? StageOf(*site.stack) : v1::STAGE_UNSPECIFIED;
  }
}

void FillInPlace(const Site& site, const JobRun& run, v1::Crash& crash) {
  crash.set_stage(StageOf(site, run));
  const Step* innermost = nullptr;
  crash.clear_enclosing_passes();
  for (const Step& step : site.steps) {
    if (step.kind != StepKind::kPass || step.pass.Get().empty()) continue;
    if (innermost != nullptr) crash.add_enclosing_passes(ValidUtf8(innermost->pass.Get()));
    innermost = &step;
  }
  if (innermost == nullptr) return;
  crash.set_pass_name(ValidUtf8(innermost->pass.Get()));
  crash.set_op_name(ValidUtf8(innermost->op.Get()));
  crash.set_op_symbol(ValidUtf8(innermost->symbol.Get()));
  crash.set_pattern(PatternOf(*innermost, run));
  if (!innermost->file.Get().empty()) {
    v1::Location& location = *crash.mutable_op_location();
    location.set_file(ValidUtf8(innermost->file.Get()));
    location.set_line(innermost->line);
    location.set_column(innermost->column);
  }
}

// Some failures reach no handler but that of abort().
void RefineKind(const Stack& stack, v1::JobResult& result) {
  constexpr size_t kReach = 12;
  v1::Crash& crash = *result.mutable_crash();
  if (crash.kind() != v1::CRASH_KIND_SIGNAL) return;
  if (stack.Has(*kFailedAllocation, kReach)) {
    result.set_outcome(v1::OUTCOME_OUT_OF_MEMORY);
    crash.set_kind(v1::CRASH_KIND_FAILED_ALLOCATION);
    crash.set_message("the compiler died of a failed allocation");
  } else if (stack.Has(*kFailedCheck, kReach)) {
    crash.set_kind(v1::CRASH_KIND_ASSERTION);
    crash.set_message("assertion failed");
  }
}

std::string KindLabel(const v1::Crash& crash) {
  if (crash.kind() == v1::CRASH_KIND_SIGNAL) return crash.signal();
  std::string label = v1::CrashKind_Name(crash.kind()).substr(sizeof "CRASH_KIND");
  for (char& c : label) c = c == '_' ? ' ' : absl::ascii_tolower(c);
  return label;
}

// Readable, with a hash at the end of all that tells this bug from others.
std::string SignatureOf(const v1::Crash& crash, const Site& site, bool was_stopped) {
  std::vector<std::string> parts;
  if (site.stack && !was_stopped) {
    if (crash.kind() == v1::CRASH_KIND_STACK_OVERFLOW) parts = site.stack->Recursion();
    if (parts.empty()) parts = site.stack->Culprits();
  }
  std::string place = parts.empty() ? FormatPlace(crash) : ShortFunctionName(parts.front());
  if (place == "the pipeline") place = "the pass manager";  // As stored signatures have it.
  if (parts.empty()) parts = {place, was_stopped ? "" : crash.pattern()};
  // The text of a fatal error often quotes the input, which that of an assertion never does.
  if (crash.kind() == v1::CRASH_KIND_ASSERTION || crash.kind() == v1::CRASH_KIND_ERROR) {
    parts.push_back(crash.message());
  }
  parts.push_back(KindLabel(crash) + crash.signal());
  const std::string identity = absl::StrJoin(parts, "\n");
  return ValidUtf8(absl::StrFormat("%s in %s [%08x]", KindLabel(crash), OneLine(place, 120),
                                   XXH32(identity.data(), identity.size(), 0)));
}

}  // namespace

void FillInCrash(JobRun& run) {
  if (!run.result.has_crash()) return;
  v1::Crash& crash = *run.result.mutable_crash();
  Site site;
  if (run.exit.record != nullptr) {
    site = FindSite(run);
    FillInPlace(site, run, crash);
  } else if (run.exit.stop == Stop::kOutput) {
    crash.set_stage(v1::STAGE_PRINT);  // It was done before the watchdog looked.
  }
  const bool was_stopped = run.exit.stop != Stop::kNone;
  if (site.stack) {
    RefineKind(*site.stack, run.result);
    if (!was_stopped && crash.signal() != "SIGSEGV") site.stack->DropLastRites();
    *crash.mutable_frames() = site.stack->Frames();
  }
  crash.set_signature(SignatureOf(crash, site, was_stopped));
}

}  // namespace mlird
