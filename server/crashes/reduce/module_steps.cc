#include <algorithm>

#include "lib/base/status_macros.h"
#include "lib/job/plugins.h"
#include "mlird/internal/edit.pb.h"
#include "server/crashes/reduce/steps.h"

namespace mlird {
namespace {

using internal::EditedModule;
using internal::EditTask;

constexpr uint64_t kAll = UINT64_MAX;
// Deeper than this, unwrapping regions brings ops within reach.
constexpr uint32_t kMaxDepths = 32;

// In the order in which they are tried: first what removes most for the fewest trials.
constexpr internal::EditKind kKinds[] = {
    internal::EDIT_KIND_ERASE_OPS,       internal::EDIT_KIND_EMPTY_REGIONS,
    internal::EDIT_KIND_CUT_BRANCHES,    internal::EDIT_KIND_UNWRAP_REGIONS,
    internal::EDIT_KIND_ERASE_USERS,     internal::EDIT_KIND_FOLD_OPS,
    internal::EDIT_KIND_BYPASS_OPS,      internal::EDIT_KIND_DROP_RESULTS,
    internal::EDIT_KIND_DROP_ARGUMENTS,  internal::EDIT_KIND_DROP_OPERANDS,
    internal::EDIT_KIND_DROP_ATTRIBUTES, internal::EDIT_KIND_SHRINK_ATTRIBUTES,
    internal::EDIT_KIND_DROP_LOCATIONS};

// What one child made of an EditTask.
struct Edits {
  // Unset if it could not read the module.
  std::optional<internal::EditSurvey> survey;
  std::vector<EditedModule> modules;
  v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;
};

absl::StatusOr<Edits> RunEditor(JobRunner& runner, Limits limits, const Case& failing,
                                EditTask task) {
  // The input may be one that hangs the parser or the printer.
  constexpr double kBytesPerSecond = 256 * kKiB;
  limits.timeout =
      std::min(limits.timeout, absl::Seconds(3 + failing.input.size() / kBytesPerSecond));
  v1::Job job;
  job.add_command(ToolName(Tool::kOpt));
  for (const std::string& flag : failing.flags) {
    if (IsPluginFlag(flag)) job.add_command(flag);
  }
  job.set_input(failing.input);
  job.set_toolchain(failing.settings.toolchain());
  task.mutable_form()->set_no_implicit_module(HasFlag(failing, "no-implicit-module"));
  RunOptions options;
  options.task.emplace().PackFrom(task);
  MLIRD_ASSIGN_OR_RETURN(const JobRun run, runner.Run(WithLimits(std::move(job), limits), options));

  Edits edits = {.outcome = run.result.outcome()};
  for (const google::protobuf::Any& said : run.extensions) {
    if (said.Is<internal::EditSurvey>()) said.UnpackTo(&edits.survey.emplace());
    if (said.Is<EditedModule>()) said.UnpackTo(&edits.modules.emplace_back());
  }
  return edits;
}

EditTask Reprinting(bool generic, bool locations, bool unverified) {
  EditTask task;
  task.mutable_form()->set_generic(generic);
  task.mutable_form()->set_locations(locations);
  task.mutable_form()->set_unverified(unverified);
  task.set_chunk(1);
  task.set_end(1);
  task.set_wanted(1);
  return task;
}

class ModuleShrinker {
 public:
  ModuleShrinker(JobRunner& runner, const Limits& limits, Search& search)
      : runner_(runner), limits_(limits), search_(search) {}

