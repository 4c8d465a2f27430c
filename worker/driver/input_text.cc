// Makes a file that an editor saved with a byte-order mark, in UTF-8 or UTF-16, into plain UTF-8.

#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/MemoryBuffer.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

std::unique_ptr<llvm::MemoryBuffer> TidyInputText(std::unique_ptr<llvm::MemoryBuffer> file,
                                                  std::string* error) {
  const llvm::StringRef name = file->getBufferIdentifier();
  llvm::StringRef text = file->getBuffer();
  if (text.consume_front("\xEF\xBB\xBF")) return llvm::MemoryBuffer::getMemBufferCopy(text, name);

  const llvm::ArrayRef<char> bytes(text.data(), text.size());
  if (!llvm::hasUTF16ByteOrderMark(bytes)) return file;
  std::string converted;
  if (llvm::convertUTF16ToUTF8String(bytes, converted)) {
    return llvm::MemoryBuffer::getMemBufferCopy(converted, name);
  }
  if (error != nullptr) *error = "'" + name.str() + "' is broken UTF-16; save it as UTF-8";
  return nullptr;
}

class InputTidier : public Intervention {
  void ChangeInput(std::unique_ptr<llvm::MemoryBuffer>& file, std::string* error) override {
    file = TidyInputText(std::move(file), error);
  }
};

}  // namespace

std::unique_ptr<Intervention> CreateInputTidier(Child& child) {
  return child.request().streams().stock() ? nullptr : std::make_unique<InputTidier>();
}

}  // namespace mlird
