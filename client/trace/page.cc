#include "client/trace/page.h"

#include <charconv>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/render/crash.h"
#include "client/render/diagnostic.h"
#include "client/trace/line_diff.h"
#include "client/trace/tree_rows.h"
#include "lib/base/status_macros.h"
#include "lib/wire/fields.h"
#include "nlohmann/json.hpp"
#include "zlib.h"

namespace mlird {
namespace {

using Json = nlohmann::json;

constexpr int kPageVersion = 1;
constexpr int kMaxJobDiagnostics = 100;

constexpr char kHtml[] =
#include "embedded/page.html.inc"
    ;
constexpr char kStyle[] =
#include "embedded/page.css.inc"
    ;
constexpr char kScript[] =
#include "embedded/page.js.inc"
    ;

std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

double Microseconds(const google::protobuf::Duration& time) {
  return absl::ToDoubleMicroseconds(FromProto(time));
}

// Puts for each "%N" its distance from the one before, after which lowered IR repeats itself and
// compresses several times better. restoreValueNumbers() in page.js is the inverse.
std::string RelativeValueNumbers(absl::string_view text) {
  constexpr uint32_t kRange = 1'000'000'000;
  std::string result;
  uint32_t last = 0;
  for (size_t mark = 0; (mark = text.find('%')) != absl::string_view::npos;) {
    result.append(text.data(), mark + 1);
    text.remove_prefix(mark + 1);
    uint32_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    const size_t digits = end - text.begin();
    if (error != std::errc() || number >= kRange || (digits > 1 && text[0] == '0')) continue;
    const uint32_t ahead = (number + kRange - std::exchange(last, number)) % kRange;
    absl::StrAppend(&result, ahead < kRange / 2 ? 2 * ahead : 2 * (kRange - ahead) - 1);
    text.remove_prefix(digits);
  }
  return result.append(text.data(), text.size());
}

// An element that holds `text` with zlib, which every browser can undo, and then Base64, in which
// nothing is markup.
std::string PackedElement(const std::string& id, const std::string& text) {
  uLongf size = compressBound(text.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(text.data()), text.size());
  packed.resize(size);
  return absl::StrCat(R"(<script type="application/octet-stream" id=")", id, "\">",
                      absl::Base64Escape(packed), "</script>\n");
}

std::string TextName(uint64_t id) { return id == 0 ? "" : absl::StrCat("ir", absl::Hex(id)); }

absl::StatusOr<std::string> DiffElements(const v1::TraceTree& tree, const IrStore& store) {
  std::string elements;
  std::set<std::string> names;
  for (const v1::TraceStep& step : tree.steps()) {
    if (step.ir_before() == 0 || step.ir_after() == 0 || step.ir_before() == step.ir_after())
      continue;
    const std::string name = TextName(step.ir_before()) + TextName(step.ir_after());
    if (!names.insert(name).second) continue;
    MLIRD_ASSIGN_OR_RETURN(const std::string before, store.Text(step.ir_before()));
    MLIRD_ASSIGN_OR_RETURN(const std::string after, store.Text(step.ir_after()));
    Json runs = Json::array();
    for (const DiffRun& run :
         DiffLines(SplitLines(before), SplitLines(after), Compare::kWithoutValueNames)) {
      runs.push_back({run.same, run.removed, run.added});
    }
    elements += PackedElement(name, Dump(runs));
  }
  return elements;
}

std::string Messages(const google::protobuf::RepeatedPtrField<v1::Diagnostic>& diagnostics) {
  std::string text;
  for (int i = 0; i < std::min(diagnostics.size(), kMaxJobDiagnostics); ++i) {
    text += RenderDiagnostic(diagnostics[i], Painter(false));
  }
  return text;
}

// A Step of page.js.
Json StepJson(const v1::TraceTree& tree, const v1::TraceStep& step) {
  std::string statistics;
  for (const v1::TraceCount& entry : step.statistics()) {
    absl::StrAppend(&statistics, entry.name(), ": ", entry.count(), "\n");
  }
  return {{"number", step.number()},
          {"isInput", step.state() == v1::STEP_STATE_INPUT},
          {"isInner", step.has_started_by()},
          {"pipelineIndex", step.pipeline_index()},
          {"op", OpLabel(*step.ops().rbegin())},
          {"options", step.options()},
          {"trouble", Trouble(tree, step)},
          {"changed", step.changed()},
          {"changes", OpChanges(step, step.op_changes_size())},
          {"micros", Microseconds(step.run_time())},
          {"opsBefore", step.ops_before()},
          {"opsAfter", step.ops_after()},
          {"messages", statistics + Messages(step.diagnostics())},
          {"before", TextName(step.ir_before())},
          {"after", TextName(step.ir_after())}};
}

// A Trace of page.js.
Json TraceJson(const std::string& title, const v1::TraceTree& tree) {
  Json rows = Json::array();
  for (const TreeRow& row : TreeRows(tree)) {
    rows.push_back({{"depth", row.depth},
                    {"label", row.label},
                    {"step", row.step == nullptr ? Json() : StepJson(tree, *row.step)}});
  }
  const v1::JobResult& result = tree.result();
  return {{"version", kPageVersion},
          {"title", title},
          {"command", result.stock_command()},
          {"succeeded", result.outcome() == v1::OUTCOME_OK},
          {"messages", Messages(result.diagnostics())},
          {"crash", result.has_crash() ? RenderCrash(result.crash(), Painter(false)) : ""},
          {"failingStep", tree.has_failing_step() ? Json(tree.failing_step()) : Json()},
          {"rows", std::move(rows)}};
}

}  // namespace

