// The seams behind op_lifetime.h. They are declared as in worker/probes/seams.cc, with a plain
// pointer for each of MLIR's classes that is no more than one.

#include "lib/base/seam.h"
#include "worker/probes/trace/op_lifetime.h"

namespace mlird {
namespace {

using mlir::Operation;

constinit OpObserver* op_observer = nullptr;

void Converted(Operation* op) {
  if (op_observer != nullptr) op_observer->OpConverted(op);
}

}  // namespace

void ObserveOps(OpObserver& observer) { op_observer = &observer; }

void RealConstructOp(Operation* op, void* location, void* name, unsigned results,
                     unsigned successors, unsigned regions, int property_bytes, void* attributes,
                     void* properties, bool has_operands)
    MLIRD_REAL(
        "_ZN4mlir9OperationC1ENS_8LocationENS_13OperationNameEjjjiNS_14DictionaryAttrENS_"
        "16OpaquePropertiesEb");
void WrapConstructOp(Operation* op, void* location, void* name, unsigned results,
                     unsigned successors, unsigned regions, int property_bytes, void* attributes,
                     void* properties, bool has_operands)
    MLIRD_WRAP(
        "_ZN4mlir9OperationC1ENS_8LocationENS_13OperationNameEjjjiNS_14DictionaryAttrENS_"
        "16OpaquePropertiesEb");
void WrapConstructOp(Operation* op, void* location, void* name, unsigned results,
                     unsigned successors, unsigned regions, int property_bytes, void* attributes,
                     void* properties, bool has_operands) {
  RealConstructOp(op, location, name, results, successors, regions, property_bytes, attributes,
                  properties, has_operands);
  if (op_observer != nullptr) op_observer->OpCreated(op);
}

void RealDestroyOp(Operation* op) MLIRD_REAL("_ZN4mlir9OperationD1Ev");
void WrapDestroyOp(Operation* op) MLIRD_WRAP("_ZN4mlir9OperationD1Ev");
void WrapDestroyOp(Operation* op) {
  if (op_observer != nullptr) op_observer->OpDestroying(op);
  RealDestroyOp(op);
}

// As mlir::ValueRange is passed.
struct Values {
  void* base;
  long count;
};

// The four ways in which a pattern gets rid of an op through mlir::ConversionPatternRewriter.
void RealEraseOp(void* rewriter, Operation* op)
    MLIRD_REAL("_ZN4mlir25ConversionPatternRewriter7eraseOpEPNS_9OperationE");
void WrapEraseOp(void* rewriter, Operation* op)
    MLIRD_WRAP("_ZN4mlir25ConversionPatternRewriter7eraseOpEPNS_9OperationE");
void WrapEraseOp(void* rewriter, Operation* op) {
  Converted(op);
  RealEraseOp(rewriter, op);
}

void RealReplaceByOp(void* rewriter, Operation* op, Operation* other)
    MLIRD_REAL("_ZN4mlir25ConversionPatternRewriter9replaceOpEPNS_9OperationES2_");
void WrapReplaceByOp(void* rewriter, Operation* op, Operation* other)
    MLIRD_WRAP("_ZN4mlir25ConversionPatternRewriter9replaceOpEPNS_9OperationES2_");
void WrapReplaceByOp(void* rewriter, Operation* op, Operation* other) {
  Converted(op);
  RealReplaceByOp(rewriter, op, other);
}

void RealReplaceByValues(void* rewriter, Operation* op, Values values)
    MLIRD_REAL("_ZN4mlir25ConversionPatternRewriter9replaceOpEPNS_9OperationENS_10ValueRangeE");
void WrapReplaceByValues(void* rewriter, Operation* op, Values values)
    MLIRD_WRAP("_ZN4mlir25ConversionPatternRewriter9replaceOpEPNS_9OperationENS_10ValueRangeE");
void WrapReplaceByValues(void* rewriter, Operation* op, Values values) {
  Converted(op);
  RealReplaceByValues(rewriter, op, values);
}

void RealReplaceByLists(void* rewriter, Operation* op, void* lists) MLIRD_REAL(
    "_ZN4mlir25ConversionPatternRewriter21replaceOpWithMultipleEPNS_"
    "9OperationEON4llvm11SmallVectorINS4_INS_5ValueELj6EEELj1EEE");
void WrapReplaceByLists(void* rewriter, Operation* op, void* lists) MLIRD_WRAP(
    "_ZN4mlir25ConversionPatternRewriter21replaceOpWithMultipleEPNS_"
    "9OperationEON4llvm11SmallVectorINS4_INS_5ValueELj6EEELj1EEE");
void WrapReplaceByLists(void* rewriter, Operation* op, void* lists) {
  Converted(op);
  RealReplaceByLists(rewriter, op, lists);
}

}  // namespace mlird
