#include "worker/check/suggest.h"

#include "llvm/ADT/StringExtras.h"
#include "worker/check/catalog.h"

namespace mlird::check {
namespace {

// Names that tutorials and old scripts still have, and that spelling alone does not lead from.
constexpr std::pair<const char*, const char*> kSuccessors[] = {
    {"buffer-deallocation", "buffer-deallocation-pipeline"},
    {"convert-linalg-to-llvm", "convert-linalg-to-loops"},
    {"convert-memref-to-llvm", "finalize-memref-to-llvm"},
    {"convert-mesh-to-mpi", "convert-shard-to-mpi"},
    {"convert-scf-to-std", "convert-scf-to-cf"},
    {"convert-std-to-llvm", "convert-func-to-llvm"},
    {"convert-std-to-spirv", "convert-func-to-spirv"},
    {"gpu-to-cubin", "gpu-module-to-binary"},
    {"gpu-to-hsaco", "gpu-module-to-binary"},
    {"linalg-init-tensor-to-alloc-tensor", "empty-tensor-to-alloc-tensor"},
    {"math-legalize-to-f32", "math-extend-to-supported-types"},
    {"memref-dataflow-opt", "affine-scalrep"},
    {"mesh-spmdization", "shard-partition"},
    {"sparse-compiler", "sparsifier"},
    {"std-expand", "memref-expand"},
    {"test-lower-to-nvvm", "gpu-lower-to-nvvm-pipeline"},
    {"test-transform-dialect-interpreter", "transform-interpreter"},
    {"tosa-to-standard", "tosa-to-arith"},
};

// "Canonicalizer" for mlir::(anonymous namespace)::CanonicalizerPass, as Letters().
std::string ClassLetters(llvm::StringRef name) {
  name = name.substr(name.rfind(':') + 1);
  name.consume_back("Pass");
  name.consume_front("create");
  return Letters(name);
}

const std::string* PassOfClass(llvm::StringRef name) {
  if (llvm::none_of(name, llvm::isUpper)) return nullptr;
  const std::string wanted = ClassLetters(name);
  for (const std::string& pass : AllPassNames()) {
    const mlir::PassInfo* info = mlir::PassInfo::lookup(pass);
    std::string error;
    const auto built = info == nullptr ? nullptr : BuildPasses(*info, "", error);
    if (built != nullptr && ClassLetters(built->begin()->getName()) == wanted) return &pass;
  }
  return nullptr;
}

}  // namespace

Suggestion SuggestPass(llvm::StringRef wrong) {
  const auto* former =
      llvm::find_if(kSuccessors, [&](const auto& row) { return wrong == row.first; });
  const char* successor = former == std::end(kSuccessors) ? "" : former->second;

  // Each dialect used to have such a pass.
  if (wrong.ends_with("-bufferize") && !wrong.contains("shot")) successor = "one-shot-bufferize";
  if (FindPass(successor) != nullptr) {
    return {.names = {successor}, .is_sure = true, .is_successor = true};
  }
  if (const std::string* pass = PassOfClass(wrong)) return {.names = {*pass}, .is_sure = true};
  return Suggest(wrong, AllPassNames());
}

}  // namespace mlird::check
