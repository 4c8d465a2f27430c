#include "mlird/crashes.h"

#include "absl/strings/str_cat.h"
#include "client/flags/command.h"
#include "client/render/exit_codes.h"
#include "client/render/stored_crash.h"
#include "lib/base/process.h"
#include "lib/base/status_macros.h"

namespace mlird {
namespace {

class CrashesCommand : public Command {
 public:
  void AddFlags(Flags& flags) override {
    flags.Text("ACTION", "", &action_,
               "list (the default), show ID, export ID, replay [ID...] or rm ID...");
    flags.List("ID", "", &ids_, "A crash's id from the list, or the start of it");
    flags.Text("-o,--output", "FILE", &output_, "For export: write the Markdown bug report here");
    flags.Text("--reproducer", "FILE", &reproducer_,
               "For show and export: write the reproducer here");
    flags.Text("--toolchain", "NAME", &toolchain_,
               "For replay: the compiler to use (default: MLIRD_TOOLCHAIN, or the crash's own)");
    flags.Switch("--all", &all_, "For rm: remove every crash that you can see");
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    MLIRD_RETURN_IF_ERROR(CheckUsage());
    const absl::Status status = action_ == "list"     ? List(invocation)
                                : action_ == "replay" ? Replay(invocation)
                                : action_ == "rm"     ? Remove(invocation)
                                                      : ShowOrExport(invocation);
    MLIRD_RETURN_IF_ERROR(absl::IsNotFound(status) ? AsUsageError(status) : status);
    return kExitOk;
  }

 private:
  absl::Status CheckUsage() const {
    const bool is_of_one = action_ == "show" || action_ == "export";
    std::string mistake;
    if (!is_of_one && action_ != "list" && action_ != "replay" && action_ != "rm") {
      mistake = absl::StrCat("there is no action '", action_,
                             "'; write list, show ID, export ID, replay or rm ID");
    } else if (is_of_one && ids_.size() != 1) {
      mistake = action_ + " takes one ID; 'mlird crashes' lists them";
    } else if (action_ == "list" && !ids_.empty()) {
      mistake = "list takes no ID; for one crash, write 'mlird crashes show ID'";
    } else if (action_ == "rm" && ids_.empty() != all_) {
      mistake = "rm takes either IDs or --all; 'mlird crashes' lists them";
    } else if (output_ != "-" && action_ != "export") {
      mistake = "-o is for export; --reproducer FILE saves a reproducer";
    } else if (!reproducer_.empty() && !is_of_one) {
      mistake = "--reproducer is for show and export";
    } else if (toolchain_ && action_ != "replay") {
      mistake = "--toolchain is for replay";
    }
    return mistake.empty() ? absl::OkStatus() : absl::InvalidArgumentError(mistake);
  }

  absl::Status List(const Invocation& invocation) const {
    MLIRD_ASSIGN_OR_RETURN(const v1::ListCrashesResponse list, ListCrashes(invocation.client));
    return invocation.Answer(list, RenderCrashList(list));
  }

  absl::Status ShowOrExport(const Invocation& invocation) const {
    MLIRD_ASSIGN_OR_RETURN(const v1::StoredCrash stored, GetCrash(invocation.client, ids_[0]));
    if (!reproducer_.empty()) {
      if (stored.reproducer_bytes() == 0) {
        return absl::FailedPreconditionError("crash " + stored.id() + " has no stored reproducer");
      }
      MLIRD_RETURN_IF_ERROR(invocation.Save(reproducer_, stored.crash().reproducer().contents()));
    }
    if (output_ != "-") {
      MLIRD_RETURN_IF_ERROR(invocation.Save(output_, RenderBugReport(stored)));
    }
    if (invocation.json) return invocation.console.PrintJson(stored);
    if (action_ == "show")
      return invocation.console.Print(
          RenderStoredCrash(stored, invocation.console.OutputPainter()));
    return output_ == "-" ? invocation.console.Print(RenderBugReport(stored)) : absl::OkStatus();
  }

  absl::Status Replay(const Invocation& invocation) const {
    MLIRD_ASSIGN_OR_RETURN(const v1::ReplayCrashesResponse response,
                           ReplayCrashes(invocation.client, ids_,
                                         toolchain_.value_or(GetEnvironment("MLIRD_TOOLCHAIN"))));
    return invocation.Answer(response, RenderReplays(response));
  }

  absl::Status Remove(const Invocation& invocation) {
    if (all_) {
      MLIRD_ASSIGN_OR_RETURN(const v1::ListCrashesResponse list, ListCrashes(invocation.client));
      for (const v1::StoredCrash& stored : list.crashes()) ids_.push_back(stored.id());
    }
    MLIRD_ASSIGN_OR_RETURN(const v1::RemoveCrashesResponse removed,
                           RemoveCrashes(invocation.client, ids_));
    return invocation.Answer(removed,
                             absl::StrCat("Removed ", removed.ids_size(),
                                          removed.ids_size() == 1 ? " crash.\n" : " crashes.\n"));
  }

  std::string action_ = "list";
  std::vector<std::string> ids_;
  std::string output_ = "-";
  std::string reproducer_;
  std::optional<std::string> toolchain_;
  bool all_ = false;
};

const CommandRegistration kRegistration({
    .name = "crashes",
    .summary = "List, show, export, replay or remove the crashes seen, one row per bug",
    .examples = R"(  mlird crashes
  mlird crashes show 3fa9 --reproducer bug.mlir
  mlird crashes export 3fa9 -o bug.md
  mlird crashes replay
  mlird crashes rm 3fa9)",
    .create = MakeCommand<CrashesCommand>,
});

}  // namespace
}  // namespace mlird
