// The seams behind OpObserver.

#include "mlir/Transforms/DialectConversion.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/mlir_abi/seam.h"

namespace mlird::abi {
namespace {

using mlir::Operation;
using Rewriter = mlir::ConversionPatternRewriter;

void Converted(Operation* op, mlir::ValueRange values = {}) {
  OpObserver* observer = CurrentWatch().op_observer;
  if (observer == nullptr) return;
  observer->OpConverted(op, values.empty() || !values[0] ? nullptr : values[0].getDefiningOp());
}

Operation* Cloned(Operation& original, Operation* copy) {
  if (OpObserver* observer = CurrentWatch().op_observer) observer->OpCloned(&original, copy);
  return copy;
}

}  // namespace

// Both are private, so only the self-test can check them. A plain pointer stands for each of MLIR's
// classes that is no more than one.
MLIRD_MLIR_SEAM(
    void, ConstructOp,
    (Operation* op, void* location, void* name, unsigned results, unsigned successors,
     unsigned regions, int property_bytes, void* attributes, void* properties, bool has_operands),
    "_ZN4mlir9OperationC1ENS_8LocationENS_13OperationNameEjjjiNS_14DictionaryAttrENS_"
    "16OpaquePropertiesEb") {
  RealConstructOp(op, location, name, results, successors, regions, property_bytes, attributes,
                  properties, has_operands);
  if (OpObserver* observer = CurrentWatch().op_observer) observer->OpCreated(op);
}

MLIRD_MLIR_SEAM(void, DestroyOp, (Operation* op), "_ZN4mlir9OperationD1Ev") {
  if (OpObserver* observer = CurrentWatch().op_observer) observer->OpDestroying(op);
  RealDestroyOp(op);
}
MLIRD_MAY_DETOUR(DestroyOp, DestroyOp);

// For where the constructor is inlined into this, its only caller.
MLIRD_MLIR_SEAM(Operation*, CreateOp,
                (void* location, void* name, mlir::TypeRange results, mlir::ValueRange operands,
                 void* attributes, void* properties, mlir::BlockRange successors, unsigned regions),
                "_ZN4mlir9Operation6createENS_8LocationENS_13OperationNameENS_9TypeRangeENS_"
                "10ValueRangeENS_14DictionaryAttrENS_16OpaquePropertiesENS_10BlockRangeEj") {
  Operation* op =
      RealCreateOp(location, name, results, operands, attributes, properties, successors, regions);
  if (original_of_CreateOp != &OriginalCreateOp) {
    NoteReached("ConstructOp");
    if (OpObserver* observer = CurrentWatch().op_observer) observer->OpCreated(op);
  }
  return op;
}
MLIRD_MAY_DETOUR(CreateOp, ConstructOp);

// The ops in the regions of a copy come through the first.
MLIRD_MLIR_SEAM(Operation*, CloneMapped,
                (Operation& op, mlir::IRMapping& mapping, Operation::CloneOptions options),
                "_ZN4mlir9Operation5cloneERNS_9IRMappingENS0_12CloneOptionsE") {
  return Cloned(op, RealCloneMapped(op, mapping, options));
}
MLIRD_CHECK_SEAM(CloneMapped, &Operation::clone);

MLIRD_MLIR_SEAM(Operation*, Clone, (Operation& op, Operation::CloneOptions options),
                "_ZN4mlir9Operation5cloneENS0_12CloneOptionsE") {
  return Cloned(op, RealClone(op, options));
}
MLIRD_CHECK_SEAM(Clone, &Operation::clone);

// The four ways in which a conversion's pattern gets rid of an op.
MLIRD_MLIR_SEAM(void, EraseOp, (Rewriter& rewriter, Operation* op),
                "_ZN4mlir25ConversionPatternRewriter7eraseOpEPNS_9OperationE") {
  Converted(op);
  RealEraseOp(rewriter, op);
}
MLIRD_CHECK_SEAM(EraseOp, &Rewriter::eraseOp);
MLIRD_MAY_DETOUR(EraseOp, EraseOp);

MLIRD_MLIR_SEAM(void, ReplaceByOp, (Rewriter& rewriter, Operation* op, Operation* other),
                "_ZN4mlir25ConversionPatternRewriter9replaceOpEPNS_9OperationES2_") {
  Converted(op, other->getResults());
  RealReplaceByOp(rewriter, op, other);
}
MLIRD_CHECK_SEAM(ReplaceByOp, &Rewriter::replaceOp);
MLIRD_MAY_DETOUR(ReplaceByOp, ReplaceByOp);

MLIRD_MLIR_SEAM(void, ReplaceByValues, (Rewriter& rewriter, Operation* op, mlir::ValueRange values),
                "_ZN4mlir25ConversionPatternRewriter9replaceOpEPNS_9OperationENS_10ValueRangeE") {
  Converted(op, values);
  RealReplaceByValues(rewriter, op, values);
}
MLIRD_CHECK_SEAM(ReplaceByValues, &Rewriter::replaceOp);
MLIRD_MAY_DETOUR(ReplaceByValues, ReplaceByValues);

#if LLVM_VERSION_MAJOR >= 21
using ValueLists = llvm::SmallVector<llvm::SmallVector<mlir::Value>>;
MLIRD_MLIR_SEAM(
void, ReplaceByLists,(Rewriter& rewriter, Operation* op, ValueLists&& lists),
    "_ZN4mlir25ConversionPatternRewriter21replaceOpWithMultipleEPNS_"
    "9OperationEON4llvm11SmallVectorINS4_INS_5ValueELj6EEELj1EEE") {
  Converted(op, lists.empty() ? mlir::ValueRange() : mlir::ValueRange(lists[0]));
  RealReplaceByLists(rewriter, op, std::move(lists));
}
MLIRD_CHECK_SEAM(ReplaceByLists, &Rewriter::replaceOpWithMultiple);
#elif LLVM_VERSION_MAJOR == 20
MLIRD_MLIR_SEAM(void, ReplaceByLists,
                (Rewriter& rewriter, Operation* op, llvm::ArrayRef<mlir::ValueRange> lists),
                "_ZN4mlir25ConversionPatternRewriter21replaceOpWithMultipleEPNS_"
                "9OperationEN4llvm8ArrayRefINS_10ValueRangeEEE") {
  Converted(op, lists.empty() ? mlir::ValueRange() : lists[0]);
  RealReplaceByLists(rewriter, op, lists);
}
MLIRD_CHECK_SEAM(ReplaceByLists, &Rewriter::replaceOpWithMultiple);
#endif

}  // namespace mlird::abi
