#include "client/compare/parting.h"

#include <array>
#include <future>
#include <map>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "client/compare/differences.h"
#include "client/render/diagnostic.h"
#include "client/trace/ir_store.h"
#include "lib/base/status_macros.h"
#include "lib/job/command.h"
#include "mlird/toolchains.h"
#include "mlird/trace.h"

namespace mlird {
namespace {

struct Side {
  const v1::ComparedRun& run;
  v1::TraceTree tree;
  IrStore store;
};
using Sides = std::array<Side, 2>;

// One place in the run, with null for a side that did not get through it.
using Steps = std::array<const v1::TraceStep*, 2>;

// Asked first, so that one side is not traced for nothing.
absl::Status CheckCanTrace(Client& client, const std::string& toolchain) {
  MLIRD_ASSIGN_OR_RETURN(const v1::ListToolchainsResponse list, ListToolchains(client, toolchain));
  for (const v1::ToolchainStatus& status : list.toolchains()) {
    if (std::ranges::count(status.lacks(), v1::CAPABILITY_TRACE) > 0) {
      return absl::FailedPreconditionError(
          absl::StrCat(toolchain, " cannot trace: ", status.lack_reason()));
    }
  }
  return absl::OkStatus();
}

absl::Status Trace(Client& client, const v1::Job& job, Side& side) {
  v1::TraceRequest request;
  *request.mutable_job() = JobOf(side.run, job);
  request.mutable_options()->set_ir_after(true);
  const CommandLine line = CommandLineOf(job);
  request.mutable_options()->set_locations(line.IsOn("mlir-print-debuginfo") ||
                                           line.IsOn("emit-bytecode"));
  MLIRD_ASSIGN_OR_RETURN(side.tree, TraceJob(client, request, [&](const v1::TraceIr& ir) {
                           return side.store.Add(ir);
                         }));
  if (!side.tree.steps().empty()) return absl::OkStatus();
  return absl::NotFoundError(side.run.name() + " ends before its first pass");
}

// A trace has all passes on one op before those on the next. Here the pipeline's order comes first.
std::vector<Steps> InPipelineOrder(const Sides& sides) {
  using Key = std::tuple<uint32_t, bool, uint32_t, std::vector<uint32_t>>;
  std::map<Key, Steps> places;
  for (size_t i = 0; i < sides.size(); ++i) {
    const v1::TraceTree& tree = sides[i].tree;
    // The pass in which the job died, and not those that were running beside it.
    std::optional<uint32_t> fatal;
    if (tree.has_failing_step()) fatal = tree.failing_step();
    while (fatal && tree.steps(*fatal).has_started_by()) fatal = tree.steps(*fatal).started_by();
    for (const v1::TraceStep& step : tree.steps()) {
      if (step.has_started_by()) continue;
      if (step.state() == v1::STEP_STATE_RUNNING && step.number() != fatal) continue;
      places[{step.position(0),
              step.state() != v1::STEP_STATE_INPUT,
              step.pipeline_index(),
              {step.position().begin(), step.position().end()}}][i] = &step;
    }
  }
  std::vector<Steps> ordered;
  ordered.reserve(places.size());
  for (const auto& [key, steps] : places) ordered.push_back(steps);
  return ordered;
}

std::string Ending(const Side& side, const v1::TraceStep& step) {
  if (step.state() == v1::STEP_STATE_FAILED) return "fails";
  return step.state() == v1::STEP_STATE_RUNNING ? DescribeOutcome(side.tree.result()) : "succeeds";
}

std::string Diagnostics(const v1::TraceStep& step) {
  std::string text;
  for (const v1::Diagnostic& said : step.diagnostics()) {
    text += RenderDiagnostic(said, Painter(false));
  }
  return text;
}

v1::Parting PartingAt(const v1::TraceStep& step, const std::string& description,
                      const std::string& diff = "") {
  v1::Parting parting;
  parting.set_pass_name(step.pass_name());
  parting.set_pipeline_index(step.pipeline_index());
  *parting.mutable_ops() = step.ops();
  parting.set_part(step.position(0));
  parting.set_description(description);
  parting.set_diff(diff);
  return parting;
}

absl::StatusOr<std::optional<v1::Parting>> CompareSteps(const Sides& sides, const v1::TraceStep& x,
                                                        const v1::TraceStep& y) {
  const auto& [a, b] = sides;
  if (x.pass_name() != y.pass_name()) {
    return PartingAt(x, absl::StrCat(b.run.name(), " runs ", y.pass_name(), " in its place"));
  }
  if (Ending(a, x) != Ending(b, y)) {
    return PartingAt(x, absl::StrCat(a.run.name(), " ", Ending(a, x), ", and ", b.run.name(), " ",
                                     Ending(b, y)));
  }
  if (x.ir_after() != y.ir_after() && x.ir_after() != 0 && y.ir_after() != 0) {
    MLIRD_ASSIGN_OR_RETURN(const std::string of_a, a.store.Text(x.ir_after()));
    MLIRD_ASSIGN_OR_RETURN(const std::string of_b, b.store.Text(y.ir_after()));
    return PartingAt(x, "the IR differs", PlainDiff(of_a, of_b));
  }
  if (const std::string of_a = Diagnostics(x), of_b = Diagnostics(y); of_a != of_b) {
    return PartingAt(x, "the diagnostics differ", PlainDiff(of_a, of_b));
  }
  if (x.state() == v1::STEP_STATE_RUNNING) return PartingAt(x, "both end there, each in its way");
  return std::nullopt;
}

}  // namespace

v1::Job JobOf(const v1::ComparedRun& run, v1::Job job) {
  job.set_toolchain(run.toolchain());
  if (!run.pipeline().empty()) job.set_pipeline(run.pipeline());
  return job;
}

absl::StatusOr<v1::Parting> FindParting(Client& client, const v1::Job& job,
                                        const v1::ComparedRun& a, const v1::ComparedRun& b) {
  if (ToolOfJob(job) == Tool::kTranslate) return absl::NotFoundError("a translation runs no pass");
  Sides sides = {Side{.run = a}, Side{.run = b}};
  for (const Side& side : sides) MLIRD_RETURN_IF_ERROR(CheckCanTrace(client, side.run.toolchain()));
  auto second = std::async(std::launch::async, [&] { return Trace(client, job, sides[1]); });
  MLIRD_RETURN_IF_ERROR(Trace(client, job, sides[0]));
  MLIRD_RETURN_IF_ERROR(second.get());

  // A run that fails on one op leaves out passes on others, and that is not where they part.
  std::optional<v1::Parting> left_out;
  for (const auto& [x, y] : InPipelineOrder(sides)) {
    if (x != nullptr && y != nullptr) {
      MLIRD_ASSIGN_OR_RETURN(const std::optional<v1::Parting> parting, CompareSteps(sides, *x, *y));
      if (parting) return *parting;
      continue;
    }
    const Side& absent = sides[x == nullptr ? 0 : 1];
    v1::Parting parting =
        PartingAt(x != nullptr ? *x : *y, absent.run.name() + " does not get there");
    if (!absent.tree.has_failing_step()) return parting;
    if (!left_out) left_out = parting;
  }
  if (left_out) return *left_out;
  return absl::NotFoundError(
      "every pass gives the same IR, so they differ in what they print or write");
}

}  // namespace mlird
