#include "worker/probes/why/translatable.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "mlir/Target/LLVMIR/LLVMTranslationInterface.h"
#include "worker/mlir_abi/rtti.h"
#include "worker/mlir_abi/versions.h"

namespace mlird {

TranslationCheck::TranslationCheck() { mlir::registerAllToLLVMIRTranslations(translated_); }

bool TranslationCheck::IsHeadedForLlvm(mlir::Operation* root) {
  const auto stop_at_body = [](mlir::LLVM::LLVMFuncOp function) {
    return function.getBody().empty() ? mlir::WalkResult::skip() : mlir::WalkResult::interrupt();
  };
  return root->walk<mlir::WalkOrder::PreOrder>(stop_at_body).wasInterrupted();
}

bool TranslationCheck::HasTranslation(mlir::Operation* op) const {
  mlir::Dialect* const dialect = op->getDialect();
  if (dialect == nullptr) return false;
  if (dialect->getNamespace() == "builtin") return llvm::isa<mlir::ModuleOp>(op);
  // These two have a translation only for what holds or launches a kernel.
  if (dialect->getNamespace() == "gpu" || dialect->getNamespace() == "spirv") {
    return llvm::is_contained({"gpu.module", "gpu.binary", "gpu.launch_func"},
                              op->getName().getStringRef());
  }
  if (translated_.getDialectAllocator(dialect->getNamespace())) return true;
  const auto* own = dialect->getRegisteredInterface<mlir::LLVMTranslationDialectInterface>();
  if (own == nullptr) return false;
  // The base class itself translates no op. Flang registers it so that its attributes are ignored.
  const std::type_info* const type = abi::TypeOf(own);
  return type == nullptr ||
         !llvm::StringRef(type->name()).ends_with("4mlir31LLVMTranslationDialectInterfaceE");
}

bool TranslationCheck::HasNewUnboundReference(mlir::Operation* op) {
  const size_t before = reported_.size();
  reported_.set_union(UnboundIn(mlir::LocationAttr(op->getLoc())));
  reported_.set_union(UnboundIn(op->getAttrDictionary()));
  return reported_.size() > before;
}

TranslationCheck::References TranslationCheck::UnboundIn(mlir::Attribute attribute) {
  if (const auto known = unbound_.find(attribute); known != unbound_.end()) return known->second;
  References unbound;
  attribute.walkImmediateSubElements(
      [&](mlir::Attribute part) { unbound.set_union(UnboundIn(part)); }, [](mlir::Type) {});
  auto recursive = llvm::dyn_cast<mlir::LLVM::DIRecursiveTypeAttrInterface>(attribute);
  if (recursive && recursive.getRecId()) {
    if (abi::IsSelfReference(recursive)) {
      unbound.insert(recursive.getRecId());
    } else {
      unbound.remove(recursive.getRecId());
    }
  }
  return unbound_[attribute] = unbound;
}

}  // namespace mlird
