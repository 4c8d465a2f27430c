#include "client/api/trace_sums.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "lib/wire/fields.h"

namespace mlird {
namespace {

using google::protobuf::RepeatedField;
using google::protobuf::RepeatedPtrField;

class Renumbering {
 public:
  explicit Renumbering(RepeatedPtrField<v1::TraceListing>& listings) : listings_(listings) {
    for (v1::TraceListing& listing : listings) waiting_[listing.id()].Swap(&listing);
    listings.Clear();
  }

  bool is_damaged() const { return is_damaged_; }

  void TakeListings(v1::Lineage& lineage) {
    lineage.set_listing_before(Take(lineage.listing_before()));
    lineage.set_listing_after(Take(lineage.listing_after()));
  }

  void TakeGroups(v1::Lineage& lineage) {
    for (auto* groups :
         {lineage.mutable_made(), lineage.mutable_removed(), lineage.mutable_changed()}) {
      for (v1::OpGroup& group : *groups) Take(group);
    }
    Change(*lineage.mutable_diagnosed_ops());
  }

 private:
  void Change(RepeatedField<uint32_t>& ops) {
    for (uint32_t& op : ops) op = ops_.try_emplace(op, ops_.size()).first->second;
  }

  uint32_t Take(uint32_t id) {
    if (const auto listing = waiting_.extract(id)) {
      v1::TraceListing& taken = *listings_.Add();
      taken.Swap(&listing.mapped());
      taken.set_id(ids_[id] = listings_.size());
      Change(*taken.mutable_ops());
      if (taken.lines_size() != taken.ops_size()) is_damaged_ = true;
    }
    return ids_[id];
  }

  // Sorts it too: a pass may remove ops in the order of their addresses.
  void Take(v1::OpGroup& group) {
    RepeatedField<uint32_t>& ops = *group.mutable_ops();
    Change(ops);
    Change(*group.mutable_sources());
    Change(*group.mutable_replacements());
    std::vector<std::pair<uint32_t, uint32_t>> pairs(ops.size());
    for (auto* list :
         {group.mutable_sources(), group.mutable_replacements(), group.mutable_input_lines()}) {
      if (list->size() != ops.size()) {
        if (!list->empty()) is_damaged_ = true;
        continue;
      }
      for (int i = 0; i < ops.size(); ++i) pairs[i] = {ops[i], list->Get(i)};
      std::ranges::sort(pairs);
      for (int i = 0; i < ops.size(); ++i) list->Set(i, pairs[i].second);
    }
    std::sort(ops.begin(), ops.end());
  }

  RepeatedPtrField<v1::TraceListing>& listings_;
  std::map<uint32_t, v1::TraceListing> waiting_;
  std::map<uint32_t, uint32_t> ids_;
  std::unordered_map<uint32_t, uint32_t> ops_ = {{0, 0}};
  bool is_damaged_ = false;
};

class TimeSums {
 public:
  void Add(const std::string& name, const google::protobuf::Duration& time, uint64_t runs,
           uint64_t changes) {
    v1::TraceTime& sum = sums_[name];
    *sum.mutable_time() = ToProto(FromProto(sum.time()) + FromProto(time));
    sum.set_runs(sum.runs() + runs);
    sum.set_changes(sum.changes() + changes);
  }

  void CopyTo(RepeatedPtrField<v1::TraceTime>& times) const {
    for (const auto& [name, sum] : sums_) (*times.Add() = sum).set_name(name);
    std::sort(times.pointer_begin(), times.pointer_end(), [](const auto* a, const auto* b) {
      return FromProto(a->time()) > FromProto(b->time());
    });
  }

 private:
  std::map<std::string, v1::TraceTime> sums_;
};

}  // namespace

absl::Status RenumberOps(std::vector<v1::TraceStep>& steps,
                         RepeatedPtrField<v1::TraceListing>& listings) {
  Renumbering renumbering(listings);
  // Listings first, whose order is that of the IR.
  for (v1::TraceStep& step : steps) {
    if (step.has_lineage()) renumbering.TakeListings(*step.mutable_lineage());
  }
  for (v1::TraceStep& step : steps) {
    if (step.has_lineage()) renumbering.TakeGroups(*step.mutable_lineage());
  }
  if (renumbering.is_damaged()) return absl::DataLossError("the trace's lineage is damaged");
  return absl::OkStatus();
}

void AddUpTimes(v1::TraceTree& tree) {
  absl::Duration total;
  TimeSums passes;
  TimeSums patterns;
  std::map<uint32_t, std::string> outermost;
  std::set<uint32_t> finished;
  for (v1::TraceStep& step : *tree.mutable_steps()) {
    std::string name = step.pass_name();
    outermost[step.number()] = step.has_started_by() ? outermost[step.started_by()] : name;
    for (const v1::TraceTime& spent : step.pattern_times()) {
      patterns.Add(spent.name(), spent.time(), spent.runs(), spent.changes());
    }
    step.clear_pattern_times();
    if (!step.has_run_time()) continue;
    if (step.has_started_by()) name += " in " + outermost[step.number()];
    // A step that did not finish has no time, which would hold that of the steps in it.
    if (!step.has_started_by() || !finished.contains(step.started_by()))
      total += FromProto(step.run_time());
    finished.insert(step.number());
    passes.Add(name, step.run_time(), 1, step.changed() ? 1 : 0);
  }
  *tree.mutable_total_time() = ToProto(total);
  passes.CopyTo(*tree.mutable_pass_times());
  patterns.CopyTo(*tree.mutable_pattern_times());
}

}  // namespace mlird
