#include "mlird/toolchains.h"

#include <unistd.h>

#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/flags/command.h"
#include "client/render/exit_codes.h"
#include "client/render/toolchains.h"
#include "lib/base/process.h"
#include "lib/base/status_macros.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

namespace fs = std::filesystem;

// Links are not resolved, so that pointing one at another build changes the toolchain.
absl::StatusOr<std::string> Absolute(const fs::path& folder, const std::string& path) {
  std::error_code error;
  std::string absolute =
      fs::absolute(folder / (path.starts_with("./") ? path.substr(2) : path), error);
  if (error) return absl::InvalidArgumentError(absl::StrCat("'", path, "' is not a path"));
  if (ValidUtf8(absolute) != absolute) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the path '", ValidUtf8(absolute), "' is not UTF-8; give a link to it whose path is"));
  }
  return absolute;
}

// A name without a slash is a file here, or else a program on the PATH.
std::string FindProgram(const fs::path& here, const std::string& name) {
  std::error_code error;
  if (absl::StrContains(name, '/') || fs::is_regular_file(here / name, error)) return name;
  for (const absl::string_view folder :
       absl::StrSplit(GetEnvironment("PATH"), ':', absl::SkipEmpty())) {
    std::string path = absl::StrCat(folder, "/", name);
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return name;
}

class ToolchainsCommand : public Command {
 public:
  void AddFlags(Flags& flags) override {
    flags.Text("ACTION", "", &action_, "list (the default), add or rm");
    flags.Text("NAME", "", &name_, "The toolchain");
    flags.Text("PATH", "", &program_,
               "For add: a program such as my-opt. Without it, the plugins go into mlir-opt");
    flags.List("--pass-plugin,--load-pass-plugin", "FILE", &pass_plugins_,
               "For add: load this pass plugin; may be repeated");
    flags.List("--dialect-plugin,--load-dialect-plugin", "FILE", &dialect_plugins_,
               "For add: load this dialect plugin; may be repeated");
    flags.Switch("--no-probes", &no_probes_,
                 "For add: use nothing but the program's own flags, even where probes would work");
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    if (action_ != "list" && action_ != "add" && action_ != "rm") {
      if (!name_.empty()) {
        return absl::InvalidArgumentError("there is no action '" + action_ +
                                          "'; write list, add or rm");
      }
      name_ = std::exchange(action_, "list");
    }
    const bool names_code =
        !program_.empty() || !pass_plugins_.empty() || !dialect_plugins_.empty();
    if (action_ == "add" && (name_.empty() || !names_code)) {
      return absl::InvalidArgumentError(
          "write 'mlird toolchains add NAME PATH', or give a name and a plugin");
    }
    if (action_ != "add" && names_code) {
      return absl::InvalidArgumentError("a program and plugins are for 'mlird toolchains add'");
    }
    if (action_ == "rm" && name_.empty()) {
      return absl::InvalidArgumentError("write 'mlird toolchains rm NAME'");
    }
    MLIRD_RETURN_IF_ERROR(action_ == "add"  ? Add(invocation)
                          : action_ == "rm" ? Remove(invocation)
                                            : List(invocation));
    return kExitOk;
  }

 private:
  absl::Status List(const Invocation& invocation) {
    MLIRD_ASSIGN_OR_RETURN(const auto response, ListToolchains(invocation.client, name_));
    return invocation.Answer(
        response, RenderToolchains({response.toolchains().begin(), response.toolchains().end()},
                                   invocation.console.OutputPainter()));
  }

  absl::Status Add(const Invocation& invocation) {
    v1::Toolchain toolchain;
    toolchain.set_name(ValidUtf8(name_));
    toolchain.set_no_probes(no_probes_);
    if (!program_.empty()) {
      MLIRD_ASSIGN_OR_RETURN(*toolchain.mutable_program(),
                             Absolute(invocation.folder, FindProgram(invocation.folder, program_)));
    }
    for (const std::string& path : pass_plugins_) {
      MLIRD_ASSIGN_OR_RETURN(*toolchain.add_pass_plugins(), Absolute(invocation.folder, path));
    }
    for (const std::string& path : dialect_plugins_) {
      MLIRD_ASSIGN_OR_RETURN(*toolchain.add_dialect_plugins(), Absolute(invocation.folder, path));
    }
    // So that what runs in this shell runs in the server, whose folder is another.
    for (const absl::string_view folder :
         absl::StrSplit(GetEnvironment("LD_LIBRARY_PATH"), ':', absl::SkipEmpty())) {
      MLIRD_ASSIGN_OR_RETURN(const std::string absolute,
                             Absolute(invocation.folder, std::string(folder)));
      std::string& path = *toolchain.mutable_library_path();
      absl::StrAppend(&path, path.empty() ? "" : ":", absolute);
    }
    MLIRD_ASSIGN_OR_RETURN(const auto response,
                           AddToolchain(invocation.client, std::move(toolchain)));
    if (invocation.json) return invocation.console.PrintJson(response);
    MLIRD_RETURN_IF_ERROR(invocation.console.Print(
        RenderToolchains({response.status()}, invocation.console.OutputPainter())));
    if (!response.status().error().empty()) {
      invocation.console.PrintToError(
          "mlird: warning: it is added, but does not start; each job tries it again\n");
    }
    return absl::OkStatus();
  }

  absl::Status Remove(const Invocation& invocation) {
    MLIRD_RETURN_IF_ERROR(RemoveToolchain(invocation.client, name_));
    return invocation.json ? invocation.console.PrintJson(v1::RemoveToolchainResponse())
                           : absl::OkStatus();
  }

  std::string action_ = "list";
  std::string name_;
  std::string program_;
  bool no_probes_ = false;
  std::vector<std::string> pass_plugins_;
  std::vector<std::string> dialect_plugins_;
};

const CommandRegistration kRegistration({
    .name = "toolchains",
    .summary = "List the compilers that the server offers, or add or remove one",
    .examples = R"(  mlird toolchains
  mlird toolchains add my-opt build/bin/my-opt
  mlird toolchains add 19 /usr/bin/mlir-opt-19
  mlird toolchains add mine --dialect-plugin mine.so --pass-plugin mine.so
  mlird toolchains rm 19)",
    .create = MakeCommand<ToolchainsCommand>,
});

}  // namespace
}  // namespace mlird
