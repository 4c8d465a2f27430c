// A command of `mlird`. Each has a file, in which it registers itself.

#ifndef MLIRD_CLIENT_FLAGS_COMMAND_H_
#define MLIRD_CLIENT_FLAGS_COMMAND_H_

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/render/output.h"
#include "lib/base/flags.h"
#include "mlird/client.h"

namespace mlird {

// What a command is given besides its own flags. A command uses neither the process's streams nor
// its working folder, so that many can run in one process.
struct Invocation {
  Client& client;
  Console console;
  // A file that the user names is at `folder / name`. Empty: the process's working folder.
  std::filesystem::path folder;
  // Whether the client serves other commands too, and so is worth connecting.
  bool shares_client = false;

  bool json = false;
  // For a command that takes a job: the words after "--", if that was given.
  std::optional<std::vector<std::string>> stock_command;
  // For a command that takes a job: flags such as --mlir-print-debuginfo, to go with -p.
  std::vector<std::string> stock_flags;

  // Prints `response` with --json, and else `text`.
  absl::Status Answer(const google::protobuf::Message& response, absl::string_view text) const;
  // Writes a file that the user named.
  absl::Status Save(const std::string& name, absl::string_view contents) const;
};

class Command {
 public:
  virtual ~Command() = default;

  virtual void AddFlags(Flags& /*flags*/) {}

  // Returns the exit code. An error is printed, and exits as ExitCodeOf() says.
  virtual absl::StatusOr<int> Run(const Invocation& invocation) = 0;
};

struct CommandInfo {
  const char* name;
  const char* summary;
  // Lines for the end of its help, each indented by two spaces.
  const char* examples;
  bool takes_job = false;
  std::unique_ptr<Command> (*create)();
};

template <typename T>
std::unique_ptr<Command> MakeCommand() {
  return std::make_unique<T>();
}

// Define one at namespace scope, and give its name a place in kHelpOrder in command.cc.
struct CommandRegistration {
  explicit CommandRegistration(const CommandInfo& info);
};

// In their order.
const std::vector<CommandInfo>& AllCommands();

// Does what `mlird ARGUMENTS...` says, and returns the exit code.
int RunCommandLine(const std::vector<std::string>& arguments, Invocation invocation);

}  // namespace mlird

#endif  // MLIRD_CLIENT_FLAGS_COMMAND_H_
