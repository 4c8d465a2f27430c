include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Calc_Dialect : Dialect {
  let name = "calc";
  let summary = "Powers of integers";
  let cppNamespace = "::calc";
}

class Calc_Op<string mnemonic> : Op<Calc_Dialect, mnemonic, [Pure, SameOperandsAndResultType]> {
  let results = (outs AnySignlessInteger:$result);
  let assemblyFormat = "operands attr-dict `:` type($result)";
}

def Calc_SquareOp : Calc_Op<"square"> {
  let summary = "Multiplies an integer by itself";
  let arguments = (ins AnySignlessInteger:$base);
}

def Calc_PowOp : Calc_Op<"pow"> {
  let summary = "Raises an integer to a power";
  let arguments = (ins AnySignlessInteger:$base, AnySignlessInteger:$exponent);
}
