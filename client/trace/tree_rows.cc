#include "client/trace/tree_rows.h"

#include <map>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "lib/base/text.h"

namespace mlird {
namespace {

constexpr size_t kMaxLabelBytes = 120;

int SharedOps(const v1::TraceStep* a, const v1::TraceStep& b) {
  if (a == nullptr) return 0;
  const auto is_same = [](const v1::TraceOp& x, const v1::TraceOp& y) {
    return x.id() == y.id() && x.symbol() == y.symbol();
  };
  return std::ranges::mismatch(a->ops(), b.ops(), is_same).in1 - a->ops().begin();
}

}  // namespace

std::vector<TreeRow> TreeRows(const v1::TraceTree& tree) {
  // The steps that one pass started, or that none did.
  struct Group {
    const v1::TraceStep* starter = nullptr;
    const v1::TraceStep* last = nullptr;
    int depth = 0;
  };
  std::map<std::optional<uint32_t>, Group> groups;
  std::vector<TreeRow> rows;
  for (const v1::TraceStep& step : tree.steps()) {
    Group& group = groups[step.has_started_by() ? std::optional(step.started_by()) : std::nullopt];
    const int implied = SharedOps(group.starter, step);
    for (int i = std::max(implied, SharedOps(group.last, step)); i < step.ops_size(); ++i) {
      rows.push_back({.depth = group.depth + i - implied, .label = OpLabel(step.ops(i))});
    }
    const int depth = group.depth + step.ops_size() - implied;
    rows.push_back({depth, &step, StepLabel(step)});
    group.last = &step;
    groups[step.number()] = {.starter = &step, .depth = depth + 1};
  }
  return rows;
}

std::string StepLabel(const v1::TraceStep& step) {
  if (step.state() == v1::STEP_STATE_INPUT) return "input";
  const uint32_t line = step.script_op().location().line();
  return absl::StrCat(OneLine(step.pass_name(), kMaxLabelBytes),
                      line == 0 ? "" : absl::StrCat(" (line ", line, ")"));
}

std::string ScriptLine(const v1::ScriptOp& op) {
  const v1::Location& place = op.location();
  return OneLine(op.has_location() ? absl::StrCat(place.file(), ":", place.line(), ": ", op.text())
                                   : op.text());
}

std::string ShortPatternName(const std::string& name) {
  return absl::StrReplaceAll(
      name, {{"(anonymous namespace)::", ""}, {"{anonymous}::", ""}, {"mlir::", ""}});
}

std::string OpLabel(const v1::TraceOp& op) {
  return OneLine(op.has_symbol() ? op.name() + " @" + op.symbol() : op.name(), kMaxLabelBytes);
}

std::string Trouble(const v1::TraceTree& tree, const v1::TraceStep& step) {
  if (step.state() == v1::STEP_STATE_FAILED) return "failed";
  if (step.state() != v1::STEP_STATE_RUNNING) return "";
  if (step.number() != tree.failing_step()) return "unfinished";
  switch (tree.result().outcome()) {
    case v1::OUTCOME_TIMED_OUT:
      return "timed out";
    case v1::OUTCOME_OUT_OF_MEMORY:
      return "out of memory";
    default:
      return "crashed";
  }
}

std::string OpChanges(const v1::TraceStep& step, int max_names) {
  std::vector<std::string> parts;
  for (const v1::TraceCount& change : step.op_changes()) {
    if (std::ssize(parts) == max_names) {
      parts.push_back(absl::StrCat("and ", step.op_changes_size() - max_names, " more"));
      break;
    }
    parts.push_back(
        absl::StrFormat("%+d %s", change.count(), OneLine(change.name(), kMaxLabelBytes)));
  }
  return absl::StrJoin(parts, ", ");
}

}  // namespace mlird
