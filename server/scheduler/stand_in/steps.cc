#include "server/scheduler/stand_in/steps.h"

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <span>

#include "lib/wire/fields.h"

namespace mlird {
namespace {

using Elements = std::span<const PipelineElement>;
using Position = std::vector<uint32_t>;
using internal::Dump;
using internal::Outline;

constexpr char kAnyOp[] = "any";
// Of passes in passes, and of ops in ops.
constexpr size_t kMaxDepth = 256;

// How many of the first `elements` one pass of the manager runs: nests on named ops share one.
size_t GroupSize(Elements elements) {
  const auto is_named_nest = [](const PipelineElement& element) {
    return element.is_nest && element.name != kAnyOp;
  };
  return std::max<size_t>(1, std::ranges::find_if_not(elements, is_named_nest) - elements.begin());
}

void MergeNests(std::vector<PipelineElement>& elements) {
  std::vector<PipelineElement> merged;
  for (size_t at = 0; at < elements.size();) {
    std::map<std::string, PipelineElement> group;
    for (const size_t end = at + GroupSize(Elements(elements).subspan(at)); at < end; ++at) {
      const auto [entry, is_first] = group.try_emplace(elements[at].name);
      if (is_first) {
        entry->second = std::move(elements[at]);
      } else {
        std::ranges::move(elements[at].children, std::back_inserter(entry->second.children));
      }
    }
    for (auto& [name, element] : group) {
      MergeNests(element.children);
      merged.push_back(std::move(element));
    }
  }
  elements = std::move(merged);
}

uint32_t CountPasses(Elements elements) {
  uint32_t count = 0;
  for (const PipelineElement& element : elements) {
    count += element.is_nest ? CountPasses(element.children) : 1;
  }
  return count;
}

Position Extended(Position position, uint32_t epoch, uint32_t ordinal, uint32_t turn) {
  position.insert(position.end(), {epoch, ordinal, turn});
  return position;
}

// An op with regions, as the last dump of it or of an op around it had it.
struct Op {
  bool Is(const internal::OutlinedOp& other) const {
    return shown.name() == other.name() && shown.symbol() == other.symbol();
  }

  v1::TraceOp shown;
  Op* parent = nullptr;
  size_t depth = 0;
  std::vector<std::unique_ptr<Op>> children;
  // As --mlir-print-ir-tree-dir counts.
  std::optional<uint32_t> counter;
  // By pass, how often it was taken for the op of a dump that the pipeline does not account for.
  std::map<std::string, uint32_t> guesses;
};

class StepFinder {
 public:
  explicit StepFinder(const Heard& passes) : heard_(passes) {}

  std::vector<FoundStep> Find(const Heard& inputs) {
    uint32_t part = 0;
    for (const Dump& input : inputs.dumps) {
      const auto outline = inputs.outlines.find(input.id());
      if (outline == inputs.outlines.end() || outline->second.ops().empty()) continue;
      if (next_ < heard_.dumps.size()) TakePart(outline->second, part++);
    }
    return std::move(steps_);
  }

 private:
  // The next dump's, if that is of this kind.
  const Outline* Peek(internal::DumpKind kind) const {
    if (next_ == heard_.dumps.size() || heard_.dumps[next_].kind() != kind) return nullptr;
    const auto found = heard_.outlines.find(heard_.dumps[next_].id());
    return found == heard_.outlines.end() || found->second.ops().empty() ? nullptr : &found->second;
  }

  void TakePart(const Outline& input, uint32_t part) {
    Op root;
    Update(root, input);
    v1::TraceStep& step = AddStep(root, {part}, v1::STEP_STATE_INPUT, 0);
    step.set_ops_after(CountOps(input));

    PipelineElement pipeline;
    if (heard_.dumps[next_].kind() == internal::DUMP_KIND_PIPELINE) {
      pipeline = PipelineAsRun(heard_.dumps[next_++].text());
    }
    uint32_t epoch = 1;
    Follow(pipeline.children, root, 0,
           [&] { return Extended({part}, std::exchange(epoch, epoch + 2), 0, 0); });
    // What the pipeline does not account for, as where the compiler does not print that.
    for (uint32_t index = steps_.back().step.pipeline_index() + (epoch > 1 ? 1 : 0);
         const Outline* before = Peek(internal::DUMP_KIND_BEFORE); epoch += 2) {
      TakePass(FindIn(root, before->ops(0)), Extended({part}, epoch, 0, 0), index++, "", 0);
    }
  }

