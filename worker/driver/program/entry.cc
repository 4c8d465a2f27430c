#include "worker/driver/program/entry.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/status_macros.h"
#include "lib/job/arrays.h"
#include "lib/wire/fields.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlird {
namespace {

using internal::ValueType;
using mlir::FunctionOpInterface;

constexpr size_t kMaxListedNames = 10;

std::string TextOf(mlir::Type type) {
  std::string text;
  llvm::raw_string_ostream(text) << type;
  return ValidUtf8(text);
}

// Whether a buffer in row-major order has that layout.
bool TakesPlainBuffer(mlir::MemRefType type) {
  if (type.getLayout().isIdentity()) return true;
  const auto layout = llvm::dyn_cast<mlir::StridedLayoutAttr>(type.getLayout());
  if (!layout || layout.getOffset() > 0) return false;
  int64_t plain = 1;
  for (const auto [size, stride] : llvm::reverse(llvm::zip(type.getShape(), layout.getStrides()))) {
    if (!mlir::ShapedType::isDynamic(stride) && stride != plain) return false;
    plain = size < 0 || plain < 0 ? -1 : plain * size;
  }
  return true;
}

std::optional<ValueType> Describe(mlir::Type type, bool is_argument) {
  ValueType value;
  value.set_text(TextOf(type));
  value.set_kind(ValueType::KIND_SCALAR);
  if (const auto tensor = llvm::dyn_cast<mlir::RankedTensorType>(type)) {
    if (tensor.getEncoding()) return std::nullopt;
    value.set_kind(ValueType::KIND_TENSOR);
  } else if (const auto memref = llvm::dyn_cast<mlir::MemRefType>(type)) {
    if (is_argument && !TakesPlainBuffer(memref)) return std::nullopt;
    value.set_kind(ValueType::KIND_MEMREF);
  }
  if (value.kind() != ValueType::KIND_SCALAR) {
    for (const int64_t size : llvm::cast<mlir::ShapedType>(type).getShape()) value.add_shape(size);
    type = mlir::getElementTypeOrSelf(type);
  }
  value.set_element_type(TextOf(type));
  if (!Element::Of(value.element_type())) return std::nullopt;
  return value;
}

absl::StatusOr<FunctionOpInterface> Choose(mlir::Operation* module, const std::string& wanted) {
  std::vector<FunctionOpInterface> candidates;
  std::vector<std::string> names;
  for (mlir::Region& region : module->getRegions()) {
    for (FunctionOpInterface function : region.getOps<FunctionOpInterface>()) {
      if (function.isExternal()) continue;
      if (function.getName() == (wanted.empty() ? "main" : wanted)) return function;
      if (function.isPublic()) candidates.push_back(function);
      names.push_back(Quoted(function.getName().str()));
    }
  }
  if (wanted.empty() && candidates.size() == 1) return candidates[0];
  if (names.empty()) return absl::InvalidArgumentError("the module has no function to run");
  if (names.size() > kMaxListedNames) {
    names.resize(kMaxListedNames);
    names.emplace_back("and more");
  }
  return absl::InvalidArgumentError(
      absl::StrCat("the module has no function ", Quoted(wanted.empty() ? "main" : wanted),
                   "; choose the entry among ", absl::StrJoin(names, ", ")));
}

}  // namespace

absl::StatusOr<internal::Entry> FindEntry(mlir::Operation* module, const v1::ProgramCall& call) {
  MLIRD_ASSIGN_OR_RETURN(FunctionOpInterface function, Choose(module, call.entry()));
  internal::Entry entry;
  entry.set_name(ValidUtf8(function.getName()));
  entry.set_signature(TextOf(mlir::FunctionType::get(
      module->getContext(), function.getArgumentTypes(), function.getResultTypes())));
  for (const bool is_argument : {true, false}) {
    for (const mlir::Type type :
         is_argument ? function.getArgumentTypes() : function.getResultTypes()) {
      std::optional<ValueType> value = Describe(type, is_argument);
      if (!value) {
        return absl::InvalidArgumentError(absl::StrCat(
            "@", entry.name(), is_argument ? " takes " : " returns ", TextOf(type),
            ", and only numbers and dense, ranked tensors and memrefs of numbers can be passed; "
            "call it from a function that has those"));
      }
      *(is_argument ? entry.add_arguments() : entry.add_results()) = *std::move(value);
    }
  }
  if (call.arguments_size() > entry.arguments_size()) {
    return absl::InvalidArgumentError(absl::StrCat("there are more inputs than arguments of @",
                                                   entry.name(), ", which is ", entry.signature()));
  }
  for (int i = 0; i < entry.arguments_size(); ++i) {
    MLIRD_RETURN_IF_ERROR(MakeArgument(call, entry, i, /*with_data=*/false).status());
  }
  return entry;
}

}  // namespace mlird
