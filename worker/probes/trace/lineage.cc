#include "worker/probes/trace/lineage.h"

#include <algorithm>

#include "lib/wire/fields.h"
#include "mlir/IR/OpDefinition.h"
#include "worker/probes/round_trip.h"
#include "xxhash.h"

namespace mlird {
namespace {

using mlir::Operation;

constexpr size_t kMaxProducers = 8;

// By location: what this thread has made outside patterns, and no op's end has explained yet.
thread_local llvm::DenseMap<mlir::Location, std::shared_ptr<OpNumber>> unexplained;

// The last that an end at no location has explained, if nothing has been made since.
thread_local std::shared_ptr<OpNumber> doubtful;

bool IsKnown(mlir::Location location) { return !llvm::isa<mlir::UnknownLoc>(location); }

// Of all that is the op's own, but for where its operands come from.
uint64_t HashOf(Operation* op) {
  llvm::SmallVector<uintptr_t, 32> words = {op->hashProperties(), op->getNumResults()};
  const auto add = [&](auto uniqued) {
    words.push_back(reinterpret_cast<uintptr_t>(uniqued.getAsOpaquePointer()));
  };
  for (const mlir::NamedAttribute attribute : op->getRawDictionaryAttrs()) {
    if (attribute.getName() == kLinalgCache) continue;
    add(attribute.getName());
    add(attribute.getValue());
  }
  for (const mlir::Type type : op->getResultTypes()) add(type);
  for (const mlir::Value operand : op->getOperands()) add(operand ? operand.getType() : nullptr);
  return XXH3_64bits(words.data(), words.size_in_bytes());
}

void AddOps(Operation* op, std::vector<Operation*>& ops) {
  ops.push_back(op);
  for (mlir::Region& region : op->getRegions()) {
    for (mlir::Block& block : region) {
      for (Operation& nested : block) AddOps(&nested, ops);
    }
  }
}

// Calls `add` for each entry with its group. The groups come out in the order of their names.
void Group(const std::vector<StepLog::Entry>& entries,
           google::protobuf::RepeatedPtrField<v1::OpGroup>& groups,
           llvm::function_ref<void(const StepLog::Entry&, v1::OpGroup&)> add) {
  llvm::DenseMap<std::pair<const char*, const char*>, v1::OpGroup*> by_names;
  for (const StepLog::Entry& entry : entries) {
    v1::OpGroup*& group = by_names[{entry.name.data(), entry.pattern.data()}];
    if (group == nullptr) {
      group = groups.Add();
      group->set_op_name(ValidUtf8(entry.name));
      group->set_pattern(ValidUtf8(entry.pattern));
    }
    group->add_ops(entry.op);
    add(entry, *group);
  }
  std::sort(groups.pointer_begin(), groups.pointer_end(), [](const auto* a, const auto* b) {
    return std::tie(a->pattern(), a->op_name()) < std::tie(b->pattern(), b->op_name());
  });
}

}  // namespace

std::vector<Operation*> OpsIn(Operation* root) {
  std::vector<Operation*> ops;
  AddOps(root, ops);
  return ops;
}

void StepLog::CopyTo(v1::Lineage& lineage) const {
  Group(made, *lineage.mutable_made(),
        [](const Entry& entry, v1::OpGroup& group) { group.add_sources(entry.other); });
  Group(removed, *lineage.mutable_removed(), [&](const Entry& entry, v1::OpGroup& group) {
    group.add_replacements(replacements.lookup(entry.op));
  });
  Group(changed, *lineage.mutable_changed(), [](const Entry&, v1::OpGroup&) {});
}

thread_local OpHistory::Rewrite* OpHistory::running_ = nullptr;

void OpHistory::Rewrite::Start(llvm::StringRef pattern) {
  if (!source_) {
    const std::lock_guard lock(history_.mutex_);
    source_ = history_.SourceFor(root_);
    for (const mlir::Value operand : root_->getOperands().take_front(kMaxProducers)) {
      Operation* producer = operand ? operand.getDefiningOp() : nullptr;
      if (producer == nullptr || producer->getLoc() == root_->getLoc() ||
          !IsKnown(producer->getLoc()))
        continue;
      producers_.emplace_back(producer->getLoc(), history_.SourceFor(producer));
    }
  }
  pattern_ = pattern;
  is_pattern_kept_ = false;
  outer_ = std::exchange(running_, this);
}

void OpHistory::Rewrite::Stop(bool applied) {
  if (applied && source_ && source_->number != 0) {
    const std::lock_guard lock(history_.mutex_);
    // By now the root's address may be another op's.
    const auto found = history_.records_.find(root_);
    if (found != history_.records_.end() && found->second.number == source_->number) {
      found->second.pattern = history_.RunningPattern();
    }
  }
  running_ = outer_;
}

llvm::StringRef OpHistory::RunningPattern() {
  if (running_ == nullptr) return {};
  if (!std::exchange(running_->is_pattern_kept_, true)) {
    running_->pattern_ = pattern_names_.insert(running_->pattern_).first->getKey();
  }
  return running_->pattern_;
}

OpHistory::Source OpHistory::SourceFor(Operation* op) const {
  const auto found = records_.find(op);
  if (found == records_.end()) return {};
  return found->second.number != 0 ? Source{.number = found->second.number} : found->second.source;
}

OpNumber OpHistory::NumberOf(Operation* op) const {
  const auto found = op == nullptr ? records_.end() : records_.find(op);
  return found == records_.end() ? 0 : found->second.number;
}

OpHistory::Use OpHistory::UseOf(mlir::Value value) const {
  if (!value) return {};
  if (const auto result = llvm::dyn_cast<mlir::OpResult>(value)) {
    return {NumberOf(result.getOwner()), result.getResultNumber(), Use::kResult};
  }
  const auto argument = llvm::cast<mlir::BlockArgument>(value);
  return {NumberOf(argument.getOwner()->getParentOp()), argument.getArgNumber(), Use::kArgument};
}

// Whether the operand now at `index` has left another place, as in a swap.
bool OpHistory::IsMoved(const Uses& before, const Uses& after, size_t index) {
  constexpr size_t kMaxCompared = 16;
  for (size_t other = 0; other < std::min(before.size(), kMaxCompared); ++other) {
    if (before[other] == after[index] && after[other] != before[other]) return true;
  }
  return false;
}

void OpHistory::Created(Operation* op) {
  Record record;
  if (running_ != nullptr) {
    const auto* producer = llvm::find_if(
        running_->producers_, [&](const auto& entry) { return entry.first == op->getLoc(); });
    const bool is_of_producer =
        producer != running_->producers_.end() && producer->second.is_known();
    record.source = is_of_producer ? producer->second : running_->source_.value_or(Source());
  } else {
    doubtful.reset();
    std::shared_ptr<OpNumber>& awaited = unexplained[op->getLoc()];
    if (awaited == nullptr) awaited = std::make_shared<OpNumber>();
    record.source.awaited = awaited;
  }
  const std::lock_guard lock(mutex_);
  record.pattern = RunningPattern();
  records_[op] = std::move(record);
}

void OpHistory::Cloned(Operation* original, Operation* copy) {
  const std::lock_guard lock(mutex_);
  Source source = SourceFor(original);
  if (source.is_known()) records_[copy].source = std::move(source);
}

void OpHistory::Converted(Operation* op, Operation* replacement) {
  const std::lock_guard lock(mutex_);
  // An op that the conversion has made passes on the places that it took.
  llvm::SmallVector<OpNumber, 2> replaced = replaced_.lookup(op);
  if (const OpNumber number = NumberOf(op)) replaced.push_back(number);
  if (replacement != nullptr) replaced_[replacement].append(replaced);
  op->walk([&](Operation* nested) {
    const auto found = records_.find(nested);
    if (found == records_.end() || found->second.number == 0) return;
    found->second.is_converted = true;
    found->second.pattern = RunningPattern();
  });
}

void OpHistory::Destroying(Operation* op, StepLog* log) {
  const std::lock_guard lock(mutex_);
  replaced_.erase(op);
  const auto found = records_.find(op);
  if (found == records_.end()) return;
  const Record record = std::move(found->second);
  records_.erase(found);
  if (log == nullptr) return;

  // A terminator often has the location of the op that holds it, and goes first.
  const OpNumber source = record.number != 0 ? record.number : record.source.number;
  if (source != 0 && running_ == nullptr && !op->hasTrait<mlir::OpTrait::IsTerminator>()) {
    if (const auto waiting = unexplained.find(op->getLoc()); waiting != unexplained.end()) {
      *waiting->second = source;
      if (!IsKnown(op->getLoc())) doubtful = waiting->second;
      unexplained.erase(waiting);
    } else if (doubtful != nullptr && !IsKnown(op->getLoc())) {
      // Without locations, ops that are made in one go could be of any of those that then end.
      *doubtful = 0;
    }
  }
  if (record.number == 0) return;
  log->removed_numbers.insert(record.number);
  log->removed.push_back({.op = record.number,
                          .name = op->getName().getStringRef(),
                          .pattern = record.is_converted ? record.pattern : RunningPattern()});
  NoteReplacements(op, record.uses, *log);
}

// The operands of an op that ends are the last to tell what replaced the ops that only it used.
void OpHistory::NoteReplacements(Operation* user, const Uses& before, StepLog& log) {
  if (user->getNumOperands() + user->getNumSuccessors() != before.size()) return;
  Uses uses = before;
  for (mlir::OpOperand& operand : user->getOpOperands()) {
    if (llvm::isa_and_present<mlir::OpResult>(operand.get())) {
      uses[operand.getOperandNumber()] = UseOf(operand.get());
    }
  }
  for (size_t i = 0; i < uses.size(); ++i) {
    const Use was = before[i];
    if (was.kind != Use::kResult || was.op == 0 || uses[i].op == was.op || IsMoved(before, uses, i))
      continue;
    if (uses[i].op != 0) {
      log.replacements[was.op] = uses[i].op;
    } else {
      replaced_[user->getOperand(i).getDefiningOp()].push_back(was.op);
    }
  }
}

// One call of Settle(), which holds the lock.
class OpHistory::Settling {
 public:
  Settling(OpHistory& history, StepLog& log)
      : history_(history),
        log_(log),
        first_new_(history.last_number_ + 1),
        start_(log.made.size()) {}