  // Makes the best the plainest form of itself that still fails.
  bool ChooseForm() {
    // Whether the module is valid, and whether it can be read without that check.
    std::optional<bool> readable[2];
    for (const EditTask& task : {Reprinting(false, false, false), Reprinting(true, false, false),
                                 Reprinting(false, true, false), Reprinting(true, true, false),
                                 Reprinting(true, false, true), Reprinting(true, true, true)}) {
      const bool unverified = task.form().unverified();
      if (readable[unverified] == false || (unverified && readable[0] == true)) continue;
      task_ = task;
      task_.set_is_program(search_.is_program());
      Edits edits = Edit();
      if (edits.outcome > v1::OUTCOME_CRASHED) break;  // Another form would take as long.
      readable[unverified] = edits.survey.has_value();
      if (!edits.modules.empty() && Offer(edits.modules[0])) return true;
    }
    return false;
  }

  void Shrink() {
    for (const internal::EditKind kind : kKinds) {
      if (kind == internal::EDIT_KIND_DROP_LOCATIONS && !task_.form().locations()) continue;
      if (kind == internal::EDIT_KIND_ERASE_USERS && search_.is_program()) continue;
      const bool has_depth =
          kind == internal::EDIT_KIND_ERASE_OPS || kind == internal::EDIT_KIND_ERASE_USERS;
      task_.set_kind(kind);
      task_.set_depth(0);
      do {
        for (size_t chunk = kAll; chunk > 0;) {
          const uint64_t sites = CutChunks(chunk);
          chunk = search_.NextChunk(chunk == kAll ? survey_.sites() : chunk, sites);
        }
        task_.set_depth(task_.depth() + 1);
      } while (has_depth && task_.depth() < std::min(survey_.depths(), kMaxDepths));
    }
  }

 private:
  Edits Edit() {
    if (search_.IsOver()) return {};
    absl::StatusOr<Edits> edits = RunEditor(runner_, limits_, search_.best(), task_);
    search_.Fail(edits.status());
    return std::move(edits).value_or(Edits());
  }

  bool Offer(EditedModule& edited) {
    if (edited.text().empty()) return false;
    Case candidate = search_.best();
    candidate.input = std::move(*edited.mutable_text());
    Search::Point point = {std::move(candidate), edited.ops()};
    return task_.kind() == internal::EDIT_KIND_REPRINT ? search_.OfferAgain(std::move(point))
                                                       : search_.Offer(std::move(point));
  }

  // Goes once over all sites, `chunk` at a time. Returns how many there were when it last looked.
  uint64_t CutChunks(uint64_t chunk) {
    // Those after one that is taken are wasted, but a child costs more than a few small ones.
    constexpr size_t kBatchBytes = 64 * kKiB;
    task_.set_chunk(chunk);
    for (uint64_t end = kAll; end > 0;) {
      task_.set_end(end);
      task_.set_wanted(std::clamp<size_t>(kBatchBytes / (search_.best().input.size() + 1), 2, 16));
      Edits edits = Edit();
      survey_ = edits.survey.value_or(internal::EditSurvey());
      end = std::min(end, survey_.sites());
      const bool taken = std::ranges::any_of(edits.modules, [&](EditedModule& edited) {
        end -= std::min(end, chunk);
        return Offer(edited);
      });
      // Past the chunk that the child died on.
      if (!taken && (edits.outcome != v1::OUTCOME_OK || edits.modules.empty())) {
        end -= std::min(end, chunk);
      }
    }
    return survey_.sites();
  }

  JobRunner& runner_;
  const Limits& limits_;
  Search& search_;
  EditTask task_;
  internal::EditSurvey survey_;
};

}  // namespace

bool ShrinkModule(JobRunner& runner, const Limits& server_limits, Search& search) {
  ModuleShrinker shrinker(runner, server_limits, search);
  if (!shrinker.ChooseForm()) return false;
  shrinker.Shrink();
  return true;
}

uint64_t CountOps(JobRunner& runner, const Limits& server_limits, const Case& failing) {
  EditTask task = Reprinting(true, false, true);
  task.set_wanted(0);
  const absl::StatusOr<Edits> edits = RunEditor(runner, server_limits, failing, task);
  return edits.ok() && edits->survey ? edits->survey->ops() : 0;
}

}  // namespace mlird
