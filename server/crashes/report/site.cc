#include "server/crashes/report/site.h"

#include <re2/re2.h>

#include <algorithm>
#include <bitset>

#include "lib/base/mlir_text.h"

namespace mlird {
namespace {

const LazyRE2 kVerifier = {.pattern_ = frames::kInsideVerifier};

bool IsRunning(const FlightRecord& record, StepId id) {
  return id != 0 && id < FlightRecord::kMaxSteps && record.steps[id].kind != StepKind::kNone;
}

// Of the steps that wait for no other, the one that has been running longest. If some are of the
// `preferred` kind, it is one of those.
StepId OldestLeaf(const FlightRecord& record, StepKind preferred) {
  std::bitset<FlightRecord::kMaxSteps> is_parent;
  for (StepId id = 1; id < FlightRecord::kMaxSteps; ++id) {
    const StepId parent = record.steps[id].parent;
    if (IsRunning(record, id) && IsRunning(record, parent)) is_parent.set(parent);
  }
  const auto rank = [&](StepId id) {
    return std::pair(record.steps[id].kind != preferred, record.steps[id].serial);
  };
  StepId oldest = 0;
  for (StepId id = 1; id < FlightRecord::kMaxSteps; ++id) {
    if (IsRunning(record, id) && !is_parent[id] && (oldest == 0 || rank(id) < rank(oldest))) {
      oldest = id;
    }
  }
  return oldest;
}

// Finds the thread that kept a stopped job busy: of those at work, the one that has been in its
// step longest.
StepId TakeBusyStack(const JobRun& run, Site& site) {
  const FlightRecord& record = *run.exit.record;
  std::vector<const RecordedStack*> threads;
  for (const RecordedStack& recorded : record.stacks) {
    if (&recorded != record.stacks && recorded.depth > 0) threads.push_back(&recorded);
  }
  std::ranges::sort(threads, {}, [&](const RecordedStack* thread) {
    return IsRunning(record, thread->step) ? record.steps[thread->step].serial : UINT64_MAX;
  });
  for (const RecordedStack* thread : threads) {
    if (Stack stack(run, *thread); !stack.IsIdle()) {
      site.stack = std::move(stack);
      return thread->step;
    }
  }
  return 0;
}

}  // namespace

Site FindSite(const JobRun& run) {
  const FlightRecord& record = *run.exit.record;
  Site site;
  StepId id = 0;
  if (run.exit.stop != Stop::kNone) {
    id = TakeBusyStack(run, site);
  } else if (record.failure != Failure::kNone) {
    id = record.stacks[0].step;
    site.stack.emplace(run, record.stacks[0]);
  }
  // A thread of the pool has no step of its own while it does a share of a pass or of the verifier.
  if (!IsRunning(record, id)) {
    const bool verifies = site.stack && site.stack->Has(*kVerifier);
    id = OldestLeaf(record, verifies ? StepKind::kVerify : StepKind::kNone);
  }
  // Bounded, since a damaged record can lead in a circle.
  for (; IsRunning(record, id) && site.steps.size() < FlightRecord::kMaxSteps;
       id = record.steps[id].parent) {
    site.steps.push_back(record.steps[id]);
  }
  std::ranges::reverse(site.steps);
  return site;
}

}  // namespace mlird
