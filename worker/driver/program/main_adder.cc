// Puts a call and its values into the module, so that the stock runner can make it. The function
// is written as text, since this worker may lack the headers of its dialects.

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "lib/job/arrays.h"
#include "llvm/ADT/StringExtras.h"
#include "mlir/Parser/Parser.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

using absl::Substitute;
using internal::ValueType;

std::string DenseText(const v1::Array& array) {
  if (array.data().empty()) return "dense<>";
  if (array.element_type() != "i1") {
    return absl::StrCat("dense<\"0x", absl::BytesToHexString(array.data()), "\">");
  }
  // Releases differ in how they pack booleans into bytes.
  std::vector<std::string> rows;
  for (const char bit : array.data()) rows.emplace_back((bit & 1) != 0 ? "true" : "false");
  for (const int64_t size : llvm::reverse(array.shape())) {
    std::vector<std::string> outer;
    for (auto row = rows.begin(); row != rows.end(); row += size) {
      outer.push_back("[" + absl::StrJoin(row, row + size, ", ") + "]");
    }
    rows = std::move(outer);
  }
  return "dense<" + rows[0] + ">";
}

// Prints each element of the value `%name`.
std::string PrintText(const std::string& name, const ValueType& type) {
  const bool is_tensor = type.kind() == ValueType::KIND_TENSOR;
  std::string text;
  std::vector<std::string> indices;
  for (int i = 0; i < type.shape_size(); ++i) {
    indices.push_back(Substitute("%$0_i$1", name, i));
    text += Substitute(R"(%$0_d$1 = arith.constant $1 : index
                          %$0_n$1 = $2.dim %$0, %$0_d$1 : $3
                          scf.for %$0_i$1 = %zero to %$0_n$1 step %one {
                       )",
                       name, i, is_tensor ? "tensor" : "memref", type.text());
  }
  std::string value = name;
  if (type.kind() != ValueType::KIND_SCALAR) {
    value += "_at";
    text +=
        Substitute("%$0 = $1 %$2[$3] : $4\n", value, is_tensor ? "tensor.extract" : "memref.load",
                   name, absl::StrJoin(indices, ", "), type.text());
  }
  const std::string& element = type.element_type();
  if (element.starts_with("complex<")) {
    for (const char* part : {"re", "im"}) {
      text += Substitute("%$0_$1 = complex.$1 %$0 : $2\nvector.print %$0_$1 : $3\n", value, part,
                         element, element.substr(8, element.size() - 9));
    }
  } else {
    text += Substitute("vector.print %$0 : $1\n", value, element);
  }
  return text + std::string(indices.size(), '}') + "\n";
}

std::string MainText(const internal::AddMain& wanted) {
  const internal::Entry& entry = wanted.entry();
  std::string globals;
  std::string body = "%zero = arith.constant 0 : index\n%one = arith.constant 1 : index\n";
  std::string printing;
  std::vector<std::string> arguments;
  std::vector<std::string> results;
  for (const ValueType& type : entry.results()) {
    const std::string name = absl::StrCat("result", results.size());
    results.push_back("%" + name);
    printing += PrintText(name, type);
  }
  for (int i = 0; i < entry.arguments_size(); ++i) {
    const ValueType& type = entry.arguments(i);
    const v1::Array array = MakeArgument(wanted.call(), entry, i, /*with_data=*/true).value();
    const std::string name = absl::StrCat(wanted.name(), "_input", i);
    arguments.push_back("%" + name);
    if (type.kind() == ValueType::KIND_TENSOR) {
      body += Substitute(R"(%$0_own = arith.constant $1 : tensor<$2>
                            %$0 = tensor.cast %$0_own : tensor<$2> to $3
                         )",
                         name, DenseText(array), TypeText(array), type.text());
      continue;
    }
    globals += Substitute("memref.global \"private\" @$0 : memref<$1> = $2\n", name,
                          TypeText(array), DenseText(array));
    body += Substitute("%$0_own = memref.get_global @$0 : memref<$1>\n", name, TypeText(array));
    if (type.kind() == ValueType::KIND_SCALAR) {
      body += Substitute("%$0 = memref.load %$0_own[] : memref<$1>\n", name, TypeText(array));
    } else {
      body += Substitute("%$0 = memref.cast %$0_own : memref<$1> to $2\n", name, TypeText(array),
                         type.text());
      printing += PrintText(name, type);
    }
  }
  std::string callee;
  llvm::raw_string_ostream stream(callee);
  llvm::printEscapedString(entry.name(), stream);
  return Substitute("$0func.func @$1() {\n$2$3$4func.call @\"$5\"($6) : $7\n$8return\n}", globals,
                    wanted.name(), body, absl::StrJoin(results, ", "), results.empty() ? "" : " = ",
                    callee, absl::StrJoin(arguments, ", "), entry.signature(), printing);
}

class MainAdder : public Intervention {
 public:
  MainAdder(Child& child, internal::AddMain wanted) : child_(child), wanted_(std::move(wanted)) {}

  void PipelineStarting(mlir::PassManager& /*manager*/, mlir::Operation* op,
                        bool outermost) override {
    if (!outermost) return;
    const mlir::ParserConfig config(op->getContext(), /*verifyAfterParse=*/false);
    mlir::Block added;
    if (mlir::parseSourceString(MainText(wanted_), &added, config).failed()) child_.Finish(1);
    mlir::Block& body = op->getRegion(0).front();
    body.getOperations().splice(body.end(), added.getOperations());
  }

 private:
  Child& child_;
  const internal::AddMain wanted_;
};

}  // namespace

std::unique_ptr<Intervention> CreateMainAdder(Child& child) {
  return CreateIfAskedFor<MainAdder, internal::AddMain>(child);
}

}  // namespace mlird
