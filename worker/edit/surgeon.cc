#include "worker/edit/surgeon.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/RegionGraphTraits.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "worker/edit/foreign.h"
#include "worker/mlir_abi/versions.h"

namespace mlird {
namespace {

using mlir::Block;
using mlir::FunctionOpInterface;
using mlir::Operation;
using mlir::Value;

Operation* TerminatorOf(Block& block) {
  return block.empty() || !IsTerminator(&block.back()) ? nullptr : &block.back();
}

// The terminators that leave `region`.
std::vector<Operation*> ExitsOf(mlir::Region& region) {
  std::vector<Operation*> exits;
  for (Block& block : region) {
    Operation* last = TerminatorOf(block);
    if (last != nullptr && last->getNumSuccessors() == 0) exits.push_back(last);
  }
  return exits;
}

// The function whose arguments `op` can use, or null.
FunctionOpInterface FunctionAround(Operation* op) {
  return llvm::dyn_cast_or_null<FunctionOpInterface>(
      op->getParentWithTrait<mlir::OpTrait::IsIsolatedFromAbove>());
}

// No interface makes a branch, so this goes by the names that dialects give theirs.
std::optional<mlir::OperationName> PlainBranchLike(Operation* branch) {
  const std::string dialect = branch->getName().getDialectNamespace().str();
  if (!branch->isRegistered()) return mlir::OperationName(dialect + ".br", branch->getContext());
  branch->getContext()->getOrLoadDialect("cf");
  for (const std::string& name : {dialect + ".br", dialect + ".Branch", std::string("cf.br")}) {
    if (auto found = mlir::RegisteredOperationName::lookup(name, branch->getContext())) {
      return found;
    }
  }
  return std::nullopt;
}

// The value of `value` if a constant op defines it.
mlir::Attribute ConstantOf(Value value) {
  Operation* op = value.getDefiningOp();
  llvm::SmallVector<mlir::OpFoldResult> folded;
  if (op == nullptr || !op->hasTrait<mlir::OpTrait::ConstantLike>() ||
      op->fold({}, folded).failed() || folded.empty()) {
    return nullptr;
  }
  return llvm::dyn_cast<mlir::Attribute>(folded[0]);
}

// Not zero, by which a program may divide. Null if the type has no such constant.
Value MakeOne(mlir::Type type, Operation* before) {
  mlir::OpBuilder builder(before);
  const mlir::Type element = mlir::getElementTypeOrSelf(type);
  mlir::Dialect* arith = before->getContext()->getOrLoadDialect("arith");
  if (arith == nullptr || !element.isIntOrIndexOrFloat()) return {};
  mlir::Attribute one = element.isIntOrIndex() ? mlir::Attribute(builder.getIntegerAttr(element, 1))
                                               : builder.getFloatAttr(element, 1);
  if (const auto shaped = llvm::dyn_cast<mlir::ShapedType>(type)) {
    if (!shaped.hasStaticShape() || llvm::isa<mlir::MemRefType>(type)) return {};
    one = mlir::DenseElementsAttr::get(shaped, one);
  }
  Operation* constant = arith->materializeConstant(builder, one, type, before->getLoc());
  return constant == nullptr ? Value() : constant->getResult(0);
}

}  // namespace

Surgeon::Surgeon(Operation* root, bool is_program) : is_program_(is_program) {
  root->walk([&](Operation* op) {
    for (const mlir::NamedAttribute attribute : op->getAttrDictionary()) {
      if (const auto symbol = llvm::dyn_cast<mlir::SymbolRefAttr>(attribute.getValue())) {
        symbol_users_[symbol.getLeafReference()].push_back(op);
      }
    }
  });
}

Surgeon::~Surgeon() {
  for (Operation* op : detached_) op->destroy();
}

Operation* Surgeon::Current(Operation* op) const {
  while (op != nullptr && IsGone(op)) op = rebuilt_.lookup(op);
  return op;
}

std::vector<Operation*> Surgeon::UsersOf(Operation* symbol) const {
  std::vector<Operation*> users;
  const auto name = symbol->getAttrOfType<mlir::StringAttr>("sym_name");
  const auto found = name ? symbol_users_.find(name) : symbol_users_.end();
  if (found == symbol_users_.end()) return users;
  for (Operation* user : found->second) {
    if (Operation* current = Current(user)) users.push_back(current);
  }
  return users;
}

void Surgeon::Detach(Operation* op) {
  op->walk([&](Operation* inner) { gone_.insert(inner); });
  op->dropAllReferences();
  op->remove();
  detached_.push_back(op);
}

Value Surgeon::StandIn(mlir::Type type, Operation* op) {
  if (const Value one = is_program_ ? MakeOne(type, op) : Value()) return one;
  FunctionOpInterface function = is_program_ ? FunctionOpInterface() : FunctionAround(op);
  if (function && !function.isExternal()) {
    for (const Value argument : function.getArguments()) {
      if (argument.getType() == type) return argument;
    }
    const unsigned index = function.getNumArguments();
    if (UsersOf(function).empty() &&
        abi::Succeeds([&] { return function.insertArgument(index, type, {}, op->getLoc()); })) {
      return function.getArgument(index);
    }
  }
  Operation* holder = op->getParentOp();
  while (holder != nullptr && !IsForeignFunction(holder)) holder = holder->getParentOp();
  if (holder != nullptr) {
    mlir::Region& body = holder->getRegion(0);
    for (const Value argument : body.getArguments()) {
      if (argument.getType() == type) return argument;
    }
    if (UsersOf(holder).empty()) return body.addArgument(type, op->getLoc());
  }
  mlir::OpBuilder builder(op);
  mlir::OperationState cast(op->getLoc(), mlir::UnrealizedConversionCastOp::getOperationName());
  cast.addTypes(type);
  return builder.create(cast)->getResult(0);
}

void Surgeon::ReplaceByStandIn(Value value, Operation* op) {
  if (!value.use_empty()) value.replaceAllUsesWith(StandIn(value.getType(), op));
}

void Surgeon::Replace(mlir::ValueRange old, mlir::ValueRange values, Operation* op) {
  // Copied, since a stand-in may add to the arguments that a range is a view of.
  const llvm::SmallVector<Value> from(old);
  const llvm::SmallVector<Value> to(values);
  // Lined up at their ends: a loop's counter comes first, and so does a yielded condition.
  for (size_t back = 1; back <= from.size(); ++back) {
    Value value = from[from.size() - back];
    const Value other = back <= to.size() ? to[to.size() - back] : Value();
    if (other && other != value && other.getType() == value.getType()) {
      value.replaceAllUsesWith(other);
    } else {
      ReplaceByStandIn(value, op);
    }
  }
}

void Surgeon::Erase(Operation* op) {
  for (Operation* user : UsersOf(op)) {
    if (IsGone(user) || user->isAncestor(op) || op->isAncestor(user)) continue;
    Replace(user->getResults(), {}, user);
    Detach(user);
  }
  Replace(op->getResults(), {}, op);
  op->walk([&](Operation* inner) {
    for (const Value operand : inner->getOperands()) {
      if (const auto result = llvm::dyn_cast<mlir::OpResult>(operand)) orphans_.insert(result);
    }
  });
  Detach(op);
}

void Surgeon::ReturnOrphans() {
  for (const mlir::OpResult orphan : orphans_) {
    Operation* op = orphan.getOwner();
    if (IsGone(op) || !orphan.use_empty()) continue;
    auto function = llvm::dyn_cast<FunctionOpInterface>(op->getParentOp());
    if (!function || !UsersOf(function).empty()) continue;
    const std::vector<Operation*> exits = ExitsOf(function.getFunctionBody());
    if (exits.size() != 1 || !abi::Succeeds([&] {
          return function.insertResult(function.getNumResults(), orphan.getType(), {});
        })) {
      continue;
    }
    exits[0]->insertOperands(exits[0]->getNumOperands(), {Value(orphan)});
  }
}

void Surgeon::Unwrap(Operation* op, unsigned region) {
  if (!op->getRegion(region).hasOneBlock()) return;
  Block& block = op->getRegion(region).front();
  auto loop = llvm::dyn_cast<mlir::LoopLikeOpInterface>(op);
  Replace(block.getArguments(), loop ? mlir::ValueRange(loop.getInits()) : mlir::ValueRange(), op);
  Operation* exit = TerminatorOf(block);
  op->getBlock()->getOperations().splice(op->getIterator(), block.getOperations(), block.begin(),
                                         exit != nullptr ? exit->getIterator() : block.end());
  Replace(op->getResults(), exit != nullptr ? exit->getOperands() : mlir::ValueRange(), op);
  Detach(op);
}

void Surgeon::EmptyBlock(Block& block) {
  while (!block.empty()) {
    block.back().dropAllUses();
    Detach(&block.back());
  }
}

void Surgeon::Empty(Operation* op, unsigned region) {
  for (Block& block : op->getRegion(region)) EmptyBlock(block);
  op->getRegion(region).getBlocks().clear();
  // A declaration cannot be public.
  if (llvm::isa<FunctionOpInterface>(op) || IsForeignFunction(op)) {
    mlir::SymbolTable::setSymbolVisibility(op, mlir::SymbolTable::Visibility::Private);
  }
}

void Surgeon::EraseUnreachableBlocks(mlir::Region& region) {
  llvm::DenseSet<Block*> reached;
  for (Block* block : llvm::depth_first(&region.front())) reached.insert(block);
  for (Block& block : region) {
    if (!reached.contains(&block)) EmptyBlock(block);
  }
  for (Block& block : llvm::make_early_inc_range(region)) {
    if (!reached.contains(&block)) block.erase();
  }
}

void Surgeon::CutBranch(Operation* branch, unsigned successor) {
  Block* block = branch->getBlock();
  mlir::Region& region = *block->getParent();
  mlir::OpBuilder builder(branch);
  if (successor == branch->getNumSuccessors()) {
    const std::vector<Operation*> exits = ExitsOf(region);
    if (exits.empty()) return;
    llvm::SmallVector<Value> values;
    for (const mlir::Type type : exits[0]->getOperandTypes()) {
      values.push_back(StandIn(type, branch));
    }
    builder.clone(*exits[0])->setOperands(values);
    Detach(branch);
    EraseUnreachableBlocks(region);
    return;
  }

  const std::optional<mlir::OperationName> plain = PlainBranchLike(branch);
  if (!plain) return;
  Block* target = branch->getSuccessor(successor);
  auto known = llvm::dyn_cast<mlir::BranchOpInterface>(branch);
  mlir::OperationState state(branch->getLoc(), *plain);
  for (unsigned i = 0; i < target->getNumArguments(); ++i) {
    const Value passed = known ? known.getSuccessorOperands(successor)[i] : Value();
    state.addOperands(passed ? passed : StandIn(target->getArgument(i).getType(), branch));
  }
  state.addSuccessors(target);
  Operation* jump = builder.create(state);
  Detach(branch);
  EraseUnreachableBlocks(region);
  if (target == block || target->getSinglePredecessor() != block) return;
  Replace(target->getArguments(), jump->getOperands(), jump);
  Detach(jump);
  block->getOperations().splice(block->end(), target->getOperations());
  target->erase();
}

void Surgeon::Bypass(Operation* op, unsigned operand) {
  const Value value = op->getOperand(operand);
  if (value.getDefiningOp() == op) return;
  for (Value result : op->getResults()) {
    if (result.getType() == value.getType()) result.replaceAllUsesWith(value);
  }
  Replace(op->getResults(), {}, op);
  Detach(op);
}

void Surgeon::Fold(Operation* op) {
  const auto operands = llvm::map_to_vector(op->getOperands(), ConstantOf);
  llvm::SmallVector<mlir::OpFoldResult> folded;
  if (op->fold(operands, folded).failed() || folded.empty()) return;
  mlir::OpBuilder builder(op);
  llvm::SmallVector<Value> values;
  for (const auto [result, type] : llvm::zip(folded, op->getResultTypes())) {
    const auto attribute = llvm::dyn_cast<mlir::Attribute>(result);
    Operation* constant =
        attribute ? op->getDialect()->materializeConstant(builder, attribute, type, op->getLoc())
                  : nullptr;
    if (constant == nullptr) return;
    values.push_back(constant->getResult(0));
  }
  Replace(op->getResults(), values, op);
  Detach(op);
}

void Surgeon::DropResult(Operation* op, unsigned index) {
  ReplaceByStandIn(op->getResult(index), op);
  llvm::SmallVector<Value> kept(op->getResults());
  kept.erase(kept.begin() + index);
  Operation* rebuilt =
      Operation::create(op->getLoc(), op->getName(), mlir::ValueRange(kept).getTypes(),
                        op->getOperands(), op->getRawDictionaryAttrs(), op->getPropertiesStorage(),
                        op->getSuccessors(), op->getNumRegions());
  mlir::OpBuilder(op).insert(rebuilt);
  for (unsigned i = 0; i < op->getNumRegions(); ++i) {
    rebuilt->getRegion(i).takeBody(op->getRegion(i));
  }
  Replace(kept, rebuilt->getResults(), op);
  rebuilt_[op] = rebuilt;
  Detach(op);
}

void Surgeon::DropFunctionResult(Operation* op, unsigned index) {
  auto function = llvm::cast<FunctionOpInterface>(op);
  const unsigned count = function.getNumResults();
  if (!abi::Succeeds([&] { return function.eraseResult(index); })) return;
  for (Operation* exit : ExitsOf(function.getFunctionBody())) {
    if (exit->getNumOperands() == count) DropOperand(exit, index);
  }
  for (Operation* user : UsersOf(op)) {
    if (!IsGone(user) && llvm::isa<mlir::CallOpInterface>(user) && user->getNumResults() == count) {
      DropResult(user, index);
    }
  }
}

void Surgeon::DropYieldedResult(Operation* op, unsigned index) {
  op = Current(op);
  if (op == nullptr) return;
  const unsigned count = op->getNumResults();
  // From the end, as in Replace().
  const unsigned back = count - index;
  auto loop = llvm::dyn_cast<mlir::LoopLikeOpInterface>(op);
  const bool carried = loop && loop.getInitsMutable().size() == count;
  for (mlir::Region& region : op->getRegions()) {
    for (Operation* exit : ExitsOf(region)) {
      if (exit->getNumOperands() >= count) DropOperand(exit, exit->getNumOperands() - back);
    }
    if (!carried || region.getNumArguments() < count) continue;
    const unsigned argument = region.getNumArguments() - back;
    region.getArgument(argument).replaceAllUsesWith(loop.getInitsMutable()[index].get());
    region.eraseArgument(argument);
  }
  if (carried) DropOperand(op, loop.getInitsMutable()[index].getOperandNumber());
  DropResult(op, index);
}

void Surgeon::DropArgument(Block* block, unsigned index) {
  if (!block->isEntryBlock()) {
    ReplaceByStandIn(block->getArgument(index), &block->front());
    for (mlir::BlockOperand& edge : block->getUses()) {
      if (auto branch = llvm::dyn_cast<mlir::BranchOpInterface>(edge.getOwner())) {
        mlir::SuccessorOperands passed = branch.getSuccessorOperands(edge.getOperandNumber());
        if (index < passed.size() && !passed.isOperandProduced(index)) passed.erase(index);
      }
    }
    block->eraseArgument(index);
    return;
  }

  auto function = llvm::dyn_cast<FunctionOpInterface>(block->getParentOp());
  if (!function || block->getParent() != &function.getFunctionBody()) {
    block->eraseArgument(index);
    return;
  }
  const unsigned count = function.getNumArguments();
  if (index >= count || !abi::Succeeds([&] { return function.eraseArgument(index); })) return;
  for (Operation* user : UsersOf(function)) {
    auto call = llvm::dyn_cast<mlir::CallOpInterface>(user);
    if (call && call.getArgOperands().size() == count) call.getArgOperandsMutable().erase(index);
  }
}

void Surgeon::DropOperand(Operation* op, unsigned index) {
  constexpr char kSegments[] = "operandSegmentSizes";
  op->eraseOperand(index);
  const auto segments = op->getAttrOfType<mlir::DenseI32ArrayAttr>(kSegments);
  if (!segments) return;
  llvm::SmallVector<int32_t> sizes(segments.asArrayRef());
  int64_t end = 0;
  for (int32_t& size : sizes) {
    end += size;
    if (index >= end) continue;
    --size;
    break;
  }
  op->setAttr(kSegments, mlir::DenseI32ArrayAttr::get(op->getContext(), sizes));
}

}  // namespace mlird
