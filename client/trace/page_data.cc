#include "client/trace/page_data.h"

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/render/crash.h"
#include "client/render/diagnostic.h"
#include "client/trace/times.h"
#include "client/trace/tree_rows.h"
#include "lib/base/text.h"
#include "lib/report/crash_text.h"
#include "lib/wire/fields.h"
#include "nlohmann/json.hpp"

namespace mlird {
namespace {

using Json = nlohmann::json;

constexpr int kPageVersion = 2;
constexpr int kMaxJobDiagnostics = 100;
constexpr char kReproducerName[] = "reproducer.mlir";

std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

double Microseconds(const google::protobuf::Duration& time) {
  return absl::ToDoubleMicroseconds(FromProto(time));
}

// Each number less the one before it, which compresses far better.
Json Differences(const google::protobuf::RepeatedField<uint32_t>& numbers) {
  Json::array_t differences;
  differences.reserve(numbers.size());
  int64_t last = 0;
  for (const int64_t number : numbers)
    differences.emplace_back(number - std::exchange(last, number));
  return differences;
}

std::string Place(const v1::Diagnostic& said) {
  return said.has_location() ? FormatLocation(said.location()) : "";
}

// The job's result has it with its source line, and with the reasons that the server found.
v1::Diagnostic InFull(const v1::Diagnostic& said, const v1::JobResult& result) {
  const auto& all = result.diagnostics();
  const auto end = all.begin() + std::min(all.size(), kMaxJobDiagnostics);
  const auto found = std::find_if(all.begin(), end, [&](const v1::Diagnostic& other) {
    return other.message() == said.message() && Place(other) == Place(said);
  });
  return found == end ? said : *found;
}

// A Message. Beside its op, it goes without the input's text and the op's generic form, in which
// values have other names.
Json DiagnosticJson(const v1::Diagnostic& said, uint32_t op) {
  const bool is_error = said.severity() == v1::SEVERITY_ERROR;
  if (op == 0)
    return {{"op", 0}, {"isError", is_error}, {"text", RenderDiagnostic(said, Painter(false))}};
  const char* other = said.severity() == v1::SEVERITY_WARNING ? "warning: " : "remark: ";
  std::string text = absl::StrCat(is_error ? "error: " : other, said.message(), "\n");
  for (const v1::Diagnostic& note : said.notes()) {
    if (absl::StartsWith(note.message(), "see current operation")) continue;
    const bool is_elsewhere = note.has_location() && Place(note) != Place(said);
    absl::StrAppend(&text, "  note: ", note.message(), is_elsewhere ? " (" + Place(note) + ")" : "",
                    "\n");
  }
  if (said.has_location())
    absl::StrAppend(&text, "  note: the op's location is ", Place(said), "\n");
  return {{"op", op}, {"isError", is_error}, {"text", ForTerminal(text)}};
}

std::string Details(const v1::TraceStep& step) {
  std::string text;
  const auto add = [&](const std::string& line) {
    if (!line.empty()) absl::StrAppend(&text, text.empty() ? "" : "\n", line);
  };
  if (step.has_script_op()) add(ScriptLine(step.script_op()));
  add(OpChanges(step, step.op_changes_size()));
  if (!step.options().empty()) add("{" + step.options() + "}");
  for (const v1::TraceCount& entry : step.statistics())
    add(absl::StrCat(entry.name(), ": ", entry.count()));
  return text;
}

// A Step.
Json StepJson(const v1::TraceTree& tree, const v1::TraceStep& step) {
  const v1::Lineage& lineage = step.lineage();
  Json messages = Json::array();
  for (int i = 0; i < step.diagnostics_size(); ++i) {
    messages.push_back(DiagnosticJson(
        InFull(step.diagnostics(i), tree.result()),
        i < lineage.diagnosed_ops_size() && lineage.listing_after() != 0 ? lineage.diagnosed_ops(i)
                                                                         : 0));
  }
  return {{"number", step.number()},
          {"isInput", step.state() == v1::STEP_STATE_INPUT},
          {"pipelineIndex", step.pipeline_index()},
          {"op", OpLabel(*step.ops().rbegin())},
          {"trouble", Trouble(tree, step)},
          {"changed", step.changed()},
          {"changes", OpChanges(step, step.op_changes_size())},
          {"details", Details(step)},
          {"micros", Microseconds(step.run_time())},
          {"opsBefore", step.ops_before()},
          {"opsAfter", step.ops_after()},
          {"messages", std::move(messages)},
          {"texts", {TextElement(step.ir_before()), TextElement(step.ir_after())}},
          {"listings",
           {ListingElement(lineage.listing_before()), ListingElement(lineage.listing_after())}},
          {"rows", RowsElement(step)}};
}

// The Columns. The passes that filters left out have none, but count towards the size of the IR.
Json ChartJson(const v1::TraceTree& tree) {
  struct Pass {
    const v1::TraceStep* first = nullptr;
    double micros = 0;
    int64_t growth = 0;
  };
  std::map<uint32_t, Pass> passes;
  int64_t ops = 0;
  for (const auto* steps : {&tree.steps(), &tree.filtered_steps()}) {
    for (const v1::TraceStep& step : *steps) {
      const auto after = static_cast<int64_t>(step.ops_after());
      if (step.state() == v1::STEP_STATE_INPUT) ops += after;
      if (step.state() == v1::STEP_STATE_INPUT || step.has_started_by()) continue;
      Pass& pass = passes[step.pipeline_index()];
      if (after > 0) pass.growth += after - static_cast<int64_t>(step.ops_before());
      if (steps != &tree.steps()) continue;
      if (pass.first == nullptr) pass.first = &step;
      pass.micros += Microseconds(step.run_time());
    }
  }
  Json columns = Json::array();
  for (const auto& [index, pass] : passes) {
    ops += pass.growth;
    if (pass.first == nullptr) continue;
    columns.push_back({{"pipelineIndex", index},
                       {"label", StepLabel(*pass.first)},
                       {"step", pass.first->number()},
                       {"micros", pass.micros},
                       {"opsBefore", ops - pass.growth},
                       {"opsAfter", ops}});
  }
  return columns;
}

}  // namespace

std::string TextElement(uint64_t text) {
  return text == 0 ? "" : absl::StrCat("ir", absl::Hex(text));
}

std::string ListingElement(uint32_t listing) {
  return listing == 0 ? "" : absl::StrCat("ops", listing);
}

std::string RowsElement(const v1::TraceStep& step) {
  const bool has_diff =
      step.ir_before() != 0 && step.ir_after() != 0 && step.ir_before() != step.ir_after();
  return has_diff ? absl::StrCat("rows", step.number()) : "";
}

std::vector<SavedFile> ReproducerFiles(const v1::TraceTree& tree) {
  if (!tree.result().crash().has_reproducer()) return {};
  const v1::Reproducer& reproducer = tree.result().crash().reproducer();
  std::vector<SavedFile> files = {{kReproducerName, "file0", &reproducer.contents()}};
  for (const v1::File& file : reproducer.files()) {
    if (file.is_folder()) continue;
    files.push_back({file.name(), absl::StrCat("file", files.size()), &file.contents()});
  }
  return files;
}

std::string TraceData(const std::string& title, const v1::TraceTree& tree) {
  Json rows = Json::array();
  for (const TreeRow& row : TreeRows(tree)) {
    rows.push_back({{"depth", row.depth},
                    {"label", row.label},
                    {"step", row.step == nullptr ? Json() : StepJson(tree, *row.step)}});
  }
  Json files = Json::array();
  for (const SavedFile& file : ReproducerFiles(tree)) {
    files.push_back({{"name", file.name}, {"element", file.element}});
  }
  const v1::JobResult& result = tree.result();
  std::string messages;
  for (int i = 0; i < std::min(result.diagnostics_size(), kMaxJobDiagnostics); ++i) {
    messages += RenderDiagnostic(result.diagnostics(i), Painter(false));
  }
  return Dump(
      {{"version", kPageVersion},
       {"title", title},
       {"command", result.stock_command()},
       {"succeeded", result.outcome() == v1::OUTCOME_OK},
       {"messages", messages},
       {"times", RenderTimes(tree, Painter(false))},
       {"crash", result.has_crash() ? RenderCrash(result.crash(), Painter(false)) : ""},
       {"replay", files.empty() ? "" : ReplayCommand(result.crash().reproducer(), kReproducerName)},
       {"files", std::move(files)},
       {"failingStep", tree.has_failing_step() ? Json(tree.failing_step()) : Json()},
       {"chart", ChartJson(tree)},
       {"rows", std::move(rows)}});
}

std::string HistoryData(const v1::TraceTree& tree) {
  std::string text;
  for (const auto* steps : {&tree.steps(), &tree.filtered_steps()}) {
    for (const v1::TraceStep& step : *steps) {
      const v1::Lineage& lineage = step.lineage();
      Json groups = Json::array();
      for (const auto& [kind, list] :
           {std::pair("made", &lineage.made()), std::pair("removed", &lineage.removed()),
            std::pair("changed", &lineage.changed())}) {
        for (const v1::OpGroup& group : *list) {
          groups.push_back({{"kind", kind},
                            {"name", group.op_name()},
                            {"pattern", ShortPatternName(group.pattern())},
                            {"ops", Differences(group.ops())},
                            {"others", Differences(group.sources().empty() ? group.replacements()
                                                                           : group.sources())},
                            {"lines", Differences(group.input_lines())}});
        }
      }
      if (groups.empty()) continue;
      absl::StrAppend(&text, text.empty() ? "" : ",",
                      Dump({{"step", step.number()},
                            {"label", StepLabel(step)},
                            {"file", lineage.input_file()},
                            {"groups", std::move(groups)}}));
    }
  }
  return absl::StrCat("[", text, "]");
}

std::string ListingData(const v1::TraceListing& listing) {
  return Dump({{"ops", Differences(listing.ops())}, {"lines", Differences(listing.lines())}});
}

std::string RowsData(const std::vector<AlignedRow>& rows) {
  // Pairs of a code and how many rows in a row have it.
  std::vector<int> runs;
  for (const AlignedRow& row : rows) {
    const int code = row.kind | (row.before != AlignedRow::kNone ? 4 : 0) |
                     (row.after != AlignedRow::kNone ? 8 : 0) | (row.starts_group ? 16 : 0);
    if (runs.empty() || runs[runs.size() - 2] != code) runs.insert(runs.end(), {code, 0});
    ++runs.back();
  }
  return Dump(runs);
}

}  // namespace mlird
