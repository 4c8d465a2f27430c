#include "worker/driver/program/wrapper.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "worker/driver/program/interface.h"

namespace mlird {
namespace {

using internal::ValueType;
using llvm::Value;

// A letter for each scalar: "p" for a pointer, and "n" for a number that fits into a slot.
std::string Letters(llvm::Type* type) {
  if (type->isVoidTy()) return "";
  if (type->isPointerTy()) return "p";
  std::string letters;
  if (type->isStructTy()) {
    for (llvm::Type* part : type->subtypes()) letters += Letters(part);
  } else if (type->isArrayTy()) {
    for (uint64_t i = 0; i < type->getArrayNumElements(); ++i) {
      letters += Letters(type->getArrayElementType());
    }
  } else {
    letters = !type->isVectorTy() && type->getScalarSizeInBits() <= 8 * kSlotBytes ? "n" : "?";
  }
  return letters;
}

// The same for what the entry would be under its convention, as "arguments>results".
std::string Letters(const internal::Entry& entry) {
  const auto letters = [&](const ValueType& type) -> std::string {
    if (type.kind() == ValueType::KIND_SCALAR) {
      return type.element_type().starts_with("complex") ? "nn" : "n";
    }
    if (entry.has_bare_pointers()) return "p";
    return "ppn" + std::string(2 * type.shape_size(), 'n');
  };
  std::string arguments;
  std::string results;
  for (const ValueType& type : entry.arguments()) arguments += letters(type);
  for (const ValueType& type : entry.results()) {
    const bool is_buffer = type.kind() != ValueType::KIND_SCALAR;
    // Only its type could tell the size of such a result.
    if ((entry.has_out_parameters() || entry.has_bare_pointers()) &&
        llvm::any_of(type.shape(), [](int64_t size) { return size < 0; })) {
      return "";
    }
    (is_buffer && entry.has_out_parameters() ? arguments : results) += letters(type);
  }
  return arguments + ">" + results;
}

bool FindConvention(const llvm::Function& function, internal::Entry& entry) {
  std::string letters;
  for (const llvm::Argument& argument : function.args()) letters += Letters(argument.getType());
  letters += ">" + Letters(function.getReturnType());
  for (const bool has_bare_pointers : {false, true}) {
    for (const bool has_out_parameters : {false, true}) {
      entry.set_has_bare_pointers(has_bare_pointers);
      entry.set_has_out_parameters(has_out_parameters);
      if (Letters(entry) == letters) return true;
    }
  }
  return false;
}

// Writes one new function.
class Writer {
 public:
  Writer(llvm::Module& module, const char* name, unsigned pointers) : build_(module.getContext()) {
    const std::vector<llvm::Type*> parameters(pointers, build_.getPtrTy());
    function_ =
        llvm::Function::Create(llvm::FunctionType::get(build_.getVoidTy(), parameters, false),
                               llvm::Function::ExternalLinkage, name, module);
    build_.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", function_));
  }
  Writer(const Writer&) = delete;
  ~Writer() { build_.CreateRetVoid(); }

  // With arguments from the slots of the first parameter, and results into those of the second.
  void Call(llvm::Function& callee) {
    std::vector<Value*> arguments;
    slot_ = 0;
    for (const llvm::Argument& argument : callee.args()) {
      arguments.push_back(Load(argument.getType()));
    }
    llvm::CallInst* call = build_.CreateCall(&callee, arguments);
    call->setCallingConv(callee.getCallingConv());
    call->setAttributes(callee.getAttributes());
    call->setIsNoInline();  // A crash then has the entry's own frame.
    slot_ = 0;
    if (!call->getType()->isVoidTy()) Store(call);
  }

 private:
  static unsigned PartsOf(llvm::Type* type) {
    return type->isArrayTy() ? type->getArrayNumElements() : type->getStructNumElements();
  }

  Value* NextSlot(unsigned parameter) {
    return build_.CreateConstGEP1_64(build_.getInt8Ty(), function_->getArg(parameter),
                                     kSlotBytes * slot_++);
  }

  Value* Load(llvm::Type* type) {
    if (!type->isAggregateType()) return build_.CreateLoad(type, NextSlot(0));
    Value* whole = llvm::PoisonValue::get(type);
    for (unsigned i = 0; i < PartsOf(type); ++i) {
      whole =
          build_.CreateInsertValue(whole, Load(llvm::ExtractValueInst::getIndexedType(type, i)), i);
    }
    return whole;
  }

  void Store(Value* value) {
    if (!value->getType()->isAggregateType()) {
      build_.CreateStore(value, NextSlot(1));
      return;
    }
    for (unsigned i = 0; i < PartsOf(value->getType()); ++i) {
      Store(build_.CreateExtractValue(value, i));
    }
  }

