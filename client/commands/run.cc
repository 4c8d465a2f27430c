#include "mlird/run.h"

#include "absl/strings/str_cat.h"
#include "client/flags/program_flags.h"
#include "client/render/exit_codes.h"
#include "client/render/result.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

class RunCommand : public Command {
 public:
  void AddFlags(Flags& flags) override {
    program_flags_.AddTo(flags);
    flags.List("-o,--output", "FILE", &outputs_,
               "Write the next result to this .npy file, and do not print it");
    flags.Number("--repeat", 1, UINT32_MAX, &repeat_,
                 "Then time this many more calls of the function");
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    v1::RunRequest request;
    MLIRD_RETURN_IF_ERROR(
        program_flags_.Fill(invocation, *request.mutable_job(), *request.mutable_call()));
    request.mutable_call()->set_repeat(repeat_);
    MLIRD_ASSIGN_OR_RETURN(v1::RunResponse response, RunModule(invocation.client, request));
    const v1::JobResult& result = response.result();
    const Console& console = invocation.console;
    if (!invocation.json) {
      MLIRD_RETURN_IF_ERROR(console.PrintContents(result.output()));
      PrintJobMessages(result, console);
    }
    MLIRD_RETURN_IF_ERROR(KeepReturnedFiles(request.job(), result, invocation));

    std::string text;
    for (size_t i = 0; v1::ProgramResult& value : *response.mutable_results()) {
      if (i == outputs_.size()) {
        const bool is_plain = response.results_size() == 1 && value.name() == "result 0";
        absl::StrAppend(&text, is_plain ? "" : OneLine(value.name()) + ": ", OneLine(value.text()),
                        "\n");
        continue;
      }
      MLIRD_ASSIGN_OR_RETURN(const std::string file, FormatNpy(value.array()));
      MLIRD_RETURN_IF_ERROR(invocation.Save(outputs_[i++], file));
      value.mutable_array()->clear_data();
    }
    if (!text.empty() && !result.output().empty() && !result.output().ends_with('\n'))
      text.insert(0, "\n");
    if (result.outcome() == v1::OUTCOME_OK && std::ssize(outputs_) > response.results_size()) {
      return absl::InvalidArgumentError(
          absl::StrCat("there is nothing for ", Quoted(outputs_[response.results_size()]), ": @",
                       response.entry(), " is ", response.signature(), ", and gave ",
                       Counted(response.results_size(), "result", "results")));
    }
    MLIRD_RETURN_IF_ERROR(invocation.Answer(response, text));
    if (response.has_times() && !invocation.json) {
      console.PrintToError(TimesText(response.times(), request.job().optimization_level()));
    }
    return ExitCodeOf(result);
  }

 private:
  static std::string TimesText(const v1::CallTimes& times, uint32_t level) {
    return absl::StrCat("mlird: ", Counted(times.calls(), "call", "calls"), " at -O", level,
                        ": median ", FormatElapsed(FromProto(times.median())), ", least ",
                        FormatElapsed(FromProto(times.least())), ", most ",
                        FormatElapsed(FromProto(times.most())), "\n");
  }

  ProgramFlags program_flags_;
  std::vector<std::string> outputs_;
  int64_t repeat_ = 0;
};

const CommandRegistration kRegistration({
    .name = "run",
    .summary = "Compile a module, lower what is left, and call one of its functions",
    .examples = R"(  mlird run test.mlir
  mlird run examples/sum.mlir --input 10
  mlird run model.mlir -p @tile.pipeline --entry forward --input x.npy --output y.npy
  mlird run kernel.mlir -O3 --repeat 100)",
    .takes_job = true,
    .create = MakeCommand<RunCommand>,
});

}  // namespace
}  // namespace mlird
