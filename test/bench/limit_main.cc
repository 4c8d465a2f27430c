// mlird-limit FILE PIPELINE REPEATS
//
// What a compile costs with no isolation at all: one process keeps one context and one pass
// manager, and parses, runs and prints again and again. It writes each compile's seconds to
// standard error, and the last result to standard output.

#include <jemalloc/jemalloc.h>

#include <chrono>
#include <cstdlib>
#include <string>

#include "llvm/Support/MemoryBuffer.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

// As in the worker, so that the allocator makes no part of the difference.
const char* malloc_conf = "thp:always,narenas:1";

namespace {

int Measure(llvm::StringRef text, llvm::StringRef pipeline, int repeats) {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllPasses();
  mlir::MLIRContext context(registry);
  mlir::FailureOr<mlir::OpPassManager> passes = mlir::parsePassPipeline(pipeline);
  if (mlir::failed(passes)) return EXIT_FAILURE;
  mlir::PassManager manager(&context);
  static_cast<mlir::OpPassManager&>(manager) = std::move(*passes);

  // Only the dialects that this work needs are loaded ahead: more would slow the canonicalizer.
  const auto parse = [&] { return mlir::parseSourceString<mlir::ModuleOp>(text, &context); };
  if (!parse()) return EXIT_FAILURE;
  mlir::DialectRegistry needed;
  manager.getDependentDialects(needed);
  context.appendDialectRegistry(needed);
  for (const llvm::StringRef name : needed.getDialectNames()) context.getOrLoadDialect(name);

  std::string output;
  for (int i = 0; i < repeats; ++i) {
    output.clear();
    const auto start = std::chrono::steady_clock::now();
    const mlir::OwningOpRef<mlir::ModuleOp> module = parse();
    if (mlir::failed(manager.run(*module))) return EXIT_FAILURE;
    llvm::raw_string_ostream stream(output);
    module.get()->print(stream);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    llvm::errs() << took.count() << "\n";
  }
  llvm::outs() << output << "\n";
  return EXIT_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) {
  int repeats = 0;
  if (argc != 4 || llvm::StringRef(argv[3]).getAsInteger(10, repeats)) {
    llvm::errs() << "Usage: mlird-limit FILE PIPELINE REPEATS\n";
    return 2;
  }
  const auto file = llvm::MemoryBuffer::getFile(argv[1]);
  if (!file) {
    llvm::errs() << "cannot read " << argv[1] << ": " << file.getError().message() << "\n";
    return 2;
  }
  return Measure((*file)->getBuffer(), argv[2], repeats);
}
