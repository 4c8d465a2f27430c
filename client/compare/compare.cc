#include "mlird/compare.h"

#include <future>

#include "client/api/caller_process.h"
#include "client/compare/differences.h"
#include "client/compare/parting.h"
#include "lib/base/status_macros.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

absl::Status Run(Client& client, const v1::Job& job, v1::ComparedRun& run) {
  MLIRD_ASSIGN_OR_RETURN(*run.mutable_result(), client.Compile(JobOf(run, job)));
  return absl::OkStatus();
}

// `comparison` has its two runs, without their results.
absl::StatusOr<v1::Comparison> Complete(Client& client, const v1::Job& job,
                                        v1::Comparison comparison) {
  if (job.has_open()) return absl::InvalidArgumentError("only a sealed job can be compared");
  v1::ComparedRun& a = *comparison.mutable_runs(0);
  v1::ComparedRun& b = *comparison.mutable_runs(1);
  auto later = std::async(std::launch::async, [&] { return Run(client, job, b); });
  MLIRD_RETURN_IF_ERROR(Run(client, job, a));
  MLIRD_RETURN_IF_ERROR(later.get());

  for (v1::Difference& difference : FindDifferences(a, b)) {
    *comparison.add_differences() = std::move(difference);
  }
  for (v1::ComparedRun& run : *comparison.mutable_runs()) {
    run.mutable_result()->clear_output();
    run.mutable_result()->clear_files();
  }
  if (comparison.differences().empty()) {
    comparison.set_agree(a.result().outcome() <= v1::OUTCOME_CRASHED);
  } else if (const auto parting = FindParting(client, job, a, b); parting.ok()) {
    *comparison.mutable_parting() = *parting;
  } else {
    comparison.set_no_parting_reason(ValidUtf8(std::string(parting.status().message())));
  }
  return comparison;
}

}  // namespace

absl::StatusOr<v1::Comparison> CompareToolchains(Client& client, v1::Job job,
                                                 const std::string& first,
                                                 const std::string& second) {
  job.clear_called_as();  // The command's first word does not choose the toolchain here.
  v1::Comparison comparison;
  for (const std::string& toolchain : {first, second}) {
    v1::ComparedRun& run = *comparison.add_runs();
    run.set_toolchain(ToolchainField(toolchain));
    run.set_name(run.toolchain());
  }
  return Complete(client, job, std::move(comparison));
}

absl::StatusOr<v1::Comparison> ComparePipelines(Client& client, v1::Job job,
                                                const std::string& first,
                                                const std::string& second) {
  job.clear_pipeline();
  v1::Comparison comparison;
  for (const std::string& pipeline : {first, second}) {
    v1::ComparedRun& run = *comparison.add_runs();
    run.set_toolchain(job.toolchain().empty() ? "default" : job.toolchain());
    run.set_pipeline(pipeline);
    run.set_name("pipeline " + std::to_string(comparison.runs_size()));
  }
  return Complete(client, job, std::move(comparison));
}

}  // namespace mlird
