#include "worker/driver/resume/checkpoint.h"

#include "llvm/Support/MemoryBuffer.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Support/DebugStringHelper.h"
#include "worker/driver/resume/use_order.h"
#include "worker/mlir_abi/locations.h"
#include "worker/mlir_abi/resources.h"
#include "worker/probes/weights.h"

namespace mlird {
namespace {

// More than any resource asks for.
constexpr llvm::Align kAlignment = llvm::Align::Constant<4096>();

// Takes no more once it is full.
class BoundedStream : public llvm::raw_ostream {
 public:
  BoundedStream(std::string& bytes, uint64_t max_bytes)
      : raw_ostream(/*unbuffered=*/true), bytes_(bytes), max_bytes_(max_bytes) {}

 private:
  void write_impl(const char* data, size_t size) override {
    written_ += size;
    if (written_ <= max_bytes_) bytes_.append(data, size);
  }
  uint64_t current_pos() const override { return written_; }

  std::string& bytes_;
  const uint64_t max_bytes_;
  uint64_t written_ = 0;
};

// What mlird's own reading and writing has to say is not the job's.
class Silence : public mlir::ScopedDiagnosticHandler {
 public:
  explicit Silence(mlir::MLIRContext& context)
      : ScopedDiagnosticHandler(&context, [](mlir::Diagnostic& /*said*/) {}) {}
};

// Bytecode holds most dialects' attributes and types as text, each by itself. That loses what a
// printer leaves out, and which distinct attributes and resources are the same.
template <typename Part>
bool SurvivesAsText(Part part) {
  if (llvm::isa<mlir::BuiltinDialect>(part.getDialect())) return true;
  const std::string text = mlir::debugString(part);
  if (llvm::StringRef(text).contains("distinct[") ||
      llvm::StringRef(text).contains("dense_resource<")) {
    return false;
  }
  if constexpr (std::is_same_v<Part, mlir::Type>) {
    return mlir::parseType(text, part.getContext()) == part;
  } else {
    return mlir::parseAttribute(text, part.getContext()) == part;
  }
}

}  // namespace

Dialects LoadedDialects(mlir::MLIRContext& context) {
  Dialects names;
  for (const mlir::Dialect* dialect : context.getLoadedDialects()) {
    names.Add(dialect->getNamespace().str());
  }
  return names;
}

bool LoadDialects(const Dialects& names, mlir::MLIRContext& context) {
  return llvm::all_of(names,
                      [&](const std::string& name) { return context.getOrLoadDialect(name); });
}

bool ExtendsDialectsAlike(mlir::PassManager& manager, const std::string& pipeline) {
  const auto earlier = mlir::parsePassPipeline(pipeline, llvm::nulls());
  if (llvm::failed(earlier)) return false;
  mlir::DialectRegistry before;
  mlir::DialectRegistry now;
  earlier->getDependentDialects(before);  // NOLINT(bugprone-unchecked-optional-access)
  manager.getDependentDialects(now);
  // Which dialects are loaded is asked elsewhere, and an extension that the tool has anyway is
  // none.
  const auto is_within = [&](const mlir::DialectRegistry& one, mlir::DialectRegistry& other) {
    if (one.isSubsetOf(other)) return true;
    mlir::DialectRegistry all;
    manager.getContext()->getDialectRegistry().appendTo(all);
    other.appendTo(all);
    return one.isSubsetOf(all);
  };
  return is_within(before, now) && is_within(now, before);
}

const char* SaveModule(mlir::Operation* root, llvm::StringRef input, uint64_t max_bytes,
                       internal::Checkpoint& checkpoint) {
  mlir::MLIRContext& context = *root->getContext();
  const auto is_in_input = [&](const mlir::AsmResourceBlob& data) {
    return data.getData().begin() >= input.begin() && data.getData().end() <= input.end();
  };
  // Those that nothing refers to any more still keep a new one from taking their names.
  abi::ForEachResource(context, [&](llvm::StringRef name, auto& data) {
    internal::KeptWeights& kept = *checkpoint.add_weights();
    kept.set_name(name.str());
    if (!data || !is_in_input(*data)) return;
    kept.set_offset(data->getData().begin() - input.begin());
    kept.set_size(data->getData().size());
    kept.set_alignment(data->getDataAlignment());
  });
  *checkpoint.mutable_dialects() = LoadedDialects(context);
  *checkpoint.mutable_use_order() = UseOrderOf(root);

  const WeightsAside aside(context, is_in_input);
  const Silence silence(context);
  BoundedStream stream(*checkpoint.mutable_module(), max_bytes);
  bool is_whole = true;
  llvm::DenseSet<const void*> checked;
  const auto check = [&](auto part, std::optional<llvm::StringRef>& /*group*/,
                         mlir::DialectBytecodeWriter& /*writer*/) {
    if (is_whole && checked.insert(part.getAsOpaquePointer()).second)
      is_whole = SurvivesAsText(part);
    return llvm::failure();  // It is then written in the usual way.
  };
  mlir::BytecodeWriterConfig config;
  config.attachAttributeCallback(check);
  config.attachTypeCallback(check);
  abi::PeekAtFileNames([&] {
    if (mlir::writeBytecodeToFile(root, stream, config).failed()) is_whole = false;
  });
  if (stream.tell() > max_bytes || checkpoint.ByteSizeLong() > max_bytes) return "too_large";
  return is_whole ? nullptr : "bytecode";
}

bool RestoreModule(const internal::Checkpoint& checkpoint, llvm::StringRef input,
                   mlir::Operation* root) {
  mlir::MLIRContext& context = *root->getContext();
  const auto bytes =
      llvm::WritableMemoryBuffer::getNewUninitMemBuffer(checkpoint.module().size(), "", kAlignment);
  checkpoint.module().copy(bytes->getBufferStart(), bytes->getBufferSize());
  const Silence silence(context);
  // The run that kept it has verified it, if it was to.
  const mlir::ParserConfig config(&context, /*verifyAfterParse=*/false);
  mlir::Block block;
  if (!LoadDialects(checkpoint.dialects(), context) ||
      mlir::readBytecodeFile(*bytes, &block, config).failed() || !llvm::hasSingleElement(block) ||
      block.front().getName() != root->getName() ||
      !RestoreUseOrder(checkpoint.use_order(), &block.front())) {
    return false;
  }
  mlir::Operation& module = block.front();
  root->setLoc(module.getLoc());
  root->setAttrs(module.getAttrDictionary());
  root->getRegion(0).takeBody(module.getRegion(0));

  mlir::DialectResourceBlobManager& resources = abi::BuiltinResources(context);
  for (const internal::KeptWeights& kept : checkpoint.weights()) {
    if (resources.lookup(kept.name()) == nullptr) resources.insert(kept.name());
    if (kept.alignment() == 0) continue;
    const llvm::StringRef data = input.substr(kept.offset(), kept.size());
    if (data.size() != kept.size()) return false;
    resources.update(kept.name(), mlir::UnmanagedAsmResourceBlob::allocateWithAlign(
                                      {data.data(), data.size()}, kept.alignment()));
  }
  return true;
}

}  // namespace mlird
