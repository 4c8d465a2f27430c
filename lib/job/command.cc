#include "lib/job/command.h"

#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/base/files.h"
#include "lib/base/units.h"
#include "lib/job/named_paths.h"

namespace mlird {

const char* ToolName(Tool tool) {
  constexpr const char* kNames[] = {"mlir-opt", "mlir-translate", "mlir-runner"};
  return kNames[static_cast<int>(tool)];
}

std::optional<Tool> ToolOfProgram(absl::string_view program) {
  absl::string_view name = program.substr(program.rfind('/') + 1);
  absl::ConsumeSuffix(&name, "-22");
  if (name == "mlir-opt" || name == "mlird-opt") return Tool::kOpt;
  if (name == "mlir-translate" || name == "mlird-translate") return Tool::kTranslate;
  if (name == "mlir-runner" || name == "mlird-runner") return Tool::kRunner;
  return std::nullopt;
}

bool IsRunner(absl::string_view program) {
  return absl::StartsWith(BaseName(program), ToolName(Tool::kRunner));
}

Tool ToolOfJob(const v1::Job& job) {
  return job.command().empty() ? Tool::kOpt : ToolOfProgram(job.command(0)).value_or(Tool::kOpt);
}

bool InputIsStandard(const v1::Job& job) {
  return !job.command().empty() || job.input_name().empty() || job.input_name() == "-";
}

std::string InputFileName(const v1::Job& job) {
  if (InputIsStandard(job)) return "-";
  // Not a flag, and not a response file.
  const std::string& name = job.input_name();
  return name.starts_with('-') || name.starts_with('@') ? "./" + name : name;
}

std::vector<std::string> StockArguments(const v1::Job& job) {
  std::vector<std::string> arguments(job.command().begin(), job.command().end());
  if (arguments.empty()) {
    arguments = {ToolName(Tool::kOpt), InputFileName(job), kPipelineFlag + job.pipeline()};
    arguments.insert(arguments.end(), job.flags().begin(), job.flags().end());
  }
  if (job.emit() == v1::EMIT_BYTECODE) arguments.emplace_back("--emit-bytecode");
  return arguments;
}

CommandLine CommandLineOf(const v1::Job& job, const std::string& folder,
                          const TakesValue& takes_value) {
  const std::vector<std::string> words = StockArguments(job);
  const auto read = [&](const std::string& name) -> std::optional<std::string> {
    const auto sent = std::ranges::find(job.files(), name, &v1::File::name);
    if (sent != job.files().end()) return sent->contents();
    const std::filesystem::path path = std::filesystem::path(folder) / name;
    std::error_code error;
    if (!job.has_open() || folder.empty() || !is_regular_file(path, error)) return std::nullopt;
    return ReadFile(path, 16 * kMiB).value_or("");
  };
  return ParseCommandLine({words.begin() + 1, words.end()}, read, takes_value);
}

// This goes by the words of a flag's name, so that it also knows a downstream compiler's flags.
bool PrintsMeasurements(const v1::Job& job) {
  const CommandLine line = CommandLineOf(job);
  return !line.is_whole || std::ranges::any_of(line.flags, [](const std::string& flag) {
    return absl::StrContains(flag, "print-op-stats") || FlagName(flag) == "track-memory" ||
           HasPart(FlagName(flag), {"time", "timing", "stats", "statistics", "actions"});
  });
}

}  // namespace mlird
