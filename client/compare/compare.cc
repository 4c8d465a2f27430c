#include "mlird/compare.h"

#include <future>

#include "client/api/caller_process.h"
#include "client/compare/differences.h"
#include "client/compare/parting.h"
#include "lib/base/status_macros.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

absl::StatusOr<v1::ComparedRun> RunOn(Client& client, v1::Job job, const std::string& toolchain) {
  v1::ComparedRun run;
  run.set_toolchain(ToolchainField(toolchain));
  job.set_toolchain(run.toolchain());
  MLIRD_ASSIGN_OR_RETURN(*run.mutable_result(), client.Compile(job));
  return run;
}

}  // namespace

absl::StatusOr<v1::Comparison> CompareToolchains(Client& client, v1::Job job,
                                                 const std::string& first,
                                                 const std::string& second) {
  if (job.has_open()) return absl::InvalidArgumentError("only a sealed job can be compared");
  job.clear_called_as();  // The command's first word does not choose the toolchain here.
  auto later = std::async(std::launch::async, [&] { return RunOn(client, job, second); });
  v1::Comparison comparison;
  v1::ComparedRun& a = *comparison.add_runs();
  v1::ComparedRun& b = *comparison.add_runs();
  MLIRD_ASSIGN_OR_RETURN(a, RunOn(client, job, first));
  MLIRD_ASSIGN_OR_RETURN(b, later.get());

  for (v1::Difference& difference : FindDifferences(a, b)) {
    *comparison.add_differences() = std::move(difference);
  }
  for (v1::ComparedRun& run : *comparison.mutable_runs()) {
    run.mutable_result()->clear_output();
    run.mutable_result()->clear_files();
  }
  if (comparison.differences().empty()) {
    comparison.set_agree(a.result().outcome() <= v1::OUTCOME_CRASHED);
  } else if (const auto parting = FindParting(client, job, a.toolchain(), b.toolchain());
             parting.ok()) {
    *comparison.mutable_parting() = *parting;
  } else {
    comparison.set_no_parting_reason(ValidUtf8(std::string(parting.status().message())));
  }
  return comparison;
}

}  // namespace mlird
