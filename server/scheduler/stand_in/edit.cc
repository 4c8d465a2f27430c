// The compiler prints the module in the generic form. mlird's own worker, which can read that form
// of any dialect and version, edits it. Then the compiler reads the edits back, which verifies them
// and gives them their custom form again.

#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"
#include "lib/job/command.h"
#include "server/scheduler/stand_in/answers.h"

namespace mlird {
namespace {

using internal::EditedModule;

absl::StatusOr<Heard> Reprint(const Question& asked, std::string text, const internal::IrForm& form,
                              bool is_split) {
  v1::Job job = asked.job;
  job.set_input(std::move(text));
  internal::ListenRequest request;
  request.set_plain_texts(true);
  request.add_flags("--allow-unregistered-dialect");
  request.add_flags("--mlir-disable-threading");
  if (form.generic()) request.add_flags(kGenericForm);
  if (form.locations()) request.add_flags(kWithLocations);
  if (form.no_implicit_module()) request.add_flags("--no-implicit-module");
  if (is_split) request.add_flags("--split-input-file");
  return asked.tool.Print(job, "", request);
}

}  // namespace

absl::StatusOr<JobRun> Answer(const Question& asked, const internal::EditTask& task) {
  internal::EditTask foreign = task;
  foreign.set_is_foreign(true);
  foreign.mutable_form()->set_generic(true);
  foreign.mutable_form()->set_unverified(true);
  MLIRD_ASSIGN_OR_RETURN(Heard generic, Reprint(asked, asked.job.input(), foreign.form(), false));
  if (generic.dumps.size() != 1 || generic.dumps[0].id() == 0) return std::move(generic.run);

  v1::Job editing = asked.job;
  editing.clear_command();
  editing.add_command(ToolName(Tool::kOpt));
  editing.set_input(std::move(*generic.dumps[0].mutable_text()));
  RunOptions options;
  options.task.emplace().PackFrom(foreign);
  MLIRD_ASSIGN_OR_RETURN(JobRun run, asked.tool.run_own(editing, options));

  std::vector<EditedModule> modules;
  std::string all;
  size_t parts = 0;
  for (const google::protobuf::Any& said : std::exchange(run.extensions, {})) {
    if (!said.Is<EditedModule>()) {
      asked.on_extension(said);
    } else if (said.UnpackTo(&modules.emplace_back()) && !modules.back().text().empty()) {
      absl::StrAppend(&all, parts++ == 0 ? "" : "// -----\n", modules.back().text());
    }
  }
  Heard judged;
  if (parts > 0) {
    MLIRD_ASSIGN_OR_RETURN(judged, Reprint(asked, std::move(all), task.form(), parts > 1));
    // One of them killed the compiler. The reducer then goes on after the first.
    if (judged.run.result.has_crash()) return std::move(judged.run);
  }
  if (judged.dumps.size() != parts) judged.dumps.assign(parts, {});
  auto printed = judged.dumps.begin();
  for (EditedModule& edited : modules) {
    if (!edited.text().empty()) edited.set_text(std::move(*(printed++)->mutable_text()));
    asked.Report(edited);
  }
  return run;
}

}  // namespace mlird
