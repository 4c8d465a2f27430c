#include "mlird/trace.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "client/api/connection.h"
#include "client/api/trace_sums.h"
#include "lib/base/status_macros.h"
#include "mlird/v1/trace_service.grpc.pb.h"

namespace mlird {
namespace {

using Steps = std::vector<v1::TraceStep>;
using v1::TraceService;

bool IsInside(const v1::TraceStep& inner, const v1::TraceStep& outer) {
  return inner.position_size() > outer.position_size() &&
         std::equal(outer.position().begin(), outer.position().end(), inner.position().begin());
}

void NumberSteps(Steps& steps) {
  std::vector<uint32_t> open;
  for (uint32_t number = 0; number < steps.size(); ++number) {
    v1::TraceStep& step = steps[number];
    step.set_number(number);
    step.clear_started_by();
    while (!open.empty() && !IsInside(step, steps[open.back()])) open.pop_back();
    if (!open.empty()) step.set_started_by(open.back());
    if (step.state() != v1::STEP_STATE_INPUT) open.push_back(number);
  }
}

// The first step that was running and that `is_culprit` accepts, or the innermost such step within
// that.
std::optional<uint32_t> FindRunning(const Steps& steps,
                                    absl::FunctionRef<bool(const v1::TraceStep&)> is_culprit) {
  std::optional<uint32_t> found;
  for (const v1::TraceStep& step : steps) {
    if (step.state() != v1::STEP_STATE_RUNNING) continue;
    // A crash report knows of passes only.
    const bool is_its_script = found && step.has_script_op() && step.started_by() == *found;
    if (is_its_script || (is_culprit(step) && (!found || IsInside(step, steps[*found])))) {
      found = step.number();
    }
  }
  return found;
}

// A script may go on after an op that failed, so only its last op can have ended it.
std::optional<uint32_t> FindFailed(const Steps& steps) {
  std::vector<uint32_t> last_started(steps.size());
  for (const v1::TraceStep& step : steps) {
    if (step.has_started_by()) last_started[step.started_by()] = step.number();
  }
  std::optional<uint32_t> found;
  for (const v1::TraceStep& step : steps) {
    if (step.state() != v1::STEP_STATE_FAILED) continue;
    if (found ? step.has_started_by() && step.started_by() == *found : !step.has_started_by()) {
      if (!step.has_script_op() || last_started[step.started_by()] == step.number()) {
        found = step.number();
      }
    }
  }
  return found;
}

std::optional<uint32_t> FindFailingStep(const Steps& steps, const v1::Crash& crash) {
  // Passes on other threads were running too. A crash report has only the start of a long symbol.
  constexpr size_t kComparedBytes = 200;
  const auto is_named = [&](const v1::TraceStep& step) {
    return step.pass_name() == crash.pass_name() &&
           step.ops().rbegin()->symbol().substr(0, kComparedBytes) ==
               crash.op_symbol().substr(0, kComparedBytes);
  };
  if (const auto found = FindRunning(steps, is_named)) return found;
  if (const auto found = FindRunning(steps, [](const v1::TraceStep&) { return true; }))
    return found;
  return FindFailed(steps);
}

// Filters spare the failing step, and the passes that started those that are shown.
std::vector<bool> StepsToKeep(const Steps& steps, std::optional<uint32_t> failing) {
  std::vector<bool> kept(steps.size());
  for (size_t i = steps.size(); i-- > 0;) {
    if (!steps[i].filtered_out() || i == failing) kept[i] = true;
    if (kept[i] && steps[i].has_started_by()) kept[steps[i].started_by()] = true;
  }
  return kept;
}

void AddNodes(v1::TraceTree& tree) {
  std::map<std::tuple<std::optional<uint32_t>, uint64_t, std::string>, uint32_t> indexes;
  for (v1::TraceStep& step : *tree.mutable_steps()) {
    std::optional<uint32_t> index;
    for (const v1::TraceOp& op : step.ops()) {
      const auto [entry, is_new] =
          indexes.try_emplace({index, op.id(), op.symbol()}, tree.nodes_size());
      if (is_new) {
        v1::TraceNode& node = *tree.add_nodes();
        *node.mutable_op() = op;
        if (index) node.set_parent(*index);
      }
      index = entry->second;
    }
    step.set_node(*index);
    tree.mutable_nodes(*index)->add_steps(step.number());
  }
}

}  // namespace

absl::Status StreamTrace(Client& client, const v1::TraceRequest& request,
                         absl::FunctionRef<absl::Status(v1::TraceResponse&)> on_event) {
  absl::Status handled;
  const auto attempt = [&](const Connection::ChannelPointer& channel,
                           grpc::ClientContext& context) {
    const auto reader = TraceService::Stub(channel).Trace(&context, request);
    bool has_begun = false;
    for (v1::TraceResponse response; reader->Read(&response); has_begun = true) {
      if (handled.ok()) handled = on_event(response);
      if (!handled.ok()) context.TryCancel();
    }
    grpc::Status status = reader->Finish();
    if (!has_begun || status.error_code() != grpc::StatusCode::UNAVAILABLE) return status;
    return grpc::Status(grpc::StatusCode::ABORTED,
                        "the server went away during the trace: " + status.error_message());
  };
  const absl::Status status = client.connection().Call(request, attempt);
  return handled.ok() ? status : handled;
}

absl::StatusOr<v1::TraceTree> TraceJob(Client& client, const v1::TraceRequest& request,
                                       absl::FunctionRef<absl::Status(const v1::TraceIr&)> on_ir) {
  v1::TraceTree tree;
  std::map<std::vector<uint32_t>, v1::TraceStep> by_position;
  MLIRD_RETURN_IF_ERROR(StreamTrace(client, request, [&](v1::TraceResponse& event) {
    if (event.has_ir()) return on_ir(event.ir());
    if (event.has_listing()) tree.add_listings()->Swap(event.mutable_listing());
    if (event.has_result()) *tree.mutable_result() = std::move(*event.mutable_result());
    const auto& position = event.step().position();
    if (!position.empty() && !event.step().ops().empty()) {
      v1::TraceStep& step = by_position[{position.begin(), position.end()}];
      step = std::move(*event.mutable_step());
    }
    return absl::OkStatus();
  }));

  Steps steps;
  steps.reserve(by_position.size());
  for (auto& [position, step] : by_position) steps.push_back(std::move(step));
  NumberSteps(steps);
  const std::optional<uint32_t> failing = FindFailingStep(steps, tree.result().crash());
  if (failing) tree.set_failing_step(*failing);
  const std::vector<bool> kept = StepsToKeep(steps, failing);
  MLIRD_RETURN_IF_ERROR(RenumberOps(steps, *tree.mutable_listings()));
  for (v1::TraceStep& step : steps) {
    if (kept[step.number()]) {
      *tree.add_steps() = std::move(step);
    } else if (request.options().lineage()) {
      step.clear_pattern_times();
      *tree.add_filtered_steps() = std::move(step);
    }
  }
  AddNodes(tree);
  AddUpTimes(tree);
  return tree;
}

absl::StatusOr<v1::ExportStepResponse> ExportStep(Client& client,
                                                  const v1::ExportStepRequest& request) {
  return client.connection().Unary<TraceService>(&TraceService::Stub::ExportStep, request);
}

absl::StatusOr<v1::BlameResponse> Blame(Client& client, const v1::BlameRequest& request) {
  return client.connection().Unary<TraceService>(&TraceService::Stub::Blame, request);
}

}  // namespace mlird