  // Takes the dumps of `elements` on `op`, for as long as they come. `index` is the first's.
  void Follow(Elements elements, Op& op, uint32_t index, absl::FunctionRef<Position()> place) {
    while (!elements.empty()) {
      const Elements group = elements.first(GroupSize(elements));
      if (group.front().is_nest) {
        FollowNests(group, op, index, place());
      } else if (IsNext(group.front(), op)) {
        TakePass(op, place(), index, PrintOptions(group.front().options), 0);
      } else {
        return;
      }
      index += CountPasses(group);
      elements = elements.subspan(group.size());
    }
  }

  void FollowNests(Elements nests, Op& op, uint32_t index, const Position& position) {
    // As the probes count, with the holder as the first, since `compare` pairs steps by position.
    uint32_t ordinal = 1;
    for (const std::unique_ptr<Op>& child : op.children) {
      ++ordinal;
      const auto nest = std::ranges::find_if(nests, [&](const PipelineElement& element) {
        return element.name == child->shown.name() || element.name == kAnyOp;
      });
      if (nest == nests.end()) continue;
      uint32_t turn = 0;
      Follow(nest->children, *child, index + CountPasses(nests.first(nest - nests.begin())),
             [&] { return Extended(position, 0, ordinal, turn++); });
    }
  }

  bool IsNext(const PipelineElement& pass, const Op& op) const {
    const Outline* before = Peek(internal::DUMP_KIND_BEFORE);
    if (before == nullptr || !op.Is(before->ops(0))) return false;
    const std::string& name = heard_.dumps[next_].pass_name();
    return name.empty() || name == pass.name;
  }

  // The next dump is the one before it.
  void TakePass(Op& op, const Position& position, uint32_t index, const std::string& options,
                size_t depth) {
    const Dump& dump = heard_.dumps[next_];
    const Outline& before = *Peek(internal::DUMP_KIND_BEFORE);
    Update(op, before);
    const size_t number = steps_.size();
    v1::TraceStep& begun = AddStep(op, position, v1::STEP_STATE_RUNNING, index);
    begun.set_pass_class(dump.pass_class());
    begun.set_pass_name(dump.pass_name().empty() ? dump.pass_class() : dump.pass_name());
    begun.set_options(ValidUtf8(options));
    begun.set_ops_before(CountOps(before));
    ++next_;

    for (uint32_t turn = 0; const Outline* inner = Peek(internal::DUMP_KIND_BEFORE); ++turn) {
      if (depth == kMaxDepth) return;
      TakePass(FindIn(op, inner->ops(0)), Extended(position, turn, 0, 0), index, "", depth + 1);
    }
    const Outline* failed = Peek(internal::DUMP_KIND_FAILED);
    const Outline* after = failed != nullptr ? failed : Peek(internal::DUMP_KIND_AFTER);
    if (after == nullptr) return;
    Update(op, *after);
    steps_[number].after = next_++;
    v1::TraceStep& step = steps_[number].step;
    step.set_state(failed != nullptr ? v1::STEP_STATE_FAILED : v1::STEP_STATE_SUCCEEDED);
    SetOps(op, step);
    SetChanges(before, *after, step);
    for (Op* at = &op; at != nullptr; at = at->parent) {
      at->counter = at->counter ? *at->counter + (at == &op ? 1 : 0) : 0;
      step.add_stock_counters(*at->counter);
    }
    std::ranges::reverse(*step.mutable_stock_counters());
  }

  v1::TraceStep& AddStep(const Op& op, const Position& position, v1::StepState state,
                         uint32_t index) {
    v1::TraceStep& step = steps_.emplace_back(FoundStep{.before = next_}).step;
    step.mutable_position()->Add(position.begin(), position.end());
    step.set_state(state);
    step.set_pipeline_index(index);
    SetOps(op, step);
    return step;
  }

