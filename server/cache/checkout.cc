#include "server/cache/checkout.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"
#include "lib/job/blobs.h"
#include "lib/job/command.h"
#include "lib/job/named_paths.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

// Each is a pass over the job's input and over its result.
constexpr size_t kMaxFolders = 8;

// No word of a command holds a zero byte.
constexpr absl::string_view kEndOfWord("\0,", 2);

// The value of any other option might be used as mere text, as for a name to hash.
bool IsInput(const NamedPath& named) {
  return named.option.empty() || (named.MayBeRead() && !named.MayBeWritten());
}

// The start of `folder` that no printer escapes.
absl::string_view PlainStart(absl::string_view folder) {
  const auto is_escaped = [](char byte) {
    return !absl::ascii_isprint(byte) || absl::StrContains("\"'\\", byte);
  };
  return folder.substr(0, std::ranges::find_if(folder, is_escaped) - folder.begin());
}

}  // namespace

Checkout::Checkout(const v1::Job& job) {
  const std::vector<NamedPath> names = FindNamedPaths(CommandLineOf(job));
  const auto add = [&](const std::string& folder) {
    const auto holds_it = [&](const std::string& other) {
      return PathBelow(other, folder).has_value();
    };
    if (folder.size() < 2 || folders_.size() == kMaxFolders || folder != PathInJob("/", folder) ||
        absl::StrContains(folder, "/..") || folder != ValidUtf8(folder) ||
        std::ranges::any_of(folders_, holds_it)) {
      return;
    }
    std::erase_if(folders_,
                  [&](const std::string& other) { return PathBelow(folder, other).has_value(); });
    folders_.push_back(folder);
  };
  add(job.working_directory());
  for (const NamedPath& named : names) {
    if (IsInput(named) && named.path.starts_with('/'))
      add(named.path.substr(0, named.path.rfind('/')));
  }
  if (empty()) return;

  // Nobody reads a blob to find out.
  bool is_used_otherwise = IsIn(job.input()) || !BlobsOf(job).empty();
  for (const NamedPath& named : names) {
    if (!IsIn(named.path)) continue;
    is_in_names_ = true;
    // Not a pipeline or a pass's options as a whole, whose parts are looked at by themselves.
    is_used_otherwise |=
        !IsInput(named) && named.MayBeRead() && !absl::StrContains(named.path, '=');
  }
  for (const v1::File& file : job.files()) {
    is_in_names_ |= IsIn(file.name());
    is_used_otherwise |= IsIn(file.contents());
  }
  for (const std::string& variable : job.environment()) is_used_otherwise |= IsIn(variable);
  if (is_used_otherwise) folders_.clear();
  for (const std::string& folder : folders_) {
    marks_.emplace_back(folder, absl::StrCat(marks_[0].first, marks_.size()));
  }
}

bool Checkout::IsIn(absl::string_view bytes) const {
  return std::ranges::any_of(folders_, [&](const std::string& folder) {
    const absl::string_view start = PlainStart(folder);
    return memmem(bytes.data(), bytes.size(), start.data(), start.size()) != nullptr;
  });
}

std::string Checkout::Hide(absl::string_view text) const {
  return absl::StrReplaceAll(text, marks_);
}

bool Checkout::IsShownIn(const v1::JobResult& result) const {
  const auto is_in = [&](const auto& texts) {
    return std::ranges::any_of(texts, [&](const std::string& text) { return IsIn(text); });
  };
  return IsIn(result.output()) || IsIn(result.error_output()) || IsIn(result.lowered_pipeline()) ||
         is_in(result.missing_files()) || is_in(result.removed_files()) ||
         std::ranges::any_of(
             result.files(),
             [&](const v1::File& file) { return IsIn(file.name()) || IsIn(file.contents()); }) ||
         std::ranges::any_of(result.diagnostics(), [&](const v1::Diagnostic& said) {
           return IsIn(said.SerializeAsString());
         });
}

// Word by word, since another checkout's path may need other quotes.
std::string Checkout::HideCommand(const std::vector<std::string>& arguments,
                                  absl::string_view command) const {
  std::string hidden;
  if (absl::ConsumePrefix(&command, ShellJoin(arguments))) {
    for (const std::string& word : arguments) absl::StrAppend(&hidden, Hide(word), kEndOfWord);
  }
  return hidden + Hide(command);
}

std::string Checkout::ShowCommand(absl::string_view hidden) const {
  std::vector<std::pair<std::string, std::string>> texts;
  texts.reserve(marks_.size());
  for (const auto& [text, mark] : marks_) texts.emplace_back(mark, text);
  std::vector<std::string> words = absl::StrSplit(hidden, kEndOfWord);
  for (std::string& word : words) absl::StrReplaceAll(texts, &word);
  return ShellJoin({words.begin(), words.end() - 1}) + words.back();
}

}  // namespace mlird
