// Adds to a parse error the name that a misspelt op has, and those of ops that MLIR has renamed.

#include "lib/base/mlir_text.h"
#include "lib/pipeline/syntax.h"
#include "lib/wire/fields.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/OperationSupport.h"
#include "worker/check/suggest.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/runtime/child.h"

namespace mlird::check {
namespace {

constexpr std::pair<const char*, const char*> kRenamedOps[] = {
    {"arith.maxf", "arith.maximumf"},
    {"arith.minf", "arith.minimumf"},
    {"bufferization.to_memref", "bufferization.to_buffer"},
    {"linalg.batch_matmul_transpose_a", "linalg.batch_matmul"},
    {"linalg.batch_matmul_transpose_b", "linalg.batch_matmul"},
    {"linalg.elemwise_binary", "linalg.elementwise"},
    {"linalg.elemwise_unary", "linalg.elementwise"},
    {"linalg.init_tensor", "tensor.empty"},
    {"linalg.matmul_transpose_a", "linalg.matmul"},
    {"linalg.matmul_transpose_b", "linalg.matmul"},
    {"linalg.pad_tensor", "tensor.pad"},
    {"llvm.mlir.null", "llvm.mlir.zero"},
    {"math.abs", "math.absf"},
    {"memref.buffer_cast", "bufferization.to_buffer"},
    {"memref.tensor_load", "bufferization.to_tensor"},
    {"memref.tensor_store", "bufferization.materialize_in_destination"},
    {"mesh.mesh", "shard.grid"},
    {"scf.foreach_thread", "scf.forall"},
    {"tensor.pack", "linalg.pack"},
    {"tensor.unpack", "linalg.unpack"},
    {"tosa.div", "tosa.intdiv"},
    {"tosa.int_div", "tosa.intdiv"},
    {"vector.extractelement", "vector.extract"},
    {"vector.flat_transpose", "llvm.intr.matrix.transpose"},
    {"vector.insertelement", "vector.insert"},
    {"vector.matrix_multiply", "llvm.intr.matrix.multiply"},
    {"vector.splat", "vector.broadcast"},
};

// These took over the ops that once had no dialect in their names, or "std".
constexpr const char* kHeirsOfStd[] = {"func", "arith", "cf", "memref", "math", "tensor"};

bool IsInName(char c) { return llvm::isAlnum(c) || c == '_' || c == '.' || c == '$'; }

// The parse has failed, so to load a dialect changes nothing.
bool Exists(mlir::MLIRContext& context, llvm::StringRef op) {
  return context.getOrLoadDialect(op.split('.').first) != nullptr &&
         context.isOperationRegistered(op);
}

// Outside comments.
size_t FindName(llvm::StringRef text, llvm::StringRef name) {
  for (size_t at = text.find(name); at != llvm::StringRef::npos; at = text.find(name, at + 1)) {
    const size_t end = at + name.size();
    if ((at > 0 && IsInName(text[at - 1])) || (end < text.size() && IsInName(text[end]))) continue;
    const size_t line_start = text.take_front(at).rfind('\n') + 1;
    if (!text.slice(line_start, at).contains("//")) return at;
  }
  return llvm::StringRef::npos;
}

std::vector<std::string> NearestOps(mlir::MLIRContext& context, llvm::StringRef wrong) {
  const auto [dialect, mnemonic] = wrong.split('.');
  std::vector<std::string> names;
  if (mnemonic.empty() || dialect == "std") {
    for (const char* heir : kHeirsOfStd) {
      std::string name = (heir + ("." + (mnemonic.empty() ? dialect : mnemonic))).str();
      if (Exists(context, name)) names.push_back(std::move(name));
    }
    return names;
  }
  if (context.getOrLoadDialect(dialect) == nullptr) {
    const std::vector<llvm::StringRef> available = context.getAvailableDialects();
    for (const std::string& near : Suggest(dialect, {available.begin(), available.end()}).names) {
      if (Exists(context, near + "." + mnemonic.str()))
        names.push_back(near + "." + mnemonic.str());
    }
    return names;
  }
  for (const mlir::RegisteredOperationName op : context.getRegisteredOperations()) {
    if (op.getDialectNamespace() == dialect) names.push_back(op.stripDialect().str());
  }
  names = Suggest(mnemonic, names).names;
  for (std::string& name : names) name.insert(0, dialect.str() + ".");
  return names;
}

class OpNameProbe : public Probe {
 public:
  void Parsing(const llvm::MemoryBuffer& file, llvm::StringRef /*part*/) override { file_ = &file; }