absl::StatusOr<std::string> RenderPage(const std::string& title, const v1::TraceTree& tree,
                                       const IrStore& store) {
  std::string data = PackedElement("trace", Dump(TraceJson(title, tree)));
  for (const uint64_t id : TextIds(tree)) {
    MLIRD_ASSIGN_OR_RETURN(const std::string text, store.Text(id));
    data += PackedElement(TextName(id), RelativeValueNumbers(text));
  }
  MLIRD_ASSIGN_OR_RETURN(const std::string diffs, DiffElements(tree, store));
  return absl::StrReplaceAll(kHtml,
                             {{R"(<link rel="stylesheet" href="page.css">)",
                               absl::StrCat("<style>\n", kStyle, "</style>")},
                              {R"(<script src="page.js"></script>)",
                               absl::StrCat(data, diffs, "<script>\n", kScript, "</script>")}});
}

std::string RenderTimeline(const v1::TraceTree& tree) {
  Json events = Json::array();
  std::set<uint32_t> threads;
  for (const v1::TraceStep& step : tree.steps()) {
    if (step.state() == v1::STEP_STATE_INPUT) continue;
    // Perfetto takes thread 0 for the idle task.
    const uint32_t thread = step.thread() + 1;
    if (threads.insert(thread).second) {
      events.push_back({{"ph", "M"},
                        {"name", "thread_name"},
                        {"pid", 1},
                        {"tid", thread},
                        {"args", {{"name", absl::StrCat("thread ", step.thread())}}}});
    }
    Json event = {{"ph", step.has_run_time() ? "X" : "B"},
                  {"cat", "pass"},
                  {"name", step.pass_name()},
                  {"pid", 1},
                  {"tid", thread},
                  {"ts", Microseconds(step.start_time())},
                  {"args",
                   {{"step", step.number()},
                    {"op", OpLabel(*step.ops().rbegin())},
                    {"changed", step.changed()}}}};
    if (step.has_run_time()) event["dur"] = Microseconds(step.run_time());
    events.push_back(std::move(event));
  }
  return Dump({{"traceEvents", std::move(events)}}) + "\n";
}

}  // namespace mlird
