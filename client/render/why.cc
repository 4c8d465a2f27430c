#include "client/render/why.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/render/diagnostic.h"
#include "lib/base/text.h"
#include "lib/report/why_text.h"

namespace mlird {
namespace {

constexpr size_t kMaxPlacesOfAlikeOps = 5;

// Ops of one name that stayed for the same reasons.
using AlikeOps = std::vector<const v1::UnconvertedOp*>;

std::vector<AlikeOps> GroupAlike(const v1::WhyReport& report) {
  std::vector<AlikeOps> groups;
  std::map<std::string, size_t> places;
  for (const v1::UnconvertedOp& op : report.ops()) {
    std::string key = CauseSentence(op);
    for (v1::MatchAttempt attempt : op.attempts()) {
      attempt.clear_count();
      attempt.clear_created_ir();
      attempt.AppendToString(&key);
    }
    const auto [place, is_new] = places.try_emplace(key, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(&op);
  }
  return groups;
}

std::string Headline(const v1::UnconvertedOp& op) {
  const std::string subject =
      absl::StrCat("'", op.name(), "'", op.symbol().empty() ? "" : " in @" + op.symbol());
  if (op.fails_pass()) return absl::StrCat(subject, " fails ", op.pass_name());
  if (op.cause() == v1::UNCONVERTED_CAUSE_UNBOUND_DEBUG_REFERENCE) {
    return subject + " cannot be translated to LLVM IR";
  }
  return subject + " is left";
}

std::string RenderAlike(const AlikeOps& ops, const Painter& paint) {
  const v1::UnconvertedOp& op = *ops.front();
  v1::Diagnostic head;
  head.set_severity(op.fails_pass() ? v1::SEVERITY_ERROR : v1::SEVERITY_REMARK);
  head.set_message(Headline(op));
  if (op.has_location()) *head.mutable_location() = op.location();
  if (op.has_source_line()) head.set_source_line(op.source_line());

  std::string text = absl::StrCat(RenderDiagnostic(head, paint), "  ", paint(Color::kDim, op.ir()),
                                  "\n  ", paint(Color::kYellow, CauseSentence(op)), "\n");
  for (const std::string& line : DetailLines(op))
    absl::StrAppend(&text, "    ", OneLine(line), "\n");
  if (ops.size() == 1) return text;

  std::vector<std::string> places;
  for (size_t i = 1; i < ops.size() && places.size() <= kMaxPlacesOfAlikeOps; ++i) {
    if (!ops[i]->has_location()) continue;
    const v1::Location& place = ops[i]->location();
    places.push_back(place.file() == op.location().file()
                         ? absl::StrCat(place.line(), ":", place.column())
                         : FormatLocation(place));
  }
  if (places.size() > kMaxPlacesOfAlikeOps) places.back() = "...";
  return absl::StrCat(text, "  the same for ", ops.size() - 1, " more",
                      places.empty() ? "" : ", at ", OneLine(absl::StrJoin(places, ", ")), "\n");
}

std::string RenderRemovers(const v1::UnconvertedKind& kind) {
  return absl::StrJoin(kind.removed_by(), ", or ", [](std::string* text, const auto& pass) {
    absl::StrAppend(text, pass.pass_name());
    if (pass.made_dialects().empty()) return;
    absl::StrAppend(text, " (makes ", absl::StrJoin(pass.made_dialects(), ", "), ")");
  });
}

std::string RenderSummary(const v1::WhyReport& report, const Painter& paint) {
  uint64_t total = report.ops_of_omitted_kinds();
  size_t name_width = 0;
  for (const v1::UnconvertedKind& kind : report.kinds()) {
    total += kind.count();
    name_width = std::max(name_width, kind.name().size());
  }
  const bool fails = std::ranges::any_of(report.ops(), &v1::UnconvertedOp::fails_pass);
  std::string text =
      paint(Color::kBold, CountOfOps(total) + (fails ? " cannot be converted:" : " left:")) + "\n";

  const int count_width = static_cast<int>(absl::StrCat(total).size()) + 2;
  const std::string indent(count_width + name_width + 4, ' ');
  for (const v1::UnconvertedKind& kind : report.kinds()) {
    absl::StrAppendFormat(&text, "%*d  %-*s  ", count_width, kind.count(),
                          static_cast<int>(name_width), OneLine(kind.name()));
    std::vector<std::string> lines;
    for (const std::string& reason : kind.reasons()) lines.push_back(OneLine(reason));
    if (!lines.empty() && !kind.pass_name().empty()) {
      lines.front().insert(0, OneLine(kind.pass_name()) + ": ");
    }
    if (!kind.removed_by().empty()) {
      lines.push_back(paint(Color::kGreen, "removed by " + OneLine(RenderRemovers(kind))));
    }
    absl::StrAppend(&text, absl::StrJoin(lines, "\n" + indent), "\n");
  }
  return text;
}

}  // namespace

std::string RenderEdits(const google::protobuf::RepeatedPtrField<v1::PipelineEdit>& edits,
                        const Painter& paint) {
  std::string text;
  for (const v1::PipelineEdit& edit : edits) {
    absl::StrAppend(&text, paint(Color::kGreen, OneLine(EditPhrase(edit))), "\n  ",
                    OneLine(edit.reason()), "\n");
  }
  return text;
}

std::string RenderWhyReport(const v1::WhyReport& report, const Painter& paint) {
  std::string text;
  for (const AlikeOps& ops : GroupAlike(report)) text += RenderAlike(ops, paint) + "\n";
  if (!report.kinds().empty()) text += RenderSummary(report, paint);
  if (report.omitted_ops() > 0) {
    absl::StrAppend(&text, "Of these, ", report.omitted_ops(),
                    " are only counted; raise --max-ops, or ask for one kind with --op.\n");
  }
  if (report.ops_of_omitted_kinds() > 0) {
    absl::StrAppend(&text, "The table has no room for the names of ",
                    CountOfOps(report.ops_of_omitted_kinds()), ".\n");
  }
  if (report.has_repair()) {
    const v1::Repair& repair = report.repair();
    absl::StrAppend(&text, "\n",
                    paint(Color::kBold, "To reach LLVM IR, with " +
                                            Counted(repair.edits_size(), "edit", "edits") + ":"),
                    "\n", RenderEdits(repair.edits(), paint), "\n", OneLine(repair.pipeline()),
                    "\n");
  }
  for (const std::string& caveat : report.caveats()) absl::StrAppend(&text, OneLine(caveat), "\n");
  return text;
}

}  // namespace mlird
