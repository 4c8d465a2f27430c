#include "worker/edit/foreign.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/BuiltinTypes.h"

namespace mlird {
namespace {

using mlir::Operation;

constexpr char kTypeName[] = "function_type";

mlir::Attribute& PropertiesOf(Operation* unregistered) {
  return *unregistered->getPropertiesStorage().as<mlir::Attribute*>();
}

void FollowBody(Operation* function) {
  const auto type = llvm::dyn_cast<mlir::FunctionType>(
      function->getAttrOfType<mlir::TypeAttr>(kTypeName).getValue());
  mlir::Region& body = function->getRegion(0);
  if (!type || body.empty()) return;
  llvm::SmallVector<mlir::Type> results(type.getResults());
  for (mlir::Block& block : body) {
    if (block.empty() || !block.back().getName().getStringRef().ends_with(".return")) continue;
    results = llvm::to_vector(block.back().getOperandTypes());
  }
  const mlir::FunctionType wanted = type.clone(body.getArgumentTypes(), results);
  function->setAttr(kTypeName, mlir::TypeAttr::get(wanted));
  if (wanted.getNumInputs() != type.getNumInputs()) function->removeAttr("arg_attrs");
  if (wanted.getNumResults() != type.getNumResults()) function->removeAttr("res_attrs");
}

}  // namespace

bool IsTerminator(Operation* op) {
  if (op->isRegistered()) return op->hasTrait<mlir::OpTrait::IsTerminator>();
  return op->getBlock() != nullptr && op == &op->getBlock()->back() && op->getNumResults() == 0 &&
         op->getNumRegions() == 0 && !llvm::isa<mlir::ModuleOp>(op->getParentOp());
}

bool IsForeignFunction(Operation* op) {
  return !op->isRegistered() && op->getNumRegions() == 1 &&
         op->hasAttrOfType<mlir::TypeAttr>(kTypeName);
}

ForeignProperties::ForeignProperties(Operation* root) {
  root->walk([&](Operation* op) {
    if (op->isRegistered()) return;
    const auto properties = llvm::dyn_cast_or_null<mlir::DictionaryAttr>(PropertiesOf(op));
    if (!properties) return;
    PropertiesOf(op) = nullptr;
    for (const mlir::NamedAttribute property : properties) {
      names_.insert({op->getName(), property.getName()});
      op->setDiscardableAttr(property.getName(), property.getValue());
    }
  });
}

void ForeignProperties::Restore(Operation* copy) const {
  copy->walk([&](Operation* op) {
    if (op->isRegistered()) return;
    if (IsForeignFunction(op)) FollowBody(op);
    mlir::NamedAttrList properties;
    for (const mlir::NamedAttribute attribute : op->getRawDictionaryAttrs()) {
      if (!names_.contains({op->getName(), attribute.getName()})) continue;
      properties.push_back(attribute);
      op->removeDiscardableAttr(attribute.getName());
    }
    if (!properties.empty()) PropertiesOf(op) = properties.getDictionary(op->getContext());
  });
}

}  // namespace mlird
