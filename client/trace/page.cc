#include "client/trace/page.h"

#include <charconv>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/trace/page_data.h"
#include "client/trace/tree_rows.h"
#include "lib/base/status_macros.h"
#include "lib/wire/fields.h"
#include "nlohmann/json.hpp"
#include "zlib.h"

namespace mlird {
namespace {

using Json = nlohmann::json;

constexpr char kHtml[] =
#include "embedded/page.html.inc"
    ;
constexpr char kStyle[] =
#include "embedded/page.css.inc"
    ;
constexpr char kScript[] =
#include "embedded/script.inc"
    ;

double Microseconds(const google::protobuf::Duration& time) {
  return absl::ToDoubleMicroseconds(FromProto(time));
}

// Puts for each "%N" its distance from the one before, after which lowered IR repeats itself and
// compresses several times better. restoreValueNumbers() in page/data.js is the inverse.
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

absl::StatusOr<std::string> RowsElements(const v1::TraceTree& tree, const IrStore& store) {
  const Aligner aligner(tree);
  std::string elements;
  for (const v1::TraceStep& step : tree.steps()) {
    if (RowsElement(step).empty()) continue;
    MLIRD_ASSIGN_OR_RETURN(const std::string before, store.Text(step.ir_before()));
    MLIRD_ASSIGN_OR_RETURN(const std::string after, store.Text(step.ir_after()));
    elements += PackedElement(RowsElement(step),
                              RowsData(aligner.Align(step, SplitLines(before), SplitLines(after))));
  }
  return elements;
}

}  // namespace

absl::Status PageWriter::Add(uint64_t text, const IrStore& store) {
  if (text_elements_.contains(text)) return absl::OkStatus();
  MLIRD_ASSIGN_OR_RETURN(const std::string contents, store.Text(text));
  text_elements_[text] = PackedElement(TextElement(text), RelativeValueNumbers(contents));
  return absl::OkStatus();
}

absl::StatusOr<std::string> PageWriter::Render(const std::string& title, const v1::TraceTree& tree,
                                               const IrStore& store) {
  std::string data = PackedElement("trace", TraceData(title, tree));
  for (const uint64_t id : TextIds(tree)) {
    MLIRD_RETURN_IF_ERROR(Add(id, store));
    data += text_elements_.extract(id).mapped();
  }
  for (const v1::TraceListing& listing : tree.listings()) {
    data += PackedElement(ListingElement(listing.id()), ListingData(listing));
  }
  for (const SavedFile& file : ReproducerFiles(tree))
    data += PackedElement(file.element, *file.contents);
  data += PackedElement("history", HistoryData(tree));
  MLIRD_ASSIGN_OR_RETURN(const std::string rows, RowsElements(tree, store));
  return absl::StrReplaceAll(
      kHtml, {{R"(<link rel="stylesheet" href="page.css">)",
               absl::StrCat("<style>\n", kStyle, "</style>")},
              {R"(<script type="module" src="main.js"></script>)",
               absl::StrCat(data, rows, "<script type=\"module\">\n", kScript, "</script>")}});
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
  const Json timeline = {{"traceEvents", std::move(events)}};
  return timeline.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace mlird
