#include "client/trace/print_tree.h"

#include <map>
#include <unordered_map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "client/trace/line_diff.h"
#include "client/trace/times.h"
#include "client/trace/tree_rows.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

constexpr int kNamesShown = 3;
constexpr size_t kMaxMessageBytes = 200;

std::string Indented(const TreeRow& row) { return std::string(2 * row.depth, ' ') + row.label; }

std::string Verdict(const v1::TraceTree& tree, const v1::TraceStep& step, const Painter& paint) {
  std::string text;
  if (const std::string trouble = Trouble(tree, step); !trouble.empty()) {
    text = paint(Color::kRed, trouble);
    for (const v1::Diagnostic& said : step.diagnostics()) {
      if (said.severity() == v1::SEVERITY_ERROR)
        return text + ": " + OneLine(said.message(), kMaxMessageBytes);
    }
    return text;
  }
  if (step.state() == v1::STEP_STATE_INPUT || step.filtered_out()) return "";
  text = step.changed() ? paint(Color::kGreen, "changed") : paint(Color::kDim, "unchanged");
  if (!step.op_changes().empty()) absl::StrAppend(&text, ": ", OpChanges(step, kNamesShown));
  if (const int count = step.diagnostics_size(); count > 0) {
    text += paint(Color::kYellow, " (" + Counted(count, "diagnostic", "diagnostics") + ")");
  }
  return text;
}

std::string StepLine(const v1::TraceTree& tree, const TreeRow& row, int width,
                     const Painter& paint) {
  const v1::TraceStep& step = *row.step;
  const std::string line = absl::StrFormat(
      "%4d  %-*s %9s %8s  %s", step.number(), width, Indented(row),
      step.has_run_time() ? FormatElapsed(FromProto(step.run_time())) : "",
      step.ops_after() == 0 ? "" : absl::StrCat(step.ops_after()), Verdict(tree, step, paint));
  return absl::StrCat(absl::StripTrailingAsciiWhitespace(line), "\n");
}

absl::Status PrintDiff(const v1::TraceStep& step, const IrStore& store, const Painter& paint,
                       const Console& console) {
  if (step.ir_before() == 0 || step.ir_after() == 0 || step.ir_before() == step.ir_after()) {
    return absl::OkStatus();
  }
  MLIRD_ASSIGN_OR_RETURN(const std::string before, store.Text(step.ir_before()));
  MLIRD_ASSIGN_OR_RETURN(const std::string after, store.Text(step.ir_after()));
  const std::string what =
      absl::StrCat(OneLine(step.pass_name()), " on ", OpLabel(*step.ops().rbegin()));
  return console.Print(absl::StrCat(paint(Color::kBold, "--- before " + what), "\n",
                                    paint(Color::kBold, "+++ after " + what), "\n",
                                    RenderHunks(before, after, paint), "\n"));
}

absl::Status PrintIr(const v1::TraceStep& step, const IrStore& store, const Painter& paint,
                     const Console& console) {
  for (const auto& [title, id] :
       {std::pair("// before", step.ir_before()), std::pair("// after", step.ir_after())}) {
    if (id == 0) continue;
    MLIRD_ASSIGN_OR_RETURN(const std::string text, store.Text(id));
    const std::string heading = step.state() == v1::STEP_STATE_INPUT
                                    ? "// input"
                                    : absl::StrCat(title, " ", OneLine(step.pass_name()));
    MLIRD_RETURN_IF_ERROR(console.Print(absl::StrCat(
        paint(Color::kDim, heading), "\n", ForTerminal(absl::StripSuffix(text, "\n")), "\n\n")));
  }
  return absl::OkStatus();
}

// Says what each step made, from what, and what it removed and changed.
class LineageWriter {
 public:
  explicit LineageWriter(const v1::TraceTree& tree) {
    for (const auto* steps : {&tree.steps(), &tree.filtered_steps()}) {
      for (const v1::TraceStep& step : *steps) {
        for (const v1::OpGroup& group : step.lineage().made()) {
          for (const uint32_t op : group.ops()) names_[op] = group.op_name();
        }
      }
    }
  }

  std::string Write(const v1::TraceStep& step, const Painter& paint) {
    if (step.state() == v1::STEP_STATE_INPUT) return "";
    std::string text;
    const auto add = [&](const char* verb, Color color, const v1::OpGroup& group, const char* link,
                         const google::protobuf::RepeatedField<uint32_t>& others) {
      std::map<absl::string_view, int> counts;
      for (int i = 0; i < group.ops_size(); ++i) ++counts[others.empty() ? "" : names_[others[i]]];
      for (const auto& [other, count] : counts) {
        absl::StrAppend(&text, "        ", paint(color, verb), " ",
                        OneLine(absl::StrCat(count, " ", group.op_name(), other.empty() ? "" : link,
                                             other, group.pattern().empty() ? "" : " by ",
                                             ShortPatternName(group.pattern()))),
                        "\n");
      }
    };
    const v1::Lineage& lineage = step.lineage();
    for (const v1::OpGroup& group : lineage.made())
      add("made", Color::kGreen, group, " from ", group.sources());
    for (const v1::OpGroup& group : lineage.changed())
      add("changed", Color::kYellow, group, "", {});
    for (const v1::OpGroup& group : lineage.removed())
      add("removed", Color::kRed, group, " for ", group.replacements());
    return text;
  }

 private:
  std::unordered_map<uint32_t, absl::string_view> names_;
};

}  // namespace

absl::Status PrintTree(const v1::TraceTree& tree, const IrStore& store, StepDetail detail,
                       const Painter& paint, const Console& console) {
  const std::vector<TreeRow> rows = TreeRows(tree);
  if (rows.empty()) return absl::OkStatus();
  int width = 0;
  for (const TreeRow& row : rows) {
    if (row.step != nullptr) width = std::max<int>(width, Indented(row).size());
  }
  std::string text =
      paint(Color::kDim, absl::StrFormat("step  %-*s %9s %8s", width, "pass", "time", "ops")) +
      "\n";
  LineageWriter lineage(tree);
  for (const TreeRow& row : rows) {
    if (row.step == nullptr) {
      absl::StrAppend(&text, "      ", paint(Color::kBold, Indented(row)), "\n");
      continue;
    }
    text += StepLine(tree, row, width, paint);
    if (row.step->has_script_op() && row.step->number() == tree.failing_step()) {
      absl::StrAppend(&text, std::string(6 + 2 * row.depth + 2, ' '),
                      paint(Color::kDim, ScriptLine(row.step->script_op())), "\n");
    }
    if (detail == StepDetail::kLineage) text += lineage.Write(*row.step, paint);
    if (detail == StepDetail::kNone || detail == StepDetail::kLineage) continue;
    MLIRD_RETURN_IF_ERROR(console.Print(std::exchange(text, "")));
    MLIRD_RETURN_IF_ERROR(
        (detail == StepDetail::kDiff ? PrintDiff : PrintIr)(*row.step, store, paint, console));
  }
  const std::string times = RenderTimes(tree, paint);
  return console.Print(absl::StrCat(text, times.empty() ? "" : "\n", times));
}

}  // namespace mlird
