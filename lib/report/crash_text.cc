#include "lib/report/crash_text.h"

#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"

namespace mlird {

std::string ShortFunctionName(absl::string_view function) {
  const std::string plain = absl::StrReplaceAll(function, {{"(anonymous namespace)::", ""}});
  absl::string_view rest = plain;
  for (const absl::string_view thunk : {"::callback_fn<", "::CallImpl<"}) {
    if (const size_t at = rest.find(thunk); at != absl::string_view::npos) {
      rest.remove_prefix(at + thunk.size());
    }
  }

  std::string name;
  for (int depth = 0; !rest.empty() && depth >= 0;) {
    if (absl::StartsWith(rest, "operator")) {
      const size_t end = std::min(rest.find_first_of("(,", sizeof "operator"), rest.size());
      if (depth == 0) absl::StrAppend(&name, rest.substr(0, end));
      rest.remove_prefix(end);
      continue;
    }
    if (absl::ConsumePrefix(&rest, " const") || absl::ConsumePrefix(&rest, " &")) continue;
    const char c = rest.front();
    rest.remove_prefix(1);
    if (c == '<' || c == '(' || c == '[') {
      ++depth;
    } else if (c == '>' || c == ')' || c == ']') {
      --depth;
    } else if (depth == 0 && c != ' ') {
      name += c;
    } else if (depth == 0 && !rest.empty() && !absl::StrContains("<>[", rest.front())) {
      name.clear();  // That was the return type.
    }
  }
  return name.empty() ? std::string(function) : name;
}

std::string FormatFrames(const v1::Crash& crash, absl::string_view indent, int max_frames) {
  constexpr size_t kMaxNameBytes = 160;
  std::string text;
  for (int i = 0; i < std::min(crash.frames_size(), max_frames); ++i) {
    const v1::Frame& frame = crash.frames(i);
    const std::string name = frame.function().empty()
                                 ? absl::StrFormat("%s+0x%x", frame.module(), frame.offset())
                                 : ShortFunctionName(frame.function());
    absl::StrAppendFormat(&text, "%s#%-2d %s", indent, i, OneLine(name, kMaxNameBytes));
    if (const v1::Location& place = frame.location(); frame.has_location()) {
      absl::StrAppend(&text, " at ", OneLine(place.file()), ":", place.line(), ":", place.column());
    }
    if (frame.cycle_length() == 1) {
      absl::StrAppendFormat(&text, "  (%d times)", frame.repeats());
    } else if (frame.cycle_length() > 1) {
      absl::StrAppendFormat(&text, "  (#%d to #%d, %d times)", i, i + frame.cycle_length() - 1,
                            frame.repeats());
    }
    text += '\n';
  }
  if (crash.frames_size() > max_frames) {
    absl::StrAppend(&text, indent, "and ", crash.frames_size() - max_frames, " more\n");
  }
  return text;
}

std::string FormatPlace(const v1::Crash& crash) {
  const std::string pass = crash.pass_name().empty() ? "" : "pass '" + crash.pass_name() + "'";
  const std::string within = pass.empty() ? "" : ", for " + pass;
  switch (crash.stage()) {
    case v1::STAGE_PARSE:
      return "the parser" + within;
    case v1::STAGE_VERIFY:
      return "the verifier" + within;
    case v1::STAGE_PASS:
      return pass.empty() ? "the pipeline" : pass;
    case v1::STAGE_PRINT:
      return "the printer" + within;
    case v1::STAGE_TRANSLATE:
      return "the translation" + within;
    default:
      return "the compiler";
  }
}

std::string ReplayCommand(const v1::Reproducer& reproducer, const std::string& file) {
  std::vector<std::string> words;
  for (const std::string& word : reproducer.command()) {
    words.push_back(word == "|" ? word : ShellQuote(word == "%s" ? file : word));
  }
  return absl::StrJoin(words, " ");
}

}  // namespace mlird