  llvm::IRBuilder<> build_;
  llvm::Function* function_ = nullptr;
  uint64_t slot_ = 0;
};

// A JIT that is given an object does not run such a list by itself.
void CallEach(llvm::Module& module, const char* list_name, const char* name, int64_t order) {
  std::multimap<int64_t, llvm::Function*> by_priority;
  if (llvm::GlobalVariable* list = module.getNamedGlobal(list_name)) {
    for (Value* item : list->getInitializer()->operand_values()) {
      const auto* fields = llvm::cast<llvm::Constant>(item);
      if (auto* function = llvm::dyn_cast<llvm::Function>(fields->getAggregateElement(1))) {
        const int64_t priority = fields->getAggregateElement(0U)->getUniqueInteger().getSExtValue();
        by_priority.emplace(order * priority, function);
      }
    }
    list->eraseFromParent();
  }
  Writer writer(module, name, 2);
  for (const auto& [priority, function] : by_priority) {
    if (function->arg_empty() && function->getReturnType()->isVoidTy()) writer.Call(*function);
  }
}

// The runner's functions take pointers, and then a size.
void CallRunner(llvm::IRBuilder<>& build, const char* name, std::vector<Value*> pointers,
                Value* size) {
  const auto is_plain = [&](const Value* value) { return value->getType() == build.getPtrTy(); };
  if (!llvm::all_of(pointers, is_plain)) return;
  std::vector<llvm::Type*> types(pointers.size(), build.getPtrTy());
  types.push_back(build.getInt64Ty());
  pointers.push_back(build.CreateZExtOrTrunc(size, build.getInt64Ty()));
  build.CreateCall(build.GetInsertBlock()->getModule()->getOrInsertFunction(
                       name, llvm::FunctionType::get(build.getVoidTy(), types, false)),
                   pointers);
}

void AddChecksFor(llvm::Instruction& instruction) {
  const llvm::DataLayout& layout = instruction.getModule()->getDataLayout();
  llvm::IRBuilder<> build(&instruction);
  const auto check = [&](Value* address, Value* size) {
    CallRunner(build, kCheckFunction, {llvm::getUnderlyingObject(address), address}, size);
  };
  if (Value* address = llvm::getLoadStorePointerOperand(&instruction)) {
    const llvm::TypeSize size = layout.getTypeStoreSize(llvm::getLoadStoreType(&instruction));
    check(address, build.getInt64(size.getKnownMinValue()));
  } else if (auto* fill = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
    check(fill->getRawDest(), fill->getLength());
    if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(fill)) {
      check(copy->getRawSource(), copy->getLength());
    }
  } else if (auto* block = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
    const llvm::TypeSize size = layout.getTypeAllocSize(block->getAllocatedType());
    if (size.isScalable()) return;
    build.SetInsertPoint(block->getNextNode());
    Value* count = build.CreateZExtOrTrunc(block->getArraySize(), build.getInt64Ty());
    CallRunner(build, kNoteStackFunction, {block},
               build.CreateMul(count, build.getInt64(size.getFixedValue())));
  }
}

}  // namespace

absl::Status AddInterface(llvm::Module& module, internal::Entry& entry) {
  llvm::Function* function = module.getFunction(entry.name());
  if (function == nullptr || function->isDeclaration()) {
    return absl::InvalidArgumentError(absl::StrCat("the pipeline has removed @", entry.name()));
  }
  if (!FindConvention(*function, entry)) {
    std::string type;
    llvm::raw_string_ostream(type) << *function->getFunctionType();
    return absl::InvalidArgumentError(absl::StrCat(
        "the pipeline has changed how @", entry.name(), " is called, from ", entry.signature(),
        " to ", type, "; call it from a function that the pipeline leaves as it is"));
  }
  Writer(module, kCallFunction, 2).Call(*function);
  CallEach(module, "llvm.global_ctors", kStartFunction, 1);
  CallEach(module, "llvm.global_dtors", kEndFunction, -1);
  return absl::OkStatus();
}

void AddMemoryChecks(llvm::Module& module) {
  std::vector<llvm::Instruction*> instructions;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      instructions.push_back(&instruction);
    }
  }
  for (llvm::Instruction* instruction : instructions) AddChecksFor(*instruction);

  llvm::IRBuilder<> build(&module.getFunction(kStartFunction)->front().front());
  for (llvm::GlobalVariable& global : module.globals()) {
    if (global.isDeclaration() || global.isThreadLocal() || global.hasAppendingLinkage()) continue;
    const llvm::TypeSize size = module.getDataLayout().getTypeAllocSize(global.getValueType());
    CallRunner(build, kNoteGlobalFunction, {&global}, build.getInt64(size.getFixedValue()));
  }
}

}  // namespace mlird
