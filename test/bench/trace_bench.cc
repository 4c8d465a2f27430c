// A full trace beside stock's tree printer: the time to a folder and to a page, and the bytes that
// it takes. Then the time that the page takes in a browser.

#include <filesystem>

#include "mlird/jobs.h"
#include "mlird/trace.h"
#include "test/bench/bench.h"
#include "test/support/browser.h"

namespace mlird::testing {
namespace {

constexpr Table kTable = {
    "A full trace, against stock's tree printer (`trace`)",
    "model | stock | `--dir` | `--html`, with lineage | stock's folder | on the wire | the page"};
constexpr Table kPageTable = {
    "A model's page in a browser (`page`)",
    "model | browser | opening | the slowest step | the first click on an op", 2};
constexpr int kRounds = 5;

// Each gives the seconds until the page has drawn what it was asked for.
constexpr char kDrawn[] = R"js(
  const drawn = (start) => new Promise((done) => {
    const finish = () => requestAnimationFrame(() => setTimeout(() => done((performance.now() - start) / 1000)));
    if ('step' in document.body.dataset && !('busy' in document.body.dataset)) finish();
    else addEventListener('shown', finish, {once: true});
  });
  const click = (element) => {
    const start = performance.now();
    element.click();
    return drawn(start);
  };)js";
// In strides, since neighbouring steps share a text. The window is high enough for all of the tree.
constexpr char kSlowestStep[] = R"js(
  const link = document.createElement('a');
  const visit = (step) => click(document.body.appendChild(Object.assign(link, {href: `#step=${step}`})));
  return (async () => {
    let slowest = 0;
    const steps = document.querySelectorAll('#tree a').length;
    for (const stride of [0, 1, 2, 3, 4, 5, 6]) {
      for (let step = stride; step < steps; step += 7) slowest = Math.max(slowest, await visit(step));
    }
    return slowest;
  })();)js";

uint64_t FolderBytes(const std::string& folder) {
  uint64_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) bytes += entry.file_size();
  }
  return bytes;
}

// With the IR before and after each pass, and without the compiled module, which the folder lacks.
uint64_t WireBytes(Client& client, const Workload& work) {
  v1::TraceRequest request;
  *request.mutable_job() = Must(MakePipelineJob(work.file, work.pipeline));
  request.mutable_options()->set_ir_before(true);
  request.mutable_options()->set_ir_after(true);
  uint64_t bytes = 0;
  const absl::Status status = StreamTrace(client, request, [&](v1::TraceResponse& event) {
    bytes += event.ByteSizeLong();
    return absl::OkStatus();
  });
  if (!status.ok()) Die(status.ToString());
  return bytes;
}

RunSpec TraceRun(const Bench& bench, const Workload& work, const std::string& flag,
                 const std::string& path) {
  return bench.server.Spec({"mlird", "trace", work.file, "-p", work.pipeline, flag, path});
}

void Trace(const Bench& bench) {
  for (const Workload& work : bench.large) {
    const TempFolder folder;
    RunSpec stock = StockRun(work);
    stock.argv.insert(stock.argv.end(), {"--mlir-print-ir-after-all",
                                         "--mlir-print-ir-tree-dir=" + folder / "stock"});
    const std::vector<double> times = MediansInTurns(
        kRounds, 1,
        {Timed([&] { MustRun(stock); }),
         Timed([&] { MustRun(TraceRun(bench, work, "--dir", folder / "ours")); }),
         Timed([&] { MustRun(TraceRun(bench, work, "--html", folder / "page.html")); })});
    AddRow(kTable, {work.name, FormatSeconds(times[0]), FormatSeconds(times[1]),
                    FormatSeconds(times[2]), FormatBytes(FolderBytes(folder / "stock")),
                    FormatBytes(WireBytes(bench.server.client(), work)),
                    FormatBytes(std::filesystem::file_size(folder / "page.html"))});
  }
}

void Page(const Bench& bench) {
  const TempFolder folder;
  for (const Workload& work : bench.large)
    MustRun(TraceRun(bench, work, "--html", folder / work.name + ".html"));
  for (const auto& [kind, name] : {std::pair(Browser::Kind::kChromium, "Chromium"),
                                   std::pair(Browser::Kind::kFirefox, "Firefox")}) {
    if (!Browser::IsInstalled(kind)) {
      Skip("there is no " + Browser::ProgramOf(kind));
      continue;
    }
    Browser browser(kind);
    browser.Resize(1600, 1200);
    const auto seconds = [&](const char* script) {
      return browser.Run(std::string(kDrawn) + script).get<double>();
    };
    for (const Workload& work : bench.large) {
      const Trial opening = [&] {
        browser.Open("about:blank");
        browser.Open("file://" + folder / work.name + ".html");
        return seconds("return drawn(0);");
      };
      const std::vector<double> times = MediansInTurns(
          kRounds, 1,
          {opening, [&] { return seconds(kSlowestStep); },
           [&] { return seconds("return click(document.querySelector('#after .op'));"); }});
      AddRow(kPageTable, {work.name, name, FormatSeconds(times[0]), FormatSeconds(times[1]),
                          FormatSeconds(times[2])});
    }
  }
}

const BenchRegistration kTrace(52, "trace", Trace);
const BenchRegistration kPage(53, "page", Page);

}  // namespace
}  // namespace mlird::testing