  static void SetOps(const Op& op, v1::TraceStep& step) {
    step.clear_ops();
    for (const Op* at = &op; at != nullptr; at = at->parent) *step.add_ops() = at->shown;
    std::reverse(step.mutable_ops()->pointer_begin(), step.mutable_ops()->pointer_end());
  }

  static uint64_t CountOps(const Outline& outline) {
    uint64_t sum = 0;
    for (const auto& [name, count] : outline.counts()) sum += count;
    return sum;
  }

  static void SetChanges(const Outline& before, const Outline& after, v1::TraceStep& step) {
    step.set_changed(before.id() != after.id());
    step.set_ops_after(CountOps(after));
    std::map<std::string, int32_t> changes;
    for (const auto& [name, count] : after.counts()) changes[name] = count & INT32_MAX;
    for (const auto& [name, count] : before.counts()) changes[name] -= count & INT32_MAX;
    for (const auto& [name, count] : changes) {
      if (count == 0) continue;
      v1::TraceCount& change = *step.add_op_changes();
      change.set_name(name);
      change.set_count(count);
    }
    std::sort(step.mutable_op_changes()->pointer_begin(), step.mutable_op_changes()->pointer_end(),
              [](const auto* a, const auto* b) {
                const int64_t larger = std::abs(a->count()) - std::abs(b->count());
                return larger != 0 ? larger > 0 : a->name() < b->name();
              });
  }

  // The op of the next dump. Of several that look alike, each has its turn, the outermost first.
  // One that a running pass has just made is taken to be right in `holder`.
  Op& FindIn(Op& holder, const internal::OutlinedOp& wanted) {
    const std::string& pass = heard_.dumps[next_].pass_class();
    Op* found = nullptr;
    for (std::deque<Op*> ops = {&holder}; !ops.empty(); ops.pop_front()) {
      Op& op = *ops.front();
      if (op.Is(wanted) && (found == nullptr || op.guesses[pass] < found->guesses[pass]))
        found = &op;
      if (found == &holder) break;
      for (const std::unique_ptr<Op>& child : op.children) ops.push_back(child.get());
    }
    if (found == nullptr) found = holder.children.emplace_back(NewChild(holder)).get();
    ++found->guesses[pass];
    return *found;
  }

  static std::unique_ptr<Op> NewChild(Op& parent) {
    return std::make_unique<Op>(Op{.parent = &parent, .depth = parent.depth + 1});
  }

  void Update(Op& op, const Outline& outline) {
    int at = 0;
    Update(op, outline, at);
  }

  // Ops that have the name and symbol of earlier ones are taken to be those.
  void Update(Op& op, const Outline& outline, int& at) {
    const internal::OutlinedOp& own = outline.ops(at++);
    if (op.shown.id() == 0) op.shown.set_id(++ids_);
    op.shown.set_name(own.name());
    op.shown.clear_symbol();
    if (own.has_symbol()) op.shown.set_symbol(own.symbol());

    std::multimap<std::pair<std::string, std::string>, std::unique_ptr<Op>> earlier;
    for (std::unique_ptr<Op>& child : std::exchange(op.children, {})) {
      std::pair key(child->shown.name(), child->shown.symbol());
      earlier.emplace(std::move(key), std::move(child));
    }
    while (at < outline.ops_size() && outline.ops(at).depth() > own.depth() &&
           op.depth < kMaxDepth) {
      const std::pair key(outline.ops(at).name(), outline.ops(at).symbol());
      const auto same = earlier.lower_bound(key);
      const bool is_known = same != earlier.end() && same->first == key;
      op.children.push_back(is_known ? std::move(earlier.extract(same).mapped()) : NewChild(op));
      Update(*op.children.back(), outline, at);
    }
  }

  const Heard& heard_;
  size_t next_ = 0;
  uint64_t ids_ = 0;
  std::vector<FoundStep> steps_;
};

}  // namespace

std::vector<FoundStep> FindSteps(const Heard& inputs, const Heard& passes) {
  return StepFinder(passes).Find(inputs);
}

PipelineElement PipelineAsRun(const std::string& dumped) {
  ParsedPipeline parsed = ParsePipeline(dumped);
  if (parsed.elements.size() != 1) return {};
  MergeNests(parsed.elements.front().children);
  return std::move(parsed.elements.front());
}

}  // namespace mlird