  uint64_t Run(const std::vector<Operation*>& ops) {
    // All are numbered first, since a use can come before its definition.
    numbers_.reserve(ops.size());
    for (Operation* op : ops) numbers_.push_back(Number(op));
    for (Operation* op : ops) Compare(op, history_.records_[op]);
    for (size_t i = 0; i < ops.size() && !history_.replaced_.empty(); ++i) {
      const auto found = history_.replaced_.find(ops[i]);
      if (found == history_.replaced_.end()) continue;
      for (const OpNumber replaced : found->second) log_.replacements[replaced] = numbers_[i];
      history_.replaced_.erase(found);
    }
    GuessSources(ops);
    return XXH3_64bits(numbers_.data(), numbers_.size() * sizeof(OpNumber));
  }

 private:
  // Null for an op that had its number before.
  StepLog::Entry* Made(OpNumber number) {
    return number < first_new_ ? nullptr : &log_.made[start_ + (number - first_new_)];
  }

  OpNumber Number(Operation* op) {
    Record& record = history_.records_[op];
    if (record.number != 0) return record.number;
    record.number = ++history_.last_number_;
    const Source source = std::exchange(record.source, {});
    log_.made.push_back(
        {record.number, source.number, op->getName().getStringRef(), record.pattern});
    awaited_.push_back(source.awaited == nullptr ? 0 : *source.awaited);
    return record.number;
  }

