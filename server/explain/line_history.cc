#include "server/explain/line_history.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"

namespace mlird {
namespace {

using google::protobuf::RepeatedField;
using google::protobuf::RepeatedPtrField;
using Ops = std::set<uint32_t>;

// Zero where the list is empty, or a child has sent too short a one.
uint32_t At(const RepeatedField<uint32_t>& list, int index) {
  return index < list.size() ? list[index] : 0;
}

// A step's number, and the group in its lineage.
struct Mention {
  uint32_t step = 0;
  const v1::OpGroup* group = nullptr;
};

struct Life {
  Mention made;
  Mention removed;
  std::vector<Mention> changes;
  std::vector<uint32_t> products;
  uint32_t replacement = 0;
};

class Follower {
 public:
  explicit Follower(const StepsByPosition& steps) {
    for (const auto& [position, step] : steps) Add(step);
  }

  absl::StatusOr<v1::LineHistory> Follow(uint32_t line) {
    if (!by_line_.contains(line)) return NoOpOn(line);
    v1::LineHistory history;
    history.set_file(file_);
    const Ops& first = by_line_[line];
    Count(first, *history.mutable_ops());
    Ops seen = first;
    Ops remaining;
    for (std::vector<uint32_t> waiting(first.begin(), first.end()); !waiting.empty();) {
      const uint32_t op = waiting.back();
      waiting.pop_back();
      if (lives_[op].removed.group == nullptr) remaining.insert(op);
      for (const uint32_t next : Visit(op)) {
        if (seen.insert(next).second) waiting.push_back(next);
      }
    }
    Count(remaining, *history.mutable_remaining());
    for (const auto& [key, involved] : events_) {
      const auto& [step, kind, name, pattern] = key;
      v1::LineEvent& event = *history.add_events();
      event.set_step(step);
      event.set_pass_name(steps_[step]->pass_name());
      if (steps_[step]->has_script_op()) *event.mutable_script_op() = steps_[step]->script_op();
      event.set_pattern(pattern);
      event.set_kind(kind);
      event.mutable_ops()->set_name(name);
      event.mutable_ops()->set_count(std::ssize(involved.first));
      Count(involved.second, *event.mutable_results());
    }
    return history;
  }

 private:
  void Add(const v1::TraceStep& step) {
    const auto number = static_cast<uint32_t>(steps_.size());
    steps_.push_back(&step);
    const v1::Lineage& lineage = step.lineage();
    // A compiler that is given several files has an input for each.
    if (file_.empty()) file_ = lineage.input_file();
    for (const v1::OpGroup& group : lineage.made()) {
      for (int i = 0; i < group.ops_size(); ++i) {
        lives_[group.ops(i)].made = {number, &group};
        lives_[At(group.sources(), i)].products.push_back(group.ops(i));
        const uint32_t line = At(group.input_lines(), i);
        if (line != 0 && lineage.input_file() == file_) by_line_[line].insert(group.ops(i));
      }
    }
    for (const v1::OpGroup& group : lineage.removed()) {
      for (int i = 0; i < group.ops_size(); ++i) {
        lives_[group.ops(i)].removed = {number, &group};
        lives_[group.ops(i)].replacement = At(group.replacements(), i);
      }
    }
    for (const v1::OpGroup& group : lineage.changed()) {
      for (const uint32_t op : group.ops()) lives_[op].changes.push_back({number, &group});
    }
  }

  std::string NameOf(uint32_t op) {
    const v1::OpGroup* group = lives_[op].made.group;
    return group == nullptr ? "(unknown)" : group->op_name();
  }

  // Notes what happened to `op`, and returns the ops to follow from it.
  std::vector<uint32_t> Visit(uint32_t op) {
    const Life& life = lives_[op];
    const auto note = [&](const Mention& where, v1::LineEventKind kind, uint32_t result) {
      auto& [ops, results] = events_[{where.step, kind, NameOf(op), where.group->pattern()}];
      ops.insert(op);
      if (result != 0) results.insert(result);
    };
    for (const Mention& change : life.changes) note(change, v1::LINE_EVENT_KIND_CHANGED, 0);
    std::vector<uint32_t> next = life.products;
    bool has_become = false;
    for (const uint32_t product : life.products) {
      const Mention& made = lives_[product].made;
      const bool is_end = life.removed.group != nullptr && life.removed.step == made.step;
      note(made, is_end ? v1::LINE_EVENT_KIND_BECAME : v1::LINE_EVENT_KIND_GAVE, product);
      has_become = has_become || is_end;
    }
    if (life.removed.group == nullptr || has_become) return next;
    const uint32_t other = life.replacement;
    note(life.removed, other == 0 ? v1::LINE_EVENT_KIND_REMOVED : v1::LINE_EVENT_KIND_REPLACED,
         other);
    if (other != 0 && (NameOf(other) == NameOf(op) || lives_[other].made.step == life.removed.step))
      next.push_back(other);
    return next;
  }

  // The most frequent first.
  void Count(const Ops& ops, RepeatedPtrField<v1::TraceCount>& counts) {
    std::map<std::string, int64_t> by_name;
    for (const uint32_t op : ops) ++by_name[NameOf(op)];
    for (const auto& [name, count] : by_name) {
      v1::TraceCount& entry = *counts.Add();
      entry.set_name(name);
      entry.set_count(count);
    }
    std::sort(counts.pointer_begin(), counts.pointer_end(), [](const auto* a, const auto* b) {
      return a->count() != b->count() ? a->count() > b->count() : a->name() < b->name();
    });
  }

  absl::Status NoOpOn(uint32_t line) const {
    if (!steps_[0]->has_lineage()) {
      return absl::FailedPreconditionError(
          "this toolchain does not say which op became which; link it with a newer mlird");
    }
    if (by_line_.empty()) {
      return absl::InvalidArgumentError(
          "the input has no op with a line; if it is bytecode, give it as text");
    }
    const auto after = by_line_.upper_bound(line);
    const bool has_both = after != by_line_.begin() && after != by_line_.end();
    return absl::InvalidArgumentError(absl::StrCat(
        "no op starts on line ", line, " of '", OneLine(file_, 1000), "'; the nearest ",
        has_both ? "are on lines " : "is on line ",
        after == by_line_.begin() ? "" : absl::StrCat(std::prev(after)->first),
        has_both ? " and " : "", after == by_line_.end() ? "" : absl::StrCat(after->first)));
  }

  std::vector<const v1::TraceStep*> steps_;
  std::string file_;
  std::map<uint32_t, Ops> by_line_;
  std::unordered_map<uint32_t, Life> lives_;
  // By step, kind, op name and pattern: the followed ops, and the results.
  std::map<std::tuple<uint32_t, v1::LineEventKind, std::string, std::string>, std::pair<Ops, Ops>>
      events_;
};

}  // namespace

absl::StatusOr<v1::LineHistory> FollowLine(const StepsByPosition& steps, uint32_t line) {
  return Follower(steps).Follow(line);
}

}  // namespace mlird
