#include "worker/probes/input_text.h"

#include "llvm/Support/ConvertUTF.h"

namespace mlird {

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

}  // namespace mlird
