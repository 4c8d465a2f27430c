#include "client/render/stored_crash.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/render/crash.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/report/crash_text.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

std::string FormatMoment(const google::protobuf::Timestamp& moment, absl::TimeZone zone) {
  return absl::FormatTime("%Y-%m-%d %H:%M", absl::FromUnixSeconds(moment.seconds()), zone);
}

std::string Sightings(const v1::StoredCrash& stored, absl::TimeZone zone) {
  if (stored.count() == 1) return "once, at " + FormatMoment(stored.last_seen(), zone);
  return absl::StrCat(stored.count(), " times, from ", FormatMoment(stored.first_seen(), zone),
                      " to ", FormatMoment(stored.last_seen(), zone));
}

// What happened and where, in one line.
std::string Headline(const v1::Crash& crash) {
  constexpr size_t kMaxPartBytes = 70;
  std::string text =
      absl::StrCat(OneLine(crash.message(), kMaxPartBytes), ", in ", FormatPlace(crash));
  // The top of a stopped job's stack is a matter of chance.
  if (!crash.signal().empty() && !crash.frames().empty() && !crash.frames(0).function().empty()) {
    absl::StrAppend(&text, ", at ",
                    OneLine(ShortFunctionName(crash.frames(0).function()), kMaxPartBytes));
  }
  return ValidUtf8(OneLine(text));
}

std::string ReproducerState(const v1::StoredCrash& stored) {
  if (stored.reproducer_bytes() == 0) return "none";
  return FormatSize(stored.reproducer_bytes()) + (stored.reduced() ? ", reduced" : "");
}

bool IsPlainText(const std::string& bytes) {
  const std::string text = absl::StrReplaceAll(bytes, {{"\r\n", "\n"}});
  return ValidUtf8(text) == text && ForTerminal(text) == text;
}

// More backticks than stand together anywhere in `text`.
std::string Backticks(absl::string_view text, size_t least) {
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  return std::string(least, '`');
}

std::string CodeSpan(absl::string_view text) {
  const std::string line = ValidUtf8(OneLine(text));
  const std::string ticks = Backticks(line, 1);
  const char* space = ticks.size() > 1 ? " " : "";
  return absl::StrCat(ticks, space, line, space, ticks);
}

std::string CodeBlock(absl::string_view language, const std::string& text) {
  const std::string fence = Backticks(text, 3);
  return absl::StrCat(fence, language, "\n", text, text.ends_with('\n') ? "" : "\n", fence, "\n\n");
}

std::string FileBlock(const std::string& name, const std::string& contents) {
  if (IsPlainText(contents)) {
    return absl::StrCat("Save this as ", CodeSpan(name), ":\n\n", CodeBlock("mlir", contents));
  }
  constexpr size_t kColumns = 76;
  const std::string digits = absl::Base64Escape(contents);
  std::string lines;
  for (size_t i = 0; i < digits.size(); i += kColumns) lines += digits.substr(i, kColumns) + "\n";
  return absl::StrCat("Decode this with `base64 -d`, and save it as ", CodeSpan(name), ":\n\n",
                      CodeBlock("", lines));
}

std::string HowToReproduce(const v1::StoredCrash& stored) {
  const v1::Reproducer& reproducer = stored.crash().reproducer();
  if (stored.reproducer_bytes() == 0) return "No reproducer is stored.\n\n";
  constexpr char kName[] = "reproducer.mlir";
  std::string text = FileBlock(kName, reproducer.contents());
  for (const v1::File& file : reproducer.files()) {
    if (!file.is_folder()) text += FileBlock(file.name(), file.contents());
  }
  absl::StrAppend(&text, "Then run:\n\n",
                  CodeBlock("sh", ValidUtf8(ForTerminal(ReplayCommand(reproducer, kName)))));
  if (!reproducer.verified()) {
    absl::StrAppend(&text, "This did not fail in the same way when it was replayed: ",
                    CodeSpan(reproducer.description()), "\n\n");
  }
  return text;
}

const char* VerdictText(v1::ReplayVerdict verdict) {
  switch (verdict) {
    case v1::REPLAY_VERDICT_STILL_FAILS:
      return "still fails";
    case v1::REPLAY_VERDICT_FIXED:
      return "fixed";
    case v1::REPLAY_VERDICT_FAILS_DIFFERENTLY:
      return "fails differently";
    default:
      return "unknown";
  }
}

}  // namespace

