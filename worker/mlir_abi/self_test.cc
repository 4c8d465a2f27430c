#include "worker/mlir_abi/self_test.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "absl/strings/str_cat.h"
#include "lib/base/descriptor.h"
#include "lib/base/files.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/xxhash.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/DialectConversion.h"
#include "worker/mlir_abi/locations.h"
#include "worker/mlir_abi/seam.h"
#include "worker/runtime/libraries.h"

#if LLVM_VERSION_MAJOR >= 20
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#endif

namespace mlird::abi {

// In transform_seams.cc, which an MLIR without that dialect goes without.
[[gnu::weak]] bool ApplyTinyScript();

namespace {

constexpr char kTinyJob[] =
    "module { module @erase {} module @op {} module @values {} module @lists {} }";
constexpr unsigned kTinyJobSeconds = 30;

// A line that tells the build, and a line for each seam that was reached.
std::string proof;
// A line of the proof, if it was made with the detours.
constexpr char kDetoured[] = "Detoured";
bool is_declining = false;

// By the seam that each is for.
std::map<std::string_view, void (*)()>& Detours() {
  static auto& detours = *new std::map<std::string_view, void (*)()>;
  return detours;
}

struct RemoveByName : mlir::OpConversionPattern<mlir::ModuleOp> {
  using OpConversionPattern::OpConversionPattern;

  llvm::LogicalResult matchAndRewrite(mlir::ModuleOp op, OpAdaptor /*operands*/,
                                      mlir::ConversionPatternRewriter& rewriter) const override {
    const llvm::StringRef name = op.getName().value_or("");
    if (name.empty()) {
      const llvm::SaveAndRestore declining(is_declining, true);
      return rewriter.notifyMatchFailure(op, "it has no name");
    }
    // Through the virtual table, which is the harder way for a seam.
    mlir::PatternRewriter* volatile base = &rewriter;
    if (name == "erase") base->eraseOp(op);
    if (name == "op") base->replaceOp(op, op->getParentOp());
    if (name == "values") base->replaceOp(op, mlir::ValueRange());
#if LLVM_VERSION_MAJOR >= 21
    if (name == "lists")
      rewriter.replaceOpWithMultiple(op, llvm::SmallVector<llvm::SmallVector<mlir::Value>>());
#elif LLVM_VERSION_MAJOR == 20
    if (name == "lists") rewriter.replaceOpWithMultiple(op, {});
#else
    if (name == "lists") rewriter.eraseOp(op);
#endif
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
    mlir::OpBuilder(&getContext()).clone(*root)->erase();
    root->clone()->erase();
    if (ApplyTinyScript != nullptr && !ApplyTinyScript()) signalPassFailure();
#if LLVM_VERSION_MAJOR >= 20
    mlir::walkAndApplyPatterns(root, mlir::FrozenRewritePatternSet());
#else
    // MLIR has neither yet, so nothing gets past them.
    NoteReached("Walk");
    NoteReached("ReplaceByLists");
#endif
  }
};

[[noreturn]] void RunTinyJob(int proof_file) {
  alarm(kTinyJobSeconds);
  TakeProvenDetours();
  note_reached = [](const char* seam) {
    // It may be an empty function, which a linker can fold with all others of that kind.
    if (std::string_view(seam) == "Decline" && !is_declining) _exit(1);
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

// Adds to the proof. False if the tiny job did not work.
bool TryTinyJob() {
  const absl::StatusOr<Descriptor> file = CreateMemoryFile();
  if (!file.ok()) return false;
  const pid_t pid = fork();
  if (pid == 0) RunTinyJob(file->get());
  int status = 0;
  if (pid < 0 || waitpid(pid, &status, 0) != pid || status != 0) return false;
  proof = ReadFromStart(file->get()).value_or(proof);
  return true;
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
  if (!TryTinyJob()) return;
  if (!llvm::all_of(llvm::make_first_range(Detours()), IsProven)) {
    const std::string without = std::exchange(proof, build + kDetoured + "\n");
    if (!TryTinyJob()) proof = without;
  }
  if (!folder.empty() && CreatePrivateFolder(folder).ok())
    WriteFileAtomically(path, proof).IgnoreError();
}

bool OfferDetour(const char* seam, void (*take)()) {
  Detours()[seam] = take;
  return true;
}

void TakeProvenDetours() {
  if (!IsProven(kDetoured)) return;
  for (const auto& [seam, take] : Detours()) take();
}

bool IsProven(std::string_view seam) {
  return proof.find("\n" + std::string(seam) + "\n") != std::string::npos;
}

}  // namespace mlird::abi
