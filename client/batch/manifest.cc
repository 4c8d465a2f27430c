#include "client/batch/manifest.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <deque>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/flags/emit_flags.h"
#include "lib/base/encoding.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "nlohmann/json.hpp"

namespace mlird {
namespace {

using Json = nlohmann::json;

constexpr size_t kMaxRecordBytes = 64 * kMiB;
constexpr size_t kMaxWarnings = 10;
constexpr char kForms[] =
    R"(write {"input": FILE, "pipeline": TEXT, "output": FILE} or {"command": ["mlir-opt", ...]})";

absl::Status Take(const std::string& key, const Json& value, std::string& text) {
  if (value.is_string()) text = value;
  if (value.is_string() && !absl::StrContains(text, '\0')) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("\"", key, "\" has to be a string, without \\u0000"));
}

absl::Status Take(const std::string& key, const Json& value, std::vector<std::string>& words) {
  if (!value.is_array() || !std::ranges::all_of(value, &Json::is_string)) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", key, "\" has to be an array of strings, one for each word"));
  }
  for (const Json& word : value) MLIRD_RETURN_IF_ERROR(Take(key, word, words.emplace_back()));
  return absl::OkStatus();
}

absl::Status CheckForm(const BatchEntry& entry) {
  if (entry.command.empty() ? entry.input.empty()
                            : !entry.input.empty() || entry.pipeline || !entry.flags.empty()) {
    return absl::InvalidArgumentError(absl::StrCat("this is not a job; ", kForms));
  }
  if (entry.input == "-" || entry.output == "-") {
    return absl::InvalidArgumentError("a job in a batch has no standard streams; name a file");
  }
  return absl::OkStatus();
}

class Manifest : public EntrySource {
 public:
  Manifest(std::string name, FILE* file, const Console& console)
      : name_(std::move(name)), file_(file), console_(console) {}
  Manifest(const Manifest&) = delete;
  ~Manifest() override { fclose(file_); }

  std::optional<BatchEntry> Next() override {
    while (ready_.empty() && !ended_) ReadEntries();
    if (ready_.empty()) return std::nullopt;
    BatchEntry entry = std::move(ready_.front());
    ready_.pop_front();
    return entry;
  }

  std::optional<uint64_t> Count() override {
    struct stat info = {};
    if (fstat(fileno(file_), &info) != 0 || !S_ISREG(info.st_mode)) return std::nullopt;
    const off_t start = ftello(file_);
    uint64_t count = 0;
    while (Next()) ++count;
    ended_ = fseeko(file_, start, SEEK_SET) != 0;
    line_number_ = 0;
    return count;
  }

 private:
  // Appends the next line with its line break, and returns false if there is none.
  absl::StatusOr<bool> AppendLine(std::string& text) {
    const size_t start = text.size();
    ++line_number_;
    for (int byte = 0; byte != '\n' && (byte = getc_unlocked(file_)) != EOF;) {
      if (byte == 0) {
        return absl::InvalidArgumentError(
            "the manifest has zero bytes, as UTF-16 has; save it as UTF-8");
      }
      if (text.size() == kMaxRecordBytes) {
        return absl::InvalidArgumentError(absl::StrCat(
            "the line is longer than ", FormatSize(kMaxRecordBytes), "; write one job a line"));
      }
      text += static_cast<char>(byte);
    }
    if (ferror(file_) != 0) return absl::InvalidArgumentError(strerror(errno));
    return text.size() > start;
  }

  // The next line or, for an object that a formatter has spread out, the lines up to the brace that
  // stands below its first one.
  absl::StatusOr<std::string> ReadRecord() {
    std::string text;
    MLIRD_ASSIGN_OR_RETURN(bool more, AppendLine(text));
    text = std::string(WithoutByteOrderMark(text));
    if (absl::StripAsciiWhitespace(text) == "{") {
      const std::string closing = text.substr(0, text.find('{')) + "}";
      for (size_t last = 0; more && text.compare(last, closing.size(), closing) != 0;) {
        last = text.size();
        MLIRD_ASSIGN_OR_RETURN(more, AppendLine(text));
      }
    }
    ended_ = !more;
    return text;
  }

