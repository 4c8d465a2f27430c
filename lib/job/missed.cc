#include "lib/job/missed.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/job/named_paths.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

// Of files, and of variables.
constexpr size_t kMaxToldOf = 8;

// A file that a location names is wanted only for its source line.
bool PointsInto(const google::protobuf::RepeatedPtrField<v1::Diagnostic>& said,
                const std::string& name) {
  return std::ranges::any_of(said, [&](const v1::Diagnostic& one) {
    return (one.location().line() > 0 && BaseName(one.location().file()) == BaseName(name)) ||
           PointsInto(one.notes(), name);
  });
}

// Adds "`what` `flag` `name`" to `said`, unless the result gives that flag already.
void Tell(const v1::JobResult& result, v1::Severity severity, absl::string_view what,
          absl::string_view flag, const std::string& name, std::vector<v1::Diagnostic>& said) {
  const std::string remedy = ValidUtf8(absl::StrCat(" ", flag, " ", ShellQuote(name)));
  for (const v1::Diagnostic& diagnostic : result.diagnostics()) {
    if (diagnostic.message().ends_with(remedy)) return;
  }
  v1::Diagnostic& diagnostic = said.emplace_back();
  diagnostic.set_severity(severity);
  diagnostic.set_message(ValidUtf8(std::string(what)) + remedy);
  diagnostic.set_error_output_offset(result.error_output().size());
}

}  // namespace

std::vector<v1::Diagnostic> NotesOnMissingFiles(const v1::Job& job, const v1::JobResult& result) {
  std::vector<v1::Diagnostic> said;
  if (result.outcome() != v1::OUTCOME_FAILED || job.streams().stock()) return said;
  for (const std::string& name : result.missing_files()) {
    if (said.size() == kMaxToldOf) break;
    if (PointsInto(result.diagnostics(), name) ||
        std::ranges::count(job.absent_files(), name) > 0) {
      continue;
    }
    Tell(result, v1::SEVERITY_NOTE,
         absl::StrCat("the job looked for '", name, "', and it sees only the files sent with it; ",
                      "if that file exists, send it with"),
         "--send", name, said);
  }
  return said;
}

std::vector<v1::Diagnostic> WarningsOfMissed(const v1::JobResult& result,
                                             const std::string& folder) {
  std::vector<v1::Diagnostic> said;
  size_t count = 0;
  for (const std::string& name : result.missing_files()) {
    std::error_code error;
    if (name.empty() || !exists(std::filesystem::path(folder) / name, error)) continue;
    if (++count > kMaxToldOf) break;
    if (PointsInto(result.diagnostics(), name)) {
      Tell(result, v1::SEVERITY_NOTE, "to see the lines of that file, send it with", "--send", name,
           said);
    } else {
      Tell(result, v1::SEVERITY_WARNING,
           absl::StrCat("the job ran without '", name, "', which it looked for; send it with"),
           "--send", name, said);
    }
  }
  count = 0;
  for (const std::string& name : result.missing_variables()) {
    if (getenv(name.c_str()) == nullptr || ++count > kMaxToldOf) continue;
    Tell(result, v1::SEVERITY_WARNING,
         absl::StrCat("the job ran without the variable ", name,
                      ", which it asked for; send it with"),
         "--send-env", name, said);
  }
  return said;
}

}  // namespace mlird
