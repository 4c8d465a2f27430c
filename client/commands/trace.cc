#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/flags/job_flags.h"
#include "client/render/exit_codes.h"
#include "client/render/result.h"
#include "client/trace/export.h"
#include "client/trace/folder.h"
#include "client/trace/page.h"
#include "client/trace/print_tree.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/job/command.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

// For the page's title.
std::string InputName(const v1::Job& job) {
  const CommandLine line = CommandLineOf(job, job.working_directory());
  const bool is_piped = line.positionals.empty() || (InputIsStandard(job) && !job.input().empty());
  const std::string name = is_piped ? "-" : line.sure_positional.value_or(line.positionals.back());
  return name == "-" ? "trace" : name;
}

absl::Status WriteOutput(const Invocation& invocation, const std::string& path,
                         absl::string_view contents) {
  return path == "-" ? invocation.console.PrintContents(contents) : invocation.Save(path, contents);
}

class TraceCommand : public Command {
 public:
  void AddFlags(Flags& flags) override {
    job_flags_.AddTo(flags);
    flags.Switch("--diff", &diff_, "Print what each pass changed, as a unified diff");
    flags.Switch("--lineage", &lineage_,
                 "Print the ops that each pass made, changed and removed; or add them to --json");
    flags.Text("--dir", "DIR", &folder_,
               "Write the IR after each pass there, as --mlir-print-ir-tree-dir does");
    flags.Text("--html", "FILE", &page_, "Write one page with the tree and its diffs");
    flags.Text("--timeline", "FILE", &timeline_, "Write the passes' times by thread, for Perfetto");
    flags.Number(
        "--export", 0, std::numeric_limits<int32_t>::max(), &export_,
        "Print the whole module before step N, with a RUN line for the rest of the pipeline");
    flags.Text("-o,--output", "FILE", &output_,
               "Write the job's result, or what --export gives, here");
    flags.List("--pass", "NAME", &passes_,
               "Only this pass; repeat it, or give several with commas");
    flags.List("--symbol", "NAME", &symbols_,
               "Only passes on this symbol and the ops in it; may be repeated");
    flags.Switch("--changed,--changed-only", &changed_only_,
                 "Only passes that changed the IR or failed");
    flags.Switch("--before", &before_, "The IR before each pass: printed, or for --dir and --json");
    flags.Switch("--after", &after_, "The IR after each pass, likewise");
    flags.Switch("--no-ir", &no_ir_, "Leave the IR out of --json");
    flags.Switch("--elide,--elide-constants", &elide_, "Leave out the values of large constants");
    flags.Switch("--locations", &locations_, "Print each op's location");
    flags.Choice("--color", {"auto", "always", "never"}, &color_, "Colour the tree and its diffs");
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    MLIRD_RETURN_IF_ERROR(CheckFlags(invocation));
    // An export runs the job twice, and must not write its files.
    MLIRD_ASSIGN_OR_RETURN(v1::Job job,
                           job_flags_.MakeJob(invocation, /*always_sealed=*/export_ >= 0));
    return export_ >= 0 ? Export(invocation, job) : Trace(invocation, std::move(job));
  }

 private:
  absl::Status CheckFlags(const Invocation& invocation) const {
    for (const auto& [flag, value] :
         {std::pair("--dir", &folder_), std::pair("--html", &page_),
          std::pair("--timeline", &timeline_), std::pair("-o", &output_)}) {
      if (*value == "")
        return absl::InvalidArgumentError(absl::StrCat(flag, " is given an empty name"));
    }
    if (export_ >= 0 &&
        (diff_ || lineage_ || folder_ || page_ || timeline_ || before_ || after_ || elide_)) {
      return absl::InvalidArgumentError(
          "--export writes one whole module; leave out --diff, --lineage, --dir, --html, "
          "--timeline, "
          "--before, --after and --elide");
    }
    if (lineage_ && !invocation.json && (diff_ || PrintsIr())) {
      return absl::InvalidArgumentError(
          "one thing can stand under each step; leave out --lineage, or --diff, --before and "
          "--after");
    }
    const int printers = (invocation.json ? 1 : 0) + (diff_ ? 1 : 0) + (page_ == "-" ? 1 : 0) +
                         (timeline_ == "-" ? 1 : 0) + (output_ == "-" ? 1 : 0);
    if (printers > 1) {
      return absl::InvalidArgumentError(
          "only one of --json, --diff and a file named '-' can have standard output");
    }
    return folder_ ? CheckTraceFolder(Folder(invocation.folder)) : absl::OkStatus();
  }