  void Compare(Operation* op, Record& record) {
    Uses uses;
    for (const mlir::Value operand : op->getOperands()) uses.push_back(history_.UseOf(operand));
    for (mlir::Block* block : op->getSuccessors()) {
      const bool is_empty = block == nullptr || block->empty();
      uses.push_back({is_empty ? 0 : history_.NumberOf(&block->back()), 0, Use::kSuccessor});
    }
    const uint64_t hash = HashOf(op);
    if (record.number < first_new_ &&
        (!OnlyFollowsReplacements(record.uses, uses) || hash != record.hash)) {
      log_.changed.push_back(
          {.op = record.number, .name = op->getName().getStringRef(), .pattern = record.pattern});
    }
    if (op->getParentOp() != parent_) holder_ = history_.NumberOf(parent_ = op->getParentOp());
    StepLog::Entry* holder = Made(holder_);
    if (holder != nullptr && holder->other == 0 && log_.removed_numbers.contains(record.holder)) {
      holder->other = record.holder;
    }
    record.holder = holder_;
    record.hash = hash;
    record.uses = std::move(uses);
    record.pattern = {};
    record.is_converted = false;
  }

  // Notes the replacements too.
  bool OnlyFollowsReplacements(const Uses& before, const Uses& after) {
    if (before.size() != after.size()) return false;
    bool follows = true;
    for (size_t i = 0; i < before.size(); ++i) {
      if (before[i] == after[i]) continue;
      if (!log_.removed_numbers.contains(before[i].op) || IsMoved(before, after, i)) {
        follows = false;
      } else if (before[i].kind == Use::kResult && after[i].kind == Use::kResult) {
        log_.replacements[before[i].op] = after[i].op;
        StepLog::Entry* made = Made(after[i].op);
        if (made != nullptr && made->other == 0) made->other = before[i].op;
      }
    }
    return follows;
  }

