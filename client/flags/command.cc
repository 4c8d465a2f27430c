#include "client/flags/command.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/flags/wait_notice.h"
#include "client/render/exit_codes.h"
#include "client/render/output.h"
#include "lib/base/files.h"
#include "lib/base/installation.h"
#include "lib/job/named_paths.h"
#include "lib/job/plugins.h"

namespace mlird {
namespace {

// The commands as the help lists them. One that is not here comes last.
// clang-format off
constexpr absl::string_view kHelpOrder[] = {
    "compile", "batch",
    "reduce", "crashes",
    "trace", "blame",
    "why", "lower",
    "run", "bisect", "audit",
    "check", "passes", "dialects",
    "compare", "toolchains",
    "status", "jobs", "cancel", "stop", "farm",
    "completion", "assist",
};
// clang-format on

std::vector<CommandInfo>& Commands() {
  static auto& commands = *new std::vector<CommandInfo>;
  return commands;
}

std::string Overview() {
  std::string text =
      "Runs MLIR pass pipelines on a server that is already started.\n\n"
      "Usage: mlird COMMAND [OPTIONS]\n\nCommands:\n";
  for (const CommandInfo& command : AllCommands()) {
    absl::StrAppendFormat(&text, "  %-12s%s\n", command.name, command.summary);
  }
  return text + R"(
Examples:
  mlird compile model.mlir -p 'builtin.module(canonicalize,cse)'
  mlird compile -- mlir-opt model.mlir --canonicalize --cse
  mlird compile --help

Environment:
  MLIRD_SERVER     unix:PATH or HOST:PORT. Unset: your own server, started on first use
  MLIRD_HOME       the folder for that server's socket, log, cache and crashes
  MLIRD_SEND_ENV   the variables to send with every sealed job, with commas between
  MLIRD_TOOLCHAIN  the compiler that runs a job; 'mlird toolchains' lists them

Exit codes: 0 success, 1 the compiler reported an error, 2 wrong usage, 3 the compiler crashed,
4 a time or memory limit, 5 the service was unreachable or refused the job, 6 a program that was
run failed.
)";
}

// The flags of mlir-opt that make sense beside -p.
bool IsStockFlag(absl::string_view word) {
  if (IsPluginFlag(word)) return absl::StrContains(word, '=');
  const absl::string_view name = FlagName(word);
  return absl::StartsWith(name, "mlir-") || absl::StartsWith(name, "verify-") ||
         name == "allow-unregistered-dialect" || name == "split-input-file" ||
         name == "no-implicit-module" || name == "irdl-file";
}

// For the word after a stock flag that has no "=", which might also be the job's FILE. The compiler
// refuses a value that its flag does not take.
bool IsValueOf(const std::string& flag, const std::string& word, const Invocation& invocation) {
  std::error_code error;
  return IsKnownToTakeValue(flag) || (!flag.empty() && !word.starts_with('-') &&
                                      word.find_first_of("./") == std::string::npos &&
                                      !exists(invocation.folder / word, error));
}

// Moves what belongs to the stock tool from `arguments` to `invocation`.
void TakeStockWords(std::vector<std::string>& arguments, Invocation& invocation) {
  if (const auto dashes = std::ranges::find(arguments, "--"); dashes != arguments.end()) {
    invocation.stock_command.emplace(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  std::vector<std::string> own;
  std::string flag;
  for (const std::string& word : arguments) {
    const bool is_value = !own.empty() && (own.back() == "-p" || own.back() == "--pipeline");
    const bool is_stock = !is_value && (IsStockFlag(word) || IsValueOf(flag, word, invocation));
    (is_stock ? invocation.stock_flags : own).push_back(word);
    flag = is_stock && !absl::StrContains(word, '=') ? std::string(FlagName(word)) : "";
  }
  arguments = std::move(own);
}

int Run(const CommandInfo& info, std::vector<std::string> arguments, Invocation& invocation) {
  const Console& console = invocation.console;
  if (info.takes_job) TakeStockWords(arguments, invocation);
  const std::unique_ptr<Command> command = info.create();
  Flags flags(absl::StrCat("mlird ", info.name), info.summary,
              absl::StrCat("Examples:\n", info.examples));
  command->AddFlags(flags);
  flags.Switch("--json", &invocation.json, "Print the answer as JSON");
  if (const auto done = flags.Parse(arguments, console.output, console.error)) return *done;

  const WaitNotice notice(invocation.client.options(), console);
  const absl::StatusOr<int> exit_code = command->Run(invocation);
  if (exit_code.ok()) return *exit_code;
  console.PrintError(exit_code.status(), invocation.json);
  return ExitCodeOf(exit_code.status());
}

}  // namespace

absl::Status Invocation::Answer(const google::protobuf::Message& response,
                                absl::string_view text) const {
  return json ? console.PrintJson(response) : console.Print(text);
}

absl::Status Invocation::Save(const std::string& name, absl::string_view contents) const {
  return AsWriteError(WriteFileAtomically(folder / name, contents));
}

CommandRegistration::CommandRegistration(const CommandInfo& info) {
  const auto place = [](const CommandInfo& command) {
    return std::ranges::find(kHelpOrder, absl::string_view(command.name));
  };
  Commands().insert(std::ranges::upper_bound(Commands(), place(info), {}, place), info);
}

const std::vector<CommandInfo>& AllCommands() { return Commands(); }

int RunCommandLine(const std::vector<std::string>& arguments, Invocation invocation) {
  const Console& console = invocation.console;
  if (arguments.empty()) {
    console.PrintToError(Overview());
    return kExitUsage;
  }
  const std::string& name = arguments[0];
  if (name == "help" && arguments.size() > 1)
    return RunCommandLine({arguments[1], "--help"}, invocation);
  if (name == "--json" && arguments.size() > 1) {
    std::vector<std::string> swapped = arguments;
    std::swap(swapped[0], swapped[1]);
    if (swapped[0] != name) return RunCommandLine(swapped, invocation);
  }
  if (name == "--help" || name == "-h" || name == "help")
    return console.Print(Overview()).ok() ? kExitOk : kExitUsage;
  if (name == "--version")
    return console.Print(absl::StrCat("mlird ", Version(), "\n")).ok() ? kExitOk : kExitUsage;

  const auto info =
      std::ranges::find_if(AllCommands(), [&](const CommandInfo& c) { return name == c.name; });
  if (info != AllCommands().end())
    return Run(*info, {arguments.begin() + 1, arguments.end()}, invocation);
  console.PrintError(absl::InvalidArgumentError(
      absl::StrCat("there is no command '", name, "'; ",
                   name.ends_with(".mlir") ? "did you mean 'mlird compile " + name + "'?"
                                           : "'mlird --help' lists them")));
  return kExitUsage;
}

}  // namespace mlird
