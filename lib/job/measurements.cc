#include "lib/job/measurements.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/job/command.h"
#include "lib/job/named_paths.h"

namespace mlird {
namespace {

// This goes by the parts of a flag's name, so that it also knows a downstream compiler's flags.
bool AsksForMeasurements(absl::string_view word) {
  if (absl::StrContains(word, "print-op-stats")) return true;
  if (!absl::ConsumePrefix(&word, "-")) return false;
  const absl::string_view flag = word.substr(0, word.find('='));
  if (absl::EndsWith(flag, "-actions-to") || absl::EndsWith(flag, "track-memory")) return true;
  const std::vector<absl::string_view> parts = absl::StrSplit(flag, '-');
  return std::ranges::any_of(parts, [](absl::string_view part) {
    return part == "time" || part == "timing" || part == "stats" || part == "statistics";
  });
}

}  // namespace

bool PrintsMeasurements(const v1::Job& job) {
  // A path has many spellings, so "@NAME" stands for each file with its last part. Each is read
  // once.
  std::multimap<absl::string_view, const std::string*> unread;
  for (const v1::File& file : job.files()) unread.emplace(BaseName(file.name()), &file.contents());
  unread.emplace(BaseName(job.input_name()), &job.input());
  if (InputIsStandard(job)) {
    for (const char* name : {"stdin", "0", "-"}) unread.emplace(name, &job.input());
  }

  for (std::vector<std::string> words = StockArguments(job); !words.empty();) {
    const std::string word = std::move(words.back());
    words.pop_back();
    if (AsksForMeasurements(word)) return true;
    if (!word.starts_with('@')) continue;
    while (const auto file = unread.extract(BaseName(absl::StripPrefix(word, "@")))) {
      const std::string& text = *file.mapped();
      // LLVM also reads UTF-16, and SplitResponseFile() does not.
      if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) return true;
      std::ranges::move(SplitResponseFile(text), std::back_inserter(words));
    }
  }
  return false;
}

}  // namespace mlird