  void GuessSources(const std::vector<Operation*>& ops) {
    llvm::DenseMap<mlir::Location, std::vector<StepLog::Entry*>> unsourced;
    for (size_t i = 0; i < ops.size(); ++i) {
      StepLog::Entry* made = Made(numbers_[i]);
      if (made == nullptr) continue;
      if (made->other == 0) made->other = awaited_[numbers_[i] - first_new_];
      if (made->other == 0 && IsKnown(ops[i]->getLoc())) unsourced.try_emplace(ops[i]->getLoc());
    }
    // The one before it at its location, or else the one after it.
    llvm::DenseMap<mlir::Location, OpNumber> latest;
    for (size_t i = 0; i < ops.size() && !unsourced.empty(); ++i) {
      const auto waiting = unsourced.find(ops[i]->getLoc());
      if (waiting == unsourced.end()) continue;
      StepLog::Entry* made = Made(numbers_[i]);
      OpNumber& source = latest[waiting->first];
      if (made == nullptr || made->other != 0) source = made == nullptr ? numbers_[i] : made->other;
      if (made != nullptr && made->other == 0) waiting->second.push_back(made);
      if (source == 0) continue;
      for (StepLog::Entry* entry : std::exchange(waiting->second, {})) entry->other = source;
    }
    for (size_t i = 1; i < ops.size(); ++i) {
      StepLog::Entry* made = Made(numbers_[i]);
      if (made == nullptr || made->other != 0) continue;
      const StepLog::Entry* holder = Made(history_.NumberOf(ops[i]->getParentOp()));
      if (holder != nullptr) made->other = holder->other;
    }
  }

  OpHistory& history_;
  StepLog& log_;
  const OpNumber first_new_;
  // Where the new ops start in the log.
  const size_t start_;
  // For each op, and for each new one.
  std::vector<OpNumber> numbers_;
  std::vector<OpNumber> awaited_;
  // Of the op that was compared last.
  Operation* parent_ = nullptr;
  OpNumber holder_ = 0;
};

uint64_t OpHistory::Settle(Operation* root, StepLog& log) {
  const std::vector<Operation*> ops = OpsIn(root);
  unexplained.clear();
  doubtful.reset();
  const std::lock_guard lock(mutex_);
  return Settling(*this, log).Run(ops);
}

std::vector<OpNumber> OpHistory::NumbersOf(std::span<Operation* const> ops) {
  std::vector<OpNumber> numbers;
  numbers.reserve(ops.size());
  const std::lock_guard lock(mutex_);
  for (Operation* op : ops) numbers.push_back(NumberOf(op));
  return numbers;
}

}  // namespace mlird
