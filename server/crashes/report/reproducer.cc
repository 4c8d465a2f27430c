// Between a Case and the file that replays it with the stock tools.

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "lib/job/back_end.h"
#include "lib/job/named_paths.h"
#include "lib/report/crash_text.h"
#include "lib/wire/fields.h"
#include "server/crashes/report/case.h"

namespace mlird {
namespace {

constexpr char kResourceStart[] = "\n{-# external_resources: { mlir_reproducer: {\n";
// Between the tools of a shell pipeline, the IR is text.
constexpr char kKeepLocations[] = "--mlir-print-debuginfo";

const LazyRE2 kRunLine = {.pattern_ = R"(^(//|;) RUN: .*\n)", .options_ = RE2::Latin1};
// The lines by which lit would take the input for another test.
const LazyRE2 kLitDirective = {
    .pattern_ = R"((?m)^([ \t]*(?://|;)+[ \t]*)(RUN|REQUIRES|UNSUPPORTED|XFAIL):)",
    .options_ = RE2::Latin1};
const LazyRE2 kVerifierOff = {.pattern_ = "--?verify-each=(0|false|False|FALSE)"};

std::string OnOneLine(const std::string& word) {
  return ValidUtf8(absl::StrReplaceAll(word, {{"\r", " "}, {"\n", " "}}));
}

void SetCommand(const Case& failing, v1::Reproducer& reproducer) {
  if (!failing.settings.environment().empty()) reproducer.add_command("env");
  for (const std::string& variable : failing.settings.environment()) {
    reproducer.add_command(OnOneLine(variable));
  }
  reproducer.add_command(failing.program.empty() ? ToolName(failing.tool)
                                                 : OnOneLine(failing.program));
  reproducer.add_command("%s");
  for (const std::string& flag : failing.flags) reproducer.add_command(OnOneLine(flag));
  if (!failing.pipeline.empty()) {
    reproducer.add_command(OnOneLine(kPipelineFlag + failing.pipeline));
  }
  if (failing.settings.emit() < v1::EMIT_LLVM) return;
  reproducer.add_command(kKeepLocations);
  for (const std::string& word : SplitResponseFile(BackEndCommand(failing.settings))) {
    reproducer.add_command(word);
  }
}

// lit gives a meaning to "%", so any but that of the file is doubled.
std::string RunLine(const Case& failing, v1::Reproducer command) {
  for (std::string& word : *command.mutable_command()) {
    if (word != "%s") absl::StrReplaceAll({{"%", "%%"}}, &word);
  }
  const bool is_llvm = HasFlag(failing, "import-llvm") || HasFlag(failing, "test-import-llvmir");
  return absl::StrCat(is_llvm ? ";" : "//", " RUN: ", ReplayCommand(command), "\n");
}

// What `mlir-opt --run-reproducer` reads.
std::string Resource(const Case& failing) {
  const bool verifies = std::ranges::none_of(
      failing.flags, [](const std::string& flag) { return RE2::FullMatch(flag, *kVerifierOff); });
  return absl::StrFormat(
      "%s  pipeline: \"%s\",\n  disable_threading: %s,\n  verify_each: %s\n} } #-}\n",
      kResourceStart,
      absl::StrReplaceAll(OnOneLine(failing.pipeline), {{"\\", "\\\\"}, {"\"", "\\22"}}),
      HasFlag(failing, "mlir-disable-threading") ? "true" : "false", verifies ? "true" : "false");
}

}  // namespace

v1::Reproducer ToReproducer(const Case& failing) {
  v1::Reproducer reproducer;
  SetCommand(failing, reproducer);
  std::string text = failing.input;
  if (!IsBinary(text)) {
    RE2::GlobalReplace(&text, *kLitDirective, R"(\1\2 was:)");
    text.insert(0, RunLine(failing, reproducer));
    if (!failing.pipeline.empty() && !HasFlag(failing, "split-input-file")) {
      text += Resource(failing);
    }
  }
  reproducer.set_contents(std::move(text));
  reproducer.mutable_files()->Add(failing.files.begin(), failing.files.end());
  return reproducer;
}

int ProgramIndex(const v1::Reproducer& reproducer) {
  const auto& command = reproducer.command();
  const auto file = std::ranges::find(command, "%s");
  return file == command.end() ? 0 : std::max(static_cast<int>(file - command.begin()) - 1, 0);
}

absl::StatusOr<Case> FromReproducer(const v1::Reproducer& reproducer) {
  const auto& command = reproducer.command();
  if (command.empty()) return absl::InvalidArgumentError("the reproducer has no command");

  const auto program = command.begin() + ProgramIndex(reproducer);
  Case failing = {.tool = ToolOfProgram(*program).value_or(Tool::kOpt),
                  .program = *program,
                  .input = reproducer.contents(),
                  .files = {reproducer.files().begin(), reproducer.files().end()}};
  for (auto at = command.begin() + 1; at < program; ++at) failing.settings.add_environment(*at);
  auto pipe = std::ranges::find(command, "|");
  for (auto word = pipe; word != command.end(); ++word) ReadBackEndWord(*word, failing.settings);
  if (pipe != command.end() && *(pipe - 1) == kKeepLocations) --pipe;
  for (auto at = program + 1; at < pipe; ++at) {
    if (absl::string_view word = *at; absl::ConsumePrefix(&word, kPipelineFlag)) {
      failing.pipeline = std::string(word);
    } else if (word != "%s") {
      failing.flags.emplace_back(word);
    }
  }
  if (IsBinary(failing.input)) return failing;
  RE2::Replace(&failing.input, *kRunLine, "");
  if (const std::string resource = Resource(failing); failing.input.ends_with(resource)) {
    failing.input.resize(failing.input.size() - resource.size());
  }
  return failing;
}

}  // namespace mlird
