#include "client/flags/program_flags.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/render/exit_codes.h"
#include "lib/base/files.h"
#include "lib/base/status_macros.h"
#include "lib/wire/fields.h"
#include "lib/wire/frames.h"
#include "mlird/run.h"

namespace mlird {
namespace {

bool IsLiteral(absl::string_view word) {
  word = absl::StripAsciiWhitespace(word);
  double number = 0;
  return absl::SimpleAtod(word, &number) || word == "true" || word == "false" ||
         (absl::StartsWith(word, "[") && !absl::EndsWith(word, ".npy"));
}

absl::StatusOr<v1::Argument> ReadInput(const std::string& word, const Invocation& invocation) {
  v1::Argument argument;
  if (IsLiteral(word)) {
    argument.set_literal(ValidUtf8(word));
    return argument;
  }
  const absl::StatusOr<std::string> bytes = ReadFile(invocation.folder / word, kMaxMessageBytes);
  if (!bytes.ok()) return AsUsageError(bytes.status());
  absl::StatusOr<v1::Array> array = ParseNpy(*bytes);
  if (!array.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot read ", Quoted(word), ": ", array.status().message()));
  }
  *argument.mutable_array() = *std::move(array);
  return argument;
}

}  // namespace

void ProgramFlags::AddTo(Flags& flags) {
  job_flags_.AddTo(flags);
  flags.Text("-e,--entry", "NAME", &entry_,
             "The function to call (default: main, or the only public one)");
  flags.List(
      "--input", "VALUE", &inputs_,
      "Its next argument: a .npy file, or such as 2.5 or '[[1, 2], [3, 4]]'. The rest are random");
  flags.Number("--seed", 0, INT64_MAX, &seed_, "For the random arguments (default: 0)");
  flags.List("--shared-libs", "LIST", &libraries_,
             "Libraries that the program calls, besides MLIR's runner libraries");
  code_flags_.AddCodeFlagsTo(flags, "the server's");
}

absl::Status ProgramFlags::Fill(const Invocation& invocation, v1::Job& job,
                                v1::ProgramCall& call) const {
  std::string_view entry = entry_;
  if (entry.starts_with('@')) entry.remove_prefix(1);
  call.set_entry(ValidUtf8(entry));
  call.set_seed(seed_);
  for (const std::string& word : inputs_) {
    MLIRD_ASSIGN_OR_RETURN(*call.add_arguments(), ReadInput(word, invocation));
  }
  for (const std::string& list : libraries_) {
    for (const absl::string_view name : absl::StrSplit(list, ',', absl::SkipEmpty())) {
      std::error_code error;
      call.add_shared_libraries(canonical(invocation.folder / std::string(name), error));
      if (error) return absl::InvalidArgumentError("cannot find " + Quoted(name));
    }
  }
  MLIRD_ASSIGN_OR_RETURN(job, job_flags_.MakeJob(invocation, /*always_sealed=*/true));
  return code_flags_.ApplyTo(job);
}

}  // namespace mlird