std::string RenderCrashList(const v1::ListCrashesResponse& list) {
  if (list.crashes().empty()) return "No crashes are stored.\n";
  constexpr char kRow[] = "%-12s  %5s  %-16s  %-18s  %s\n";
  std::string text = absl::StrFormat(kRow, "ID", "COUNT", "LAST SEEN", "REPRODUCER", "FAILURE");
  for (const v1::StoredCrash& stored : list.crashes()) {
    absl::StrAppendFormat(&text, kRow, OneLine(stored.id()), absl::StrCat(stored.count()),
                          FormatMoment(stored.last_seen(), absl::LocalTimeZone()),
                          ReproducerState(stored), Headline(stored.crash()));
  }
  return text;
}

std::string RenderStoredCrash(const v1::StoredCrash& stored, const Painter& paint) {
  v1::Crash crash = stored.crash();
  crash.clear_id();  // It would point the reader to this very command.
  const std::string report = RenderCrash(crash, paint);
  std::string text = absl::StrCat(
      paint(Color::kBold, absl::StrCat("crash ", stored.id(), ": ", OneLine(crash.message()))),
      report.substr(report.find("\n  ") == std::string::npos ? report.size() - 1
                                                             : report.find("\n  ")));
  const auto add = [&](absl::string_view label, const std::string& value) {
    absl::StrAppend(&text, "  ", paint(Color::kDim, absl::StrFormat("%-12s", label)),
                    OneLine(value), "\n");
  };
  add("seen", Sightings(stored, absl::LocalTimeZone()));
  add("toolchain", absl::StrCat(stored.toolchain(), ", MLIR ", stored.mlir_version()));
  add("callers", absl::StrJoin(stored.callers(), ", "));
  add("stored", ReproducerState(stored));

  constexpr size_t kMaxShownBytes = 8 * kKiB;
  const std::string& contents = crash.reproducer().contents();
  if (contents.empty()) return text;
  if (contents.size() > kMaxShownBytes || !IsPlainText(contents)) {
    return text + "\n--reproducer FILE saves the reproducer.\n";
  }
  return absl::StrCat(text, "\n", absl::StrReplaceAll(contents, {{"\r\n", "\n"}}));
}

std::string RenderReplays(const v1::ReplayCrashesResponse& response) {
  if (response.replays().empty()) return "No crashes are stored.\n";
  constexpr char kRow[] = "%-12s  %-17s  %s\n";
  std::string text = absl::StrFormat(kRow, "ID", "NOW", "FAILURE");
  int fixed = 0;
  for (const v1::CrashReplay& replay : response.replays()) {
    absl::StrAppendFormat(&text, kRow, OneLine(replay.stored().id()), VerdictText(replay.verdict()),
                          Headline(replay.stored().crash()));
    if (!replay.detail().empty()) {
      absl::StrAppendFormat(&text, kRow, "", "", "now: " + OneLine(replay.detail()));
    }
    if (replay.verdict() == v1::REPLAY_VERDICT_FIXED) ++fixed;
  }
  // Only where it is news, so that a search for the word finds just what is.
  if (fixed > 0) absl::StrAppend(&text, fixed, " of ", response.replays_size(), " fixed\n");
  return text;
}

std::string RenderBugReport(const v1::StoredCrash& stored) {
  const v1::Crash& crash = stored.crash();
  std::string text = absl::StrCat("# ", CodeSpan(Headline(crash)), "\n\n");
  const auto add = [&](absl::string_view label, const std::string& value) {
    if (!value.empty()) absl::StrAppend(&text, "- ", label, ": ", CodeSpan(value), "\n");
  };
  add("Failure", crash.message());
  add("Signal", crash.signal());
  add("In", FormatPlace(crash));
  add("Within", absl::StrJoin(crash.enclosing_passes(), " > "));
  add("On", crash.op_name());
  add("Pattern", crash.pattern());
  add("MLIR version", stored.mlir_version());
  add("Toolchain", stored.toolchain());
  add("Signature", crash.signature());
  add("Crash id", stored.id());
  absl::StrAppend(&text, "- Seen ", Sightings(stored, absl::UTCTimeZone()), " UTC\n\n",
                  "## To reproduce\n\n", HowToReproduce(stored));
  if (!crash.frames().empty()) {
    constexpr int kReportedFrames = 64;
    absl::StrAppend(&text, "## Stack\n\n",
                    CodeBlock("", ValidUtf8(FormatFrames(crash, "", kReportedFrames))));
  }
  text.pop_back();
  return text;
}

}  // namespace mlird