  bool PrintsIr() const { return !diff_ && !folder_ && !page_ && (before_ || after_); }

  TraceFolder Folder(const std::filesystem::path& here) const {
    const auto at = [&](const std::optional<std::string>& name) {
      return name ? (here / *name).string() : "";
    };
    return {.path = at(folder_),
            .with_before = before_,
            .other_outputs = {at(page_), at(timeline_), at(output_)}};
  }

  v1::TraceOptions Options(bool json) const {
    v1::TraceOptions options;
    // A folder wants the IR before a pass for the case that the job dies in it.
    const bool by_default = (folder_ || (json && !no_ir_)) && !before_ && !after_;
    const bool both = diff_ || page_ || by_default;
    options.set_ir_before(both || before_);
    options.set_ir_after(both || after_);
    for (const std::string& list : passes_) {
      for (const absl::string_view name : absl::StrSplit(list, ',')) {
        options.add_passes(ValidUtf8(std::string(absl::StripAsciiWhitespace(name))));
      }
    }
    for (const std::string& name : symbols_)
      options.add_symbols(ValidUtf8(std::string(absl::StripPrefix(name, "@"))));
    options.set_changed_only(changed_only_);
    options.set_elide_constants(elide_);
    options.set_locations(locations_);
    // Nobody reads a model's weights on a page, which would hold them once for each step.
    options.set_elide_resources(page_ && !folder_ && !diff_ && !json);
    options.set_lineage(lineage_ || page_);
    options.set_pattern_times(true);
    return options;
  }

  absl::StatusOr<int> Trace(const Invocation& invocation, v1::Job job) const {
    v1::TraceRequest request;
    *request.mutable_job() = std::move(job);
    *request.mutable_options() = Options(invocation.json);
    request.set_with_output(output_.has_value());
    IrStore store;
    PageWriter page;
    const auto keep = [&](const v1::TraceIr& ir) {
      MLIRD_RETURN_IF_ERROR(store.Add(ir));
      return page_ ? page.Add(ir.id(), store) : absl::OkStatus();
    };
    MLIRD_ASSIGN_OR_RETURN(v1::TraceTree tree, TraceJob(invocation.client, request, keep));
    if (lineage_ && !tree.steps().empty() && !tree.steps(0).has_lineage()) {
      return absl::FailedPreconditionError(
          "this toolchain does not say which op became which, as it has no 'blame' in 'mlird "
          "toolchains'; leave out --lineage");
    }
    absl::Status written = WriteFiles(invocation, request.job(), tree, store, page);
    tree.mutable_result()->clear_output();
    if (invocation.json) {
      MLIRD_RETURN_IF_ERROR(written);
      for (const uint64_t id : no_ir_ ? std::vector<uint64_t>() : TextIds(tree)) {
        MLIRD_ASSIGN_OR_RETURN(const std::string text, store.Text(id));
        v1::TraceText& entry = *tree.add_texts();
        entry.set_id(id);
        entry.set_text(ValidUtf8(text));
      }
      MLIRD_RETURN_IF_ERROR(invocation.console.PrintJson(tree));
    } else {
      if (page_ != "-" && timeline_ != "-" && output_ != "-")
        written.Update(Show(invocation, tree, store));
      PrintJobMessages(tree.result(), invocation.console);
      WarnIfEmpty(invocation, tree);
      MLIRD_RETURN_IF_ERROR(written);
    }
    return ExitCodeOf(tree.result());
  }