  void ReadEntries() {
    place_ = absl::StrCat(name_, ":", line_number_ + 1);
    const absl::StatusOr<std::string> record = ReadRecord();
    if (!record.ok()) {
      ended_ = true;
      ready_.push_back({.name = place_, .error = record.status()});
      return;
    }
    // With its brackets and commas set aside, a JSON array is JSON Lines too.
    const absl::string_view text = absl::StripSuffix(absl::StripAsciiWhitespace(*record), ",");
    if (text.empty() || text == "[" || text == "]" || absl::StartsWith(text, "#") ||
        absl::StartsWith(text, "//")) {
      return;
    }
    const Json json = Json::parse(text.begin(), text.end(), nullptr, /*allow_exceptions=*/false);
    if (json.is_discarded()) {
      ready_.push_back({.name = place_,
                        .error = absl::InvalidArgumentError(absl::StrCat(
                            "'", OneLine(text, 60), "' is not JSON in UTF-8; ", kForms))});
    } else if (json.is_array() && std::ranges::all_of(json, &Json::is_object)) {
      for (const Json& element : json) AddEntry(element);
    } else {
      AddEntry(json);
    }
  }

  void AddEntry(const Json& json) {
    BatchEntry& entry = ready_.emplace_back();
    if (json.is_object()) {
      for (const auto& [key, value] : json.items()) {
        if (!value.is_null()) entry.error.Update(TakeField(key, value, entry));
      }
    }
    entry.error.Update(CheckForm(entry));
    if (!entry.error.ok()) entry.name = place_;
    if (entry.name.empty()) {
      entry.name = entry.command.empty() ? entry.input : ShellJoin(entry.command);
    }
  }

  absl::Status TakeField(const std::string& key, const Json& value, BatchEntry& entry) {
    if (key == "name") return Take(key, value, entry.name);
    if (key == "input") return Take(key, value, entry.input);
    if (key == "pipeline") return Take(key, value, entry.pipeline.emplace());
    if (key == "flags") return Take(key, value, entry.flags);
    if (key == "command") return Take(key, value, entry.command);
    if (key == "output") return Take(key, value, entry.output);
    if (key == "emit") {
      std::string form;
      MLIRD_RETURN_IF_ERROR(Take(key, value, form));
      MLIRD_ASSIGN_OR_RETURN(entry.emit, ParseEmit(form));
      return absl::OkStatus();
    }
    // It may be a slip, or a note for some other program.
    const std::string shown = OneLine(key, 60);
    if (unknown_keys_.size() < kMaxWarnings && unknown_keys_.insert(shown).second) {
      console_.PrintToError(
          absl::StrCat("mlird: warning: ", OneLine(place_), ": \"", shown,
                       "\" is ignored; the keys are input, pipeline, flags, command, "
                       "output, emit and name\n"));
    }
    return absl::OkStatus();
  }

  const std::string name_;
  FILE* const file_;
  const Console console_;
  uint64_t line_number_ = 0;
  bool ended_ = false;
  // FILE:LINE of the record at hand.
  std::string place_;
  std::deque<BatchEntry> ready_;
  std::set<std::string> unknown_keys_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<EntrySource>> OpenManifest(const std::string& path,
                                                          const Invocation& invocation) {
  FILE* file = path == "-" ? fdopen(dup(invocation.console.input), "r")
                           : fopen((invocation.folder / path).c_str(), "re");
  if (file == nullptr) {
    return absl::InvalidArgumentError(absl::StrCat("cannot read '", path, "': ", strerror(errno)));
  }
  return std::make_unique<Manifest>(path == "-" ? "<stdin>" : path, file, invocation.console);
}

}  // namespace mlird