  void ActivityStarting(Activity activity, mlir::Operation* /*op*/) override {
    is_parsing_ = activity == Activity::kParse;
  }
  void ActivityFinished(Activity activity, bool /*succeeded*/) override {
    is_parsing_ = false;
    if (activity == Activity::kParse) file_ = nullptr;
  }

  void Diagnosed(const mlir::Diagnostic& diagnostic, v1::Diagnostic& error) override {
    // In the generic form, it is the verifier that finds an op to be unknown.
    const bool is_unknown = IsAboutUnknownOp(error.message());
    if ((!is_parsing_ && !is_unknown) || error.severity() != v1::SEVERITY_ERROR) return;
    mlir::MLIRContext& context = *diagnostic.getLocation().getContext();
    const llvm::StringRef unknown = is_unknown ? OpAt(error) : "";
    const bool is_in_file =
        file_ != nullptr && error.location().file() == ValidUtf8(file_->getBufferIdentifier());
    bool is_renamed = false;
    // An old file has other errors too, and one of those may come first.
    for (const auto& [old, heir] : kRenamedOps) {
      const size_t at = is_in_file ? FindName(file_->getBuffer(), old) : llvm::StringRef::npos;
      if ((unknown != old && at == llvm::StringRef::npos) || Exists(context, old) ||
          !Exists(context, heir))
        continue;
      const std::string fact =
          "MLIR has replaced " + QuoteForMessage(old) + " with " + QuoteForMessage(heir);
      if (unknown == old) {
        is_renamed = true;
        AddNote(fact, error);
      } else {
        Locate(
            at,
            *AddNote("the file was written for an older MLIR: " + fact, error).mutable_location());
      }
    }
    if (is_renamed || unknown.empty()) return;
    const std::vector<std::string> names = NearestOps(context, unknown);
    if (!names.empty()) AddNote("did you mean " + ListNames(names, "or") + "?", error);
  }

 private:
  // The message quotes it, or else the error points at it.
  static llvm::StringRef OpAt(const v1::Diagnostic& error) {
    if (const llvm::StringRef quoted = UnknownOpIn(error.message()); !quoted.empty()) return quoted;
    const llvm::StringRef text = error.source_line();
    return text.take_front(error.location().column())
        .rtrim("\"( ")
        .rsplit('"')
        .second.take_while(IsInName);
  }

  static v1::Diagnostic& AddNote(std::string message, v1::Diagnostic& error) {
    v1::Diagnostic& note = *error.add_notes();
    note.set_severity(v1::SEVERITY_NOTE);
    note.set_message(std::move(message));
    if (error.has_location()) *note.mutable_location() = error.location();
    return note;
  }

  static void Locate(size_t offset, v1::Location& location) {
    const llvm::StringRef before = file_->getBuffer().take_front(offset);
    location.set_line(before.count('\n') + 1);
    location.set_column(offset - (before.rfind('\n') + 1) + 1);
  }

  static inline constinit thread_local const llvm::MemoryBuffer* file_ = nullptr;
  static inline constinit thread_local bool is_parsing_ = false;
};

}  // namespace
}  // namespace mlird::check

namespace mlird {

std::unique_ptr<Probe> CreateOpNameProbe(Child& child) {
  return child.request().streams().stock() ? nullptr : std::make_unique<check::OpNameProbe>();
}

}  // namespace mlird
