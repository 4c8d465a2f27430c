#include "server/crashes/report/weights.h"

#include "absl/strings/match.h"
#include "lib/base/status_macros.h"
#include "mlird/internal/replay.pb.h"

namespace mlird {
namespace {

constexpr size_t kMinBytes = 64 * kKiB;

bool MayHaveWeights(const Case& failing) {
  return failing.input_blob ||
         (failing.input.size() >= kMinBytes &&
          (IsBinary(failing.input) || absl::StrContains(failing.input, "dialect_resources")));
}

}  // namespace

std::optional<Case> WithoutWeights(JobRunner& runner, const Case& failing) {
  if (!MayHaveWeights(failing) || HasFlag(failing, "split-input-file")) return std::nullopt;
  internal::ReplayRequest request;
  request.set_at_start(true);
  request.set_without_weights(true);
  const absl::StatusOr<JobRun> run =
      runner.Run(ToJob(failing), WithProbe(v1::CAPABILITY_UNSPECIFIED, request));
  auto snapshot = run.ok() ? LastReported<internal::Snapshot>(*run) : std::nullopt;
  // A compiler without probes prints them all the same.
  const uint64_t bytes = failing.input_blob ? failing.input_blob->size() : failing.input.size();
  if (!snapshot || (!run->was_probed && snapshot->ir().size() >= bytes)) return std::nullopt;
  Case light = failing;
  light.input = std::move(*snapshot->mutable_ir());
  light.input_blob.reset();
  if (!ReadBlobs(runner, light).ok()) return std::nullopt;
  return light;
}

absl::Status ReadBlobs(JobRunner& runner, Case& failing) {
  if (failing.input_blob) {
    MLIRD_ASSIGN_OR_RETURN(failing.input, runner.Read(*failing.input_blob));
    failing.input_blob.reset();
  }
  for (v1::File& file : failing.files) {
    if (!file.has_blob()) continue;
    MLIRD_ASSIGN_OR_RETURN(*file.mutable_contents(), runner.Read(file.blob()));
    file.clear_blob();
  }
  return absl::OkStatus();
}

}  // namespace mlird
