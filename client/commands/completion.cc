// The scripts hold this build's commands and flags. They ask for the names of passes and dialects
// at each use, since those depend on the server.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/flags/command.h"
#include "client/render/exit_codes.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "nlohmann/json.hpp"

namespace mlird {
namespace {

constexpr char kBash[] =
    R"sh(# Completion of mlird for bash. In ~/.bashrc: source <(mlird completion bash)
_mlird() {
  # $2 is the word without its opening quote, and without a "--flag=" before it.
  local program=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]} head= names= name
  [[ $previous == [=@] ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  COMPREPLY=()
  if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
    names='@COMMANDS@'
  elif [[ $previous == -p || $previous == --pipeline || $previous == --pass-pipeline ]]; then
    if [[ $word == @* ]]; then
      mapfile -t COMPREPLY < <(compgen -P @ -f -- "${word#@}")
      compopt -o nospace 2>/dev/null
      return 0
    fi
    head=${word%"${word##*[(, ]}"}
    word=${word#"$head"}
    names=$("$program" passes --names 2>/dev/null)
    compopt -o nospace +o default 2>/dev/null
  elif [[ $word == -* ]]; then
    case $command in
@FLAGS@    esac
  else
    case $command in
      passes | dialects) names=$("$program" "$command" --names 2>/dev/null) ;;
      completion) names='bash zsh' ;;
    esac
  fi
  for name in $names; do
    [[ $name == "$word"* ]] && COMPREPLY+=("$head$name")
  done
  return 0
}
complete -o default -F _mlird mlird
)sh";

constexpr char kZsh[] = R"sh(#compdef mlird
# Completion of mlird for zsh. In ~/.zshrc, after compinit: source <(mlird completion zsh)
_mlird() {
  local program=${words[1]/#\~/$HOME} command=$words[2] names
  if ((CURRENT == 2)) || [[ $command == help ]]; then
    local -a commands=(
@SUMMARIES@    )
    _describe command commands
  elif [[ $words[CURRENT-1] == (-p|--pipeline|--pass-pipeline) ]] ||
    compset -P 1 '--(pass-|)pipeline='; then
    if compset -P @; then
      _files
    else
      compset -P '*[(, ]'
      names=$($program passes --names 2>/dev/null)
      compadd -S '' -- ${=names}
    fi
  elif [[ $PREFIX == -* ]]; then
    case $command in
@FLAGS@    esac
    compadd -- ${=names}
  elif [[ $command == (passes|dialects) ]]; then
    names=$($program $command --names 2>/dev/null)
    compadd -- ${=names}
  elif [[ $command == completion ]]; then
    compadd bash zsh
  else
    _files
  fi
}
# The first is the case where this is a file called _mlird in $fpath.
if [[ $funcstack[1] == _mlird ]]; then _mlird "$@"; else compdef _mlird mlird; fi
)sh";

std::string Script(const char* form) {
  std::vector<std::string> commands;
  std::string summaries;
  std::string cases;
  for (const CommandInfo& info : AllCommands()) {
    commands.emplace_back(info.name);
    absl::StrAppend(&summaries, "      ", ShellQuote(absl::StrCat(info.name, ":", info.summary)),
                    "\n");
    const std::unique_ptr<Command> command = info.create();
    Flags flags(info.name, "", "");
    command->AddFlags(flags);
    absl::StrAppend(&cases, "      ", info.name, ") names='", absl::StrJoin(flags.Names(), " "),
                    " --json' ;;\n");
  }
  return absl::StrReplaceAll(form, {{"@COMMANDS@", absl::StrJoin(commands, " ")},
                                    {"@SUMMARIES@", summaries},
                                    {"@FLAGS@", cases}});
}

class CompletionCommand : public Command {
 public:
  void AddFlags(Flags& flags) override {
    flags.Choice("SHELL", {"bash", "zsh"}, &shell_, "The shell that the script is for");
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    if (shell_.empty()) return absl::InvalidArgumentError("name the shell: bash or zsh");
    const std::string script = Script(shell_ == "bash" ? kBash : kZsh);
    nlohmann::json object;
    object["script"] = script;
    MLIRD_RETURN_IF_ERROR(
        invocation.console.Print(invocation.json ? object.dump(1) + "\n" : script));
    return kExitOk;
  }

 private:
  std::string shell_;
};

const CommandRegistration kRegistration({
    .name = "completion",
    .summary = "Print the script that completes commands and pass names in a shell",
    .examples = R"(  source <(mlird completion bash)
  source <(mlird completion zsh))",
    .create = MakeCommand<CompletionCommand>,
});

}  // namespace
}  // namespace mlird
