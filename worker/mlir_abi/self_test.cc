#include "worker/mlir_abi/self_test.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "lib/base/descriptor.h"
#include "lib/base/files.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/xxhash.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "worker/mlir_abi/locations.h"
#include "worker/mlir_abi/seam.h"
#include "worker/runtime/libraries.h"

namespace mlird::abi {
namespace {

constexpr char kTinyJob[] =
    "module { module @erase {} module @op {} module @values {} module @lists {} }";
constexpr unsigned kTinyJobSeconds = 30;

// A line that tells the build, and a line for each seam that was reached.
std::string proof;

struct RemoveByName : mlir::OpConversionPattern<mlir::ModuleOp> {
  using OpConversionPattern::OpConversionPattern;

  llvm::LogicalResult matchAndRewrite(mlir::ModuleOp op, OpAdaptor /*operands*/,
                                      mlir::ConversionPatternRewriter& rewriter) const override {
    const llvm::StringRef name = op.getName().value_or("");
    if (name.empty()) return rewriter.notifyMatchFailure(op, "it has no name");
    if (name == "erase") rewriter.eraseOp(op);
    if (name == "op") rewriter.replaceOp(op, op->getParentOp());
    if (name == "values") rewriter.replaceOp(op, mlir::ValueRange());
    if (name == "lists")
      rewriter.replaceOpWithMultiple(op, llvm::SmallVector<llvm::SmallVector<mlir::Value>>());
    return llvm::success();
  }
};

struct TinyPass : mlir::PassWrapper<TinyPass, mlir::OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TinyPass)

  void runOnOperation() override {
    mlir::Operation* root = getOperation();
    mlir::ConversionTarget target(getContext());
    mlir::RewritePatternSet set(&getContext());
    set.add<RemoveByName>(&getContext());
    const mlir::FrozenRewritePatternSet patterns(std::move(set));
    if (mlir::applyPartialConversion(root, target, patterns).failed()) signalPassFailure();
    target.addLegalOp<mlir::ModuleOp>();
    if (mlir::applyFullConversion(root, target, patterns).failed()) signalPassFailure();
    if (mlir::applyAnalysisConversion(root, target, patterns).failed()) signalPassFailure();
    ReadFileNames(&getContext());
    mlir::walkAndApplyPatterns(root, mlir::FrozenRewritePatternSet());
  }
};

[[noreturn]] void RunTinyJob(int proof_file) {
  alarm(kTinyJobSeconds);
  note_reached = [](const char* seam) {
    if (!IsProven(seam)) absl::StrAppend(&proof, seam, "\n");
  };
  mlir::openInputFile("/dev/null");
  mlir::openInputFile("/dev/null", llvm::Align(8));
  mlir::registerPassManagerCLOptions();
  mlir::MlirOptMainConfig config;
  config.setPassPipelineSetupFn([](mlir::PassManager& manager) {
    manager.addPass(std::make_unique<TinyPass>());
    return llvm::success();
  });
  mlir::DialectRegistry registry;
  std::string output;
  llvm::raw_string_ostream stream(output);
  const bool works =
      mlir::MlirOptMain(stream, llvm::MemoryBuffer::getMemBuffer(kTinyJob), registry, config)
          .succeeded() &&
      output.starts_with("module {\n}");
  _exit(works && WriteAll(proof_file, proof).ok() ? 0 : 1);
}

std::string DescribeBuild() {
  std::vector<std::string> files = LoadedLibraries();
  files.emplace_back("/proc/self/exe");
  std::string text;
  for (const std::string& file : files) {
    struct stat info = {};
    stat(file.c_str(), &info);
    absl::StrAppend(&text, info.st_ino, ":", info.st_ctim.tv_sec, ".", info.st_ctim.tv_nsec, " ");
  }
  return text + "\n";
}

}  // namespace

void ProveSeams(const std::string& folder) {
  std::error_code error;
  const std::string program = std::filesystem::read_symlink("/proc/self/exe", error);
  const std::string path = absl::StrCat(folder, "/", absl::Hex(llvm::xxh3_64bits(program)));
  const std::string build = DescribeBuild();
  if (!folder.empty()) proof = ReadFile(path).value_or("");
  if (proof.starts_with(build)) return;

  proof = build;
  const absl::StatusOr<Descriptor> file = CreateMemoryFile();
  if (!file.ok()) return;
  const pid_t pid = fork();
  if (pid == 0) RunTinyJob(file->get());
  int status = 0;
  if (pid < 0 || waitpid(pid, &status, 0) != pid || status != 0) return;
  proof = ReadFromStart(file->get()).value_or(build);
  if (!folder.empty() && CreatePrivateFolder(folder).ok())
    WriteFileAtomically(path, proof).IgnoreError();
}

bool IsProven(std::string_view seam) {
  return proof.find("\n" + std::string(seam) + "\n") != std::string::npos;
}

}  // namespace mlird::abi
