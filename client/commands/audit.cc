#include "mlird/audit.h"

#include "absl/strings/str_cat.h"
#include "client/flags/job_flags.h"
#include "client/render/audit.h"
#include "client/render/exit_codes.h"
#include "client/render/result.h"
#include "lib/base/status_macros.h"

namespace mlird {
namespace {

class AuditCommand : public Command {
 public:
  void AddFlags(Flags& flags) override { job_flags_.AddTo(flags); }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    MLIRD_ASSIGN_OR_RETURN(const v1::Job job,
                           job_flags_.MakeJob(invocation, /*always_sealed=*/true));
    MLIRD_ASSIGN_OR_RETURN(v1::AuditResponse response, Audit(invocation.client, job));
    v1::JobResult& result = *response.mutable_result();
    result.clear_output();
    result.clear_files();
    if (!invocation.json) PrintJobMessages(result, invocation.console);

    const Painter paint = invocation.console.OutputPainter();
    std::string text = RenderFindings(response, paint);
    if (response.findings().empty() && result.outcome() <= v1::OUTCOME_CRASHED) {
      absl::StrAppend(&text, paint(Color::kGreen, "Nothing was found"), " in ",
                      Counted(response.pass_runs(), "run of a pass", "runs of passes"),
                      result.outcome() == v1::OUTCOME_OK ? ".\n" : ", but the job itself fails.\n");
    }
    MLIRD_RETURN_IF_ERROR(invocation.Answer(response, text));
    return response.findings().empty() ? ExitCodeOf(result) : kExitCompileError;
  }

 private:
  JobFlags job_flags_;
};

const CommandRegistration kRegistration({
    .name = "audit",
    .summary = "Look for faults of passes that an ordinary run can miss",
    .examples = R"(  mlird audit model.mlir -p @lower.pipeline
  mlird audit -- mlir-opt test.mlir --split-input-file --canonicalize
  mlird batch tests.jsonl --audit

It finds uses of freed and uninitialised memory, results that depend on addresses or threads, text
that does not parse back, and invalid IR. It exits with 1 if it finds any, and else as compile does.)",
    .takes_job = true,
    .create = MakeCommand<AuditCommand>,
});

}  // namespace
}  // namespace mlird