  absl::Status WriteFiles(const Invocation& invocation, const v1::Job& job,
                          const v1::TraceTree& tree, const IrStore& store, PageWriter& page) const {
    if (folder_) MLIRD_RETURN_IF_ERROR(WriteTraceFolder(Folder(invocation.folder), tree, store));
    if (page_) {
      MLIRD_ASSIGN_OR_RETURN(const std::string html, page.Render(InputName(job), tree, store));
      MLIRD_RETURN_IF_ERROR(WriteOutput(invocation, *page_, html));
    }
    if (timeline_) MLIRD_RETURN_IF_ERROR(WriteOutput(invocation, *timeline_, RenderTimeline(tree)));
    if (output_ && tree.result().outcome() == v1::OUTCOME_OK) {
      MLIRD_RETURN_IF_ERROR(WriteOutput(invocation, *output_, tree.result().output()));
    }
    return KeepReturnedFiles(job, tree.result(), invocation);
  }

  absl::Status Show(const Invocation& invocation, const v1::TraceTree& tree,
                    const IrStore& store) const {
    StepDetail detail = diff_ ? StepDetail::kDiff : StepDetail::kNone;
    if (PrintsIr()) detail = StepDetail::kIr;
    if (lineage_) detail = StepDetail::kLineage;
    return PrintTree(
        tree, store, detail,
        color_ == "auto" ? invocation.console.OutputPainter() : Painter(color_ == "always"),
        invocation.console);
  }

  void WarnIfEmpty(const Invocation& invocation, const v1::TraceTree& tree) const {
    const auto is_pass = [](const v1::TraceStep& step) {
      return step.state() != v1::STEP_STATE_INPUT;
    };
    if (tree.result().outcome() != v1::OUTCOME_OK || std::ranges::any_of(tree.steps(), is_pass))
      return;
    invocation.console.PrintToError(
        passes_.empty() && symbols_.empty() && !changed_only_
            ? "mlird: warning: the job ran no pass\n"
            : "mlird: warning: no pass is left by --pass, --symbol and --changed; leave "
              "them out to see all\n");
  }

  absl::StatusOr<int> Export(const Invocation& invocation, const v1::Job& job) const {
    MLIRD_ASSIGN_OR_RETURN(
        v1::ExportStepResponse response,
        ExportNumberedStep(invocation.client, job, export_, locations_, invocation.console));
    const bool is_exported = !response.module().empty();
    const bool to_file = output_.value_or("-") != "-";
    if (is_exported && to_file) {
      MLIRD_RETURN_IF_ERROR(WriteOutput(invocation, *output_, response.module()));
      response.clear_module();
    }
    if (invocation.json) {
      MLIRD_RETURN_IF_ERROR(invocation.console.PrintJson(response));
    } else if (is_exported) {
      MLIRD_RETURN_IF_ERROR(invocation.console.PrintContents(response.module()));
    } else {
      PrintJobMessages(response.result(), invocation.console);
      invocation.console.PrintToError(
          absl::StrCat("mlird: error: the job fails before all ops have got to step ", export_,
                       "; export the step that fails\n"));
    }
    return is_exported ? kExitOk : std::max(ExitCodeOf(response.result()), kExitCompileError);
  }

  JobFlags job_flags_;
  bool diff_ = false;
  bool lineage_ = false;
  std::optional<std::string> folder_;
  std::optional<std::string> page_;
  std::optional<std::string> timeline_;
  std::optional<std::string> output_;
  int64_t export_ = -1;
  std::vector<std::string> passes_;
  std::vector<std::string> symbols_;
  bool changed_only_ = false;
  bool before_ = false;
  bool after_ = false;
  bool no_ir_ = false;
  bool elide_ = false;
  bool locations_ = false;
  std::string color_ = "auto";
};

const CommandRegistration kRegistration({
    .name = "trace",
    .summary = "Show what each pass did: as a tree, as diffs, in a folder or on a page",
    .examples = R"(  mlird trace model.mlir -p @lower.pipeline
  mlird trace model.mlir -p @lower.pipeline --diff --pass cse --symbol main
  mlird trace model.mlir -p @lower.pipeline --html trace.html --dir trace
  mlird trace model.mlir -p @lower.pipeline --export 7 -o step7.mlir
  mlird trace --changed -- mlir-opt model.mlir --inline --cse)",
    .takes_job = true,
    .create = MakeCommand<TraceCommand>,
});

}  // namespace
}  // namespace mlird
