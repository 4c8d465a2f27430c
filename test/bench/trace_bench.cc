// A full trace beside stock's tree printer: the time to a folder, and the bytes that it takes.

#include <filesystem>

#include "absl/strings/str_format.h"
#include "lib/base/units.h"
#include "mlird/jobs.h"
#include "mlird/trace.h"
#include "test/bench/bench.h"

namespace mlird::testing {
namespace {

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
    const RunSpec stock = {.argv = {StockProgram("mlir-opt"), work.file,
                                    "--pass-pipeline=" + work.pipeline, "--mlir-print-ir-after-all",
                                    "--mlir-print-ir-tree-dir=" + folder / "stock"}};
    const RunSpec ours = bench.server.Spec(
        {"mlird", "trace", work.file, "-p", work.pipeline, "--dir", folder / "ours"});
    PrintRow(work.name + ", traced to a folder",
             TimeInTurns(3, 1, [&] { MustRun(stock); }, [&] { MustRun(ours); }));
    const uint64_t on_disk = FolderBytes(folder / "stock");
    const uint64_t on_wire = WireBytes(bench.server.client(), work);
    PrintRow(work.name + ", stock's folder beside the trace on the wire", FormatSize(on_disk),
             FormatSize(on_wire), absl::StrFormat("%.1f", static_cast<double>(on_disk) / on_wire));
  }
}

const BenchRegistration kTrace(40, "trace", Trace);

}  // namespace
}  // namespace mlird::testing
