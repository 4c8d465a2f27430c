#include "server/explain/bisect/reference.h"

#include "absl/strings/str_cat.h"
#include "lib/job/notes.h"
#include "server/explain/lower/plan.h"
#include "server/explain/lower/trials.h"

namespace mlird {
namespace {

// A script is a part of the work that is under suspicion.
void LeaveOutScripts(LoweringRules& rules) {
  for (LoweringRules::Rule& rule : *rules.mutable_rules()) {
    if (!rule.once()) continue;
    rule.set_spare(true);
    rules.add_harms()->set_passes(rule.step().passes());
  }
}

// The program may die because of a pass that the lowering needs. Then that pass may have an option
// with which it goes another way, and the rules keep that option.
std::optional<Observation> FindOtherWay(Lab& lab, const v1::Job& job, const std::string& pipeline,
                                        v1::BisectResponse& response) {
  const Plan plan = UsersPasses(pipeline);
  Trials trials(lab.runner(), job, absl::InfiniteDuration(), [] {});
  const auto& known = trials.passes().passes();
  for (LoweringRules::Rule& rule : *lab.rules.mutable_rules()) {
    std::string& passes = *rule.mutable_step()->mutable_passes();
    const std::string name = passes;
    const auto pass = std::ranges::find(known, name, &v1::PassDescription::name);
    const auto is_it = [&](const PlannedPass& planned) { return planned.pass.name == name; };
    if (rule.spare() || pass == known.end() || std::ranges::none_of(plan, is_it)) continue;
    for (const v1::PassOptionDescription& option : pass->options()) {
      if (option.type() != "bool" || option.is_list()) continue;
      passes = absl::StrCat(name, "{", option.name(),
                            option.default_value() == "true" ? "=false}" : "}");
      std::optional<Observation> other = lab.Observe(job.input());
      if (!other || !other->ends_well()) continue;
      // A program that is wrong itself may live by luck.
      const auto checked = lab.Observe(other->program.job, Lab::Build::kChecked);
      if (!checked || !checked->ends_well()) continue;
      response.add_caveats(absl::StrCat("The reference needs ", name,
                                        " too, and dies of it. It was lowered with ", passes,
                                        " instead, with which the program runs."));
      return other;
    }
    passes = name;
  }
  return std::nullopt;
}

}  // namespace

bool FindReference(Lab& lab, const std::string& input, v1::BisectResponse& response) {
  const v1::Job job = lab.JobFor(input, PrintPlan({}));
  LeaveOutScripts(lab.rules);
  std::optional<Observation> reference = lab.Observe(input);
  if (!reference) {
    lab.rules = UpstreamRules();
    reference = lab.Observe(input);
    if (reference) response.add_caveats("The reference needs the file's transform script too.");
  }
  if (!reference) {
    response.mutable_result()->set_outcome(v1::OUTCOME_FAILED);
    AddDiagnostic(
        v1::SEVERITY_ERROR,
        "the input cannot be made a program without the pipeline, so there is no reference; "
        "'mlird run' without -p says why",
        *response.mutable_result());
    return false;
  }
  if (reference->run().result().outcome() == v1::OUTCOME_PROGRAM_FAILED) {
    auto other = FindOtherWay(lab, job, reference->program.job.pipeline(), response);
    if (other) reference = std::move(other);
  }
  response.set_reference_pipeline(reference->program.job.pipeline());
  if (!reference->ends_well()) {
    Locate(lab.runner(), reference->program, reference->execution);
    *response.mutable_result() = reference->run().result();
    response.mutable_result()->clear_output();
    return false;
  }

  const std::optional<Observation> again = lab.Observe(reference->program, kOtherFill);
  lab.SetReference(*std::move(reference));
  const std::optional<Difference> difference = again ? lab.Differs(*again) : std::nullopt;
  if (!difference) return true;
  response.mutable_result()->set_outcome(v1::OUTCOME_PROGRAM_FAILED);
  response.set_differs_from_itself(true);
  response.set_difference(difference->sentence);
  response.set_detail(difference->detail);
  return false;
}

}  // namespace mlird
