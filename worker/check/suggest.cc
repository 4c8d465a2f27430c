#include "worker/check/suggest.h"

#include "lib/pipeline/syntax.h"
#include "llvm/ADT/StringExtras.h"
#include "worker/check/catalog.h"

namespace mlird::check {
namespace {

constexpr size_t kMaxNameBytes = 128;
constexpr size_t kMaxSuggestions = 3;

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

// Without case and punctuation, so that "SymbolDCE" and "symbol_dce" are "symbol-dce".
std::string Letters(llvm::StringRef name) {
  std::string letters;
  for (const char c : name) {
    if (llvm::isAlnum(c)) letters += llvm::toLower(c);
  }
  return letters;
}

std::vector<std::string> Words(llvm::StringRef name) {
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::SplitString(name, parts, "-_.");
  std::vector<std::string> words;
  for (const llvm::StringRef part : parts) words.push_back(part.lower());
  return words;
}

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

std::string Suggestion::Clause() const {
  if (names.empty()) return "";
  if (is_successor) return "; MLIR has replaced it with " + ListNames(names, "or");
  return "; did you mean " + ListNames(names, "or") + "?";
}

Suggestion Suggest(llvm::StringRef wrong, const std::vector<std::string>& names) {
  if (wrong.size() > kMaxNameBytes) return {};
  const std::string letters = Letters(wrong);
  const std::vector<std::string> words = Words(wrong);
  if (letters.empty()) return {};
  const size_t max_typos = std::clamp<size_t>(letters.size() / 3, 1, 3);

  // Misspellings rank first, then names that have all the words, then those that have most.
  constexpr size_t kAllWords = 1000;
  constexpr size_t kMostWords = 2000;
  std::vector<std::pair<size_t, const std::string*>> ranked;
  for (const std::string& name : names) {
    const std::string other = Letters(name);
    const size_t typos = llvm::StringRef(letters).edit_distance(other);
    const std::vector<std::string> other_words = Words(name);
    const size_t shared = llvm::count_if(
        words, [&](const std::string& word) { return llvm::is_contained(other_words, word); });
    if (typos <= max_typos) {
      ranked.emplace_back(typos, &name);
    } else if (typos == 2 && std::ranges::is_permutation(letters, other)) {
      ranked.emplace_back(1, &name);  // Two letters have changed places.
    } else if (name.starts_with("test-") && !wrong.starts_with("test")) {
      continue;  // MLIR has hundreds of these for its own tests.
    } else if (shared == words.size() || (letters.size() > 3 && other.starts_with(letters))) {
      ranked.emplace_back(kAllWords + typos, &name);
    } else if (2 * shared > words.size() || 2 * typos < letters.size()) {
      ranked.emplace_back(kMostWords + typos, &name);
    }
  }
  llvm::sort(ranked);  // Names of one rank stay in the order of `names`.

  Suggestion suggestion;
  for (const auto& [rank, name] : llvm::ArrayRef(ranked).take_front(kMaxSuggestions)) {
    const size_t best = ranked[0].first;
    if (best < kAllWords ? rank > best : rank / kAllWords > best / kAllWords) break;
    suggestion.names.push_back(*name);
  }
  // One word of many is too little to go by.
  suggestion.is_sure =
      suggestion.names.size() == 1 &&
      (ranked[0].first < kAllWords ||
       (ranked[0].first < kMostWords && 2 * words.size() >= Words(suggestion.names[0]).size()));
  return suggestion;
}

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

std::string ListNames(const std::vector<std::string>& names, llvm::StringRef conjunction) {
  std::string list;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i > 0) list += i + 1 < names.size() ? ", " : " " + conjunction.str() + " ";
    list += QuoteForMessage(names[i]);
  }
  return list;
}

}  // namespace mlird::check
