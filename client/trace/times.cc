#include "client/trace/times.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/trace/tree_rows.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

constexpr int kRowsShown = 10;
constexpr size_t kMaxNameBytes = 120;

std::string Table(const google::protobuf::RepeatedPtrField<v1::TraceTime>& times,
                  const std::string& heading, absl::Duration total, const Painter& paint) {
  if (times.empty()) return "";
  const auto time_and_share = [&](absl::Duration time) {
    const double share = total > absl::ZeroDuration() ? absl::FDivDuration(time, total) : 0;
    return absl::StrFormat("%9s %5.0f%%", FormatElapsed(time), 100 * share);
  };
  std::string text = absl::StrCat("\n", paint(Color::kDim, "     time  share " + heading), "\n");
  absl::Duration rest;
  for (int i = 0; i < times.size(); ++i) {
    if (i >= kRowsShown) {
      rest += FromProto(times[i].time());
      continue;
    }
    absl::StrAppendFormat(&text, "%s %8d %8d  %s\n", time_and_share(FromProto(times[i].time())),
                          times[i].runs(), times[i].changes(),
                          OneLine(ShortPatternName(times[i].name()), kMaxNameBytes));
  }
  if (times.size() > kRowsShown) {
    absl::StrAppendFormat(&text, "%s %17s  and %d more\n", time_and_share(rest), "",
                          times.size() - kRowsShown);
  }
  return text;
}

}  // namespace

std::string RenderTimes(const v1::TraceTree& tree, const Painter& paint) {
  if (tree.pass_times().empty()) return "";
  const absl::Duration total = FromProto(tree.total_time());
  const auto steps = std::ranges::count_if(tree.steps(), &v1::TraceStep::has_run_time);
  return absl::StrCat(paint(Color::kBold, "total " + FormatElapsed(total)), " in ",
                      Counted(steps, "step", "steps"), "\n",
                      Table(tree.pass_times(), "    runs  changed  pass", total, paint),
                      Table(tree.pattern_times(), "   tries  applied  pattern", total, paint));
}

}  // namespace mlird
