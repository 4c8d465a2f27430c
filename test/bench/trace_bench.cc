// A full trace beside stock's tree printer: the time to a folder, and the bytes that it takes.

#include <filesystem>

#include "mlird/jobs.h"
#include "mlird/trace.h"
#include "test/bench/bench.h"

namespace mlird::testing {
namespace {

constexpr Table kTable = {"A full trace to a folder, against stock's tree printer (`trace`) ¹",
                          "model | stock | mlird | stock's folder | on the wire | times smaller"};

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

void Trace(const Bench& bench) {
  for (const Workload& work : bench.large) {
    const TempFolder folder;
    RunSpec stock = StockRun(work);
    stock.argv.insert(stock.argv.end(), {"--mlir-print-ir-after-all",
                                         "--mlir-print-ir-tree-dir=" + folder / "stock"});
    const RunSpec ours = bench.server.Spec(
        {"mlird", "trace", work.file, "-p", work.pipeline, "--dir", folder / "ours"});
    const Times times = TimeInTurns(1, 1, [&] { MustRun(stock); }, [&] { MustRun(ours); });
    const uint64_t on_disk = FolderBytes(folder / "stock");
    const uint64_t on_wire = WireBytes(bench.server.client(), work);
    AddRow(kTable,
           {work.name, FormatSeconds(times.peer), FormatSeconds(times.ours), FormatBytes(on_disk),
            FormatBytes(on_wire), FormatRatio(static_cast<double>(on_disk) / on_wire)});
  }
}

const BenchRegistration kTrace(52, "trace", Trace);

}  // namespace
}  // namespace mlird::testing
