// The seams behind locations.h.

#include <atomic>

#include "llvm/Support/raw_ostream.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "worker/mlir_abi/locations.h"
#include "worker/mlir_abi/seam.h"
#include "worker/mlir_abi/self_test.h"

namespace mlird::abi {
namespace {

std::atomic<bool> has_read = false;
thread_local bool is_peeking = false;

void NoteRead() {
  if (!is_peeking && !has_read) has_read = true;
}

}  // namespace

// A plain pointer stands for the attribute that they return.
MLIRD_MLIR_SEAM(void*, FileOfPlace, (const void* place),
                "_ZNK4mlir14FileLineColLoc11getFilenameEv") {
  NoteRead();
  return RealFileOfPlace(place);
}

MLIRD_MLIR_SEAM(void*, FileOfRange, (const void* range),
                "_ZNK4mlir16FileLineColRange11getFilenameEv") {
  NoteRead();
  return RealFileOfRange(range);
}

bool HasIgnoredFileNames() {
  return !has_read && IsProven("FileOfPlace") && IsProven("FileOfRange");
}

void PeekAtFileNames(llvm::function_ref<void()> read) {
  const bool was_peeking = std::exchange(is_peeking, true);
  read();
  is_peeking = was_peeking;
}

llvm::StringRef PeekAtFileName(mlir::FileLineColLoc place) {
  llvm::StringRef name;
  PeekAtFileNames([&] { name = place.getFilename().getValue(); });
  return name;
}

void ReadFileNames(mlir::MLIRContext* context) {
  const auto place = mlir::FileLineColLoc::get(context, "file", 1, 1);
  mlir::Location(place).print(llvm::nulls());
  if (original_of_FileOfPlace != nullptr) WrapFileOfPlace(&place);
}

}  // namespace mlird::abi
