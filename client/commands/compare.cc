#include <future>

#include "client/compare/differences.h"
#include "client/compare/parting.h"
#include "client/compare/render.h"
#include "client/flags/emit_flags.h"
#include "client/flags/job_flags.h"
#include "client/render/exit_codes.h"
#include "client/render/result.h"
#include "lib/base/status_macros.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

absl::StatusOr<v1::ComparedRun> RunOn(Client& client, v1::Job job, const std::string& toolchain) {
  v1::ComparedRun run;
  run.set_toolchain(ValidUtf8(toolchain));
  job.set_toolchain(run.toolchain());
  MLIRD_ASSIGN_OR_RETURN(*run.mutable_result(), client.Compile(job));
  return run;
}

// The exit code that the worse of the two runs would have alone.
int WorseExitCode(const v1::Comparison& comparison) {
  return std::max(ExitCodeOf(comparison.runs(0).result()), ExitCodeOf(comparison.runs(1).result()));
}

class CompareCommand : public Command {
 public:
  void AddFlags(Flags& flags) override {
    job_flags_.AddWithoutToolchainTo(flags);
    flags.List("--toolchain", "NAME", &toolchains_,
               "A compiler to compare; give two. Exits with 0 if they agree, with 1 if not, and "
               "with 3 or 4 if either crashes or meets a limit");
    emit_flags_.AddTo(flags);
    flags.Switch("--diff", &whole_diffs_, "Print each diff whole, and not only its start");
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    if (toolchains_.size() != 2 || toolchains_[0].empty() || toolchains_[1].empty()) {
      return absl::InvalidArgumentError(
          "name two toolchains, as in '--toolchain default --toolchain mine'; 'mlird toolchains' "
          "lists them");
    }
    Client client;
    // Sealed, so that neither run writes files over the other's, or over the user's.
    MLIRD_ASSIGN_OR_RETURN(v1::Job job,
                           job_flags_.MakeJob(invocation, client, /*always_sealed=*/true));
    emit_flags_.ApplyTo(job);
    job.clear_called_as();  // The flags choose the toolchains, and the command's first word does
                            // not.
    MLIRD_ASSIGN_OR_RETURN(const v1::Comparison comparison, Compare(client, job));
    MLIRD_RETURN_IF_ERROR(
        invocation.json ? PrintJson(comparison)
                        : Print(RenderComparison(comparison, whole_diffs_, Painter::ForOutput())));
    if (WorseExitCode(comparison) >= kExitCrash) return WorseExitCode(comparison);
    return comparison.agree() ? kExitOk : kExitCompileError;
  }

 private:
  absl::StatusOr<v1::Comparison> Compare(Client& client, const v1::Job& job) const {
    auto second =
        std::async(std::launch::async, [&] { return RunOn(client, job, toolchains_[1]); });
    v1::Comparison comparison;
    v1::ComparedRun& a = *comparison.add_runs();
    v1::ComparedRun& b = *comparison.add_runs();
    MLIRD_ASSIGN_OR_RETURN(a, RunOn(client, job, toolchains_[0]));
    MLIRD_ASSIGN_OR_RETURN(b, second.get());

    for (v1::Difference& difference : FindDifferences(a, b)) {
      *comparison.add_differences() = std::move(difference);
    }
    for (v1::ComparedRun& run : *comparison.mutable_runs()) {
      run.mutable_result()->clear_output();
      run.mutable_result()->clear_files();
    }
    if (comparison.differences().empty()) {
      comparison.set_agree(WorseExitCode(comparison) < kExitLimit);
    } else if (const auto parting = FindParting(client, job, a.toolchain(), b.toolchain());
               parting.ok()) {
      *comparison.mutable_parting() = *parting;
    } else {
      comparison.set_no_parting_reason(ValidUtf8(std::string(parting.status().message())));
    }
    return comparison;
  }

  JobFlags job_flags_;
  EmitFlags emit_flags_;
  std::vector<std::string> toolchains_;
  bool whole_diffs_ = false;
};

const CommandRegistration kRegistration({
    .order = 74,
    .name = "compare",
    .summary = "Run a job on two compilers, and show the first pass at which they part",
    .examples =
        R"(  mlird compare model.mlir -p @lower.pipeline --toolchain before --toolchain after
  mlird compare --toolchain mlir-19 --toolchain default -- mlir-opt model.mlir --canonicalize
  mlird compare model.mlir -p @lower.pipeline --emit=asm --toolchain before --toolchain after)",
    .takes_job = true,
    .create = MakeCommand<CompareCommand>,
});

}  // namespace
}  // namespace mlird
