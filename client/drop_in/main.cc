// mlird-opt, mlird-translate and mlird-runner. They have no flags of their own, and print nothing
// of their own unless the service fails, a limit is passed, or a crash is stored.

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "absl/strings/str_cat.h"
#include "client/api/caller_process.h"
#include "client/api/direct.h"
#include "client/api/job_files.h"
#include "client/drop_in/lit_link.h"
#include "client/render/exit_codes.h"
#include "lib/base/descriptor.h"
#include "lib/base/process.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/job/command.h"
#include "lib/job/missed.h"
#include "mlird/client.h"

namespace mlird {
namespace {

void Say(absl::string_view message) {
  WriteAll(STDERR_FILENO, absl::StrCat("mlird: ", ForTerminal(message), "\n")).IgnoreError();
}

void SetDropInOptions(v1::Job& job) {
  job.mutable_streams()->set_stock(true);
  job.set_toolchain(ToolchainField(GetEnvironment("MLIRD_TOOLCHAIN")));
}

// Does here what the job would have done to this process's streams and files.
void Deliver(const v1::Job& job, v1::JobResult& result) {
  WriteAll(STDERR_FILENO, result.error_output()).IgnoreError();
  absl::Status status = WriteAll(STDOUT_FILENO, result.output());
  const absl::StatusOr<std::vector<std::string>> unnamed = WriteReturnedFiles(job, result);
  status.Update(unnamed.status());
  if (!status.ok()) {
    Say(absl::StrCat("error: ", status.message()));
    result.set_exit_code(kExitCompileError);
  } else if (!unnamed->empty()) {
    Say(absl::StrCat("warning: the job wrote '", OneLine(unnamed->front()), "'",
                     unnamed->size() > 1 ? " and more" : "",
                     " on the server; only what the command names as an output comes back"));
  }
  const std::vector<v1::Diagnostic> missed = WarningsOfMissed(result);
  for (const v1::Diagnostic& warning : missed) Say("warning: " + warning.message());
  if (!missed.empty()) {
    Say("note: those are flags of 'mlird compile FLAG -- " MLIRD_STOCK_TOOL
        " ...'; this program sends the variables that MLIRD_SEND_ENV lists");
  }
}

absl::StatusOr<v1::JobResult> RunSealed(const v1::Job& bare) {
  MLIRD_ASSIGN_OR_RETURN(const ClientOptions options, ClientOptions::FromEnvironment());
  absl::StatusOr<v1::Job> job = ReadCommandJob({bare.command().begin(), bare.command().end()});
  MLIRD_RETURN_IF_ERROR(AsUsageError(job.ok() ? SendVariables({}, *job) : job.status()));
  *job->mutable_streams() = DescribeStandardStreams();
  SetDropInOptions(*job);
  job->set_called_as(bare.called_as());

  Client& client = *new Client(options);  // Not worth closing.
  job->mutable_streams()->set_input_withheld(true);
  const auto send = [&](const v1::Job& sent) { return client.Compile(sent); };
  MLIRD_ASSIGN_OR_RETURN(v1::JobResult result, SendUntilComplete(*job, "", STDIN_FILENO, send));
  Deliver(*job, result);
  return result;
}

// `program` is the compiler to serve, by its path. Empty: that which the usual rules choose.
v1::Job BareJob(std::vector<std::string> command, const std::string& program) {
  // The tool quotes its own name in messages, so it keeps the one that it was called by.
  if (command.empty()) command.emplace_back();
  v1::Job job;
  if (!program.empty()) {
    command[0] = ToolName(IsRunner(program) ? Tool::kRunner : Tool::kOpt);
    job.set_called_as(program);
  } else if (ToolOfProgram(command[0]) != ToolOfProgram(MLIRD_STOCK_TOOL)) {
    // The server knows whether that is the name of a toolchain.
    const std::string name = std::exchange(command[0], MLIRD_STOCK_TOOL);
    if (ToolOfProgram(MLIRD_STOCK_TOOL) == Tool::kOpt) job.set_called_as(name);
  }
  job.mutable_command()->Add(command.begin(), command.end());
  SetDropInOptions(job);
  if (!program.empty()) job.set_toolchain(ToolchainField(program));
  return job;
}

void DieOf(int number) {
  const rlimit no_core = {};  // It would be a core of this program, not of the compiler.
  setrlimit(RLIMIT_CORE, &no_core);
  signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  raise(number);
}

int ExitAsTheToolDid(const absl::StatusOr<v1::JobResult>& result) {
  if (!result.ok()) {
    Say(absl::StrCat("error: ", result.status().message()));
    return ExitCodeOf(result.status());
  }
  const v1::Crash& crash = result->crash();
  const bool at_limit =
      result->outcome() == v1::OUTCOME_TIMED_OUT || result->outcome() == v1::OUTCOME_OUT_OF_MEMORY;
  // A failed allocation is out of memory too, and the stock tool dies of it by its own signal.
  const bool stopped = at_limit && result->exit_signal() == SIGKILL;
  if (stopped) Say("error: " + crash.message());
  if (!crash.id().empty()) {
    Say(absl::StrCat("stored as crash ", crash.id(), "; see 'mlird crashes show ", crash.id(),
                     "'"));
  }
  if (stopped) return kExitLimit;
  if (result->exit_signal() == 0) return result->exit_code();
  DieOf(result->exit_signal());
  return 128 + result->exit_signal();
}

[[noreturn]] void Exit(const std::optional<LitLink>& link,
                       const absl::StatusOr<v1::JobResult>& result, char** argv) {
  if (link) link->Settle(result.status(), argv);
  _exit(ExitAsTheToolDid(result));
}

// Exits, unless the server is not this user's own. It runs before main(), as soon as protobuf can
// make messages (priority 101). The static constructors after it register descriptors and set up
// gRPC and TLS, which takes longer than the rest of a local call. So what it calls must not rest on
// a global that needs a constructor.
[[gnu::constructor(102)]] void RunOnOwnServer(int argc, char** argv) {
  const absl::StatusOr<ClientOptions> options = ClientOptions::FromEnvironment();
  if (!options.ok()) _exit(ExitAsTheToolDid(options.status()));
  const std::optional<LitLink> link = LitLink::OfThisProcess();
  const absl::StatusOr<std::optional<v1::JobResult>> result =
      RunDirectly(*options, BareJob({argv, argv + argc}, link ? link->program() : ""));
  if (!result.ok()) Exit(link, result.status(), argv);
  if (!result->has_value()) return;
  // The job wrote to this process's own streams. What comes here is the stack dump of a crash.
  WriteAll(STDERR_FILENO, (*result)->error_output()).IgnoreError();
  Exit(link, **result, argv);
}

}  // namespace
}  // namespace mlird

int main(int argc, char** argv) {
  mlird::DeclareFlags();
  const std::optional<mlird::LitLink> link = mlird::LitLink::OfThisProcess();
  absl::StatusOr<mlird::v1::JobResult> result =
      absl::PermissionDeniedError("only your own server runs a program by its path");
  if (!link || link->program().empty())
    result = mlird::RunSealed(mlird::BareJob({argv, argv + argc}, ""));
  mlird::Exit(link, result, argv);
}
