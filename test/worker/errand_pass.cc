// errand{base=B fetch=NAME list=NAME leave=NAME ask=VARIABLE}: uses files and variables as a
// downstream pass might, under options that mlird has never heard of, and notes in attributes what
// it found. NAME is in the folder B. What is missing is no error, and "boom" makes it crash.

#include <cstdlib>
#include <fstream>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/Pass/Pass.h"

namespace mlird::testing {
namespace {

class ErrandPass : public mlir::PassWrapper<ErrandPass, mlir::OperationPass<>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ErrandPass)

  ErrandPass() = default;
  ErrandPass(const ErrandPass& other) : PassWrapper(other) {}

  llvm::StringRef getArgument() const override { return "errand"; }
  llvm::StringRef getDescription() const override { return "Reads and writes files"; }

  void runOnOperation() override {
    std::string fetched;
    for (const std::string& name : fetch_) {
      std::string line = "none";
      std::getline(std::ifstream(Path(name)), line);
      fetched += line;
    }
    if (!fetch_.empty()) Note("a.fetched", fetched);
    if (!ask_.empty()) {
      const char* value = getenv(ask_.c_str());
      Note("a.asked", value == nullptr ? "none" : value);
    }
    if (!list_.empty()) Note("a.listed", List(Path(list_)));
    if (!leave_.empty()) {
      std::ignore = llvm::sys::fs::create_directories(llvm::sys::path::parent_path(Path(leave_)));
      std::ofstream(Path(leave_), std::ios::app) << "left\n";
    }
  }

 private:
  std::string Path(const std::string& name) const {
    return base_.empty() ? name : base_.getValue() + "/" + name;
  }

  static std::string List(const std::string& folder) {
    std::vector<std::string> names;
    std::error_code error;
    for (llvm::sys::fs::recursive_directory_iterator entry(folder, error), end;
         !error && entry != end; entry.increment(error)) {
      names.push_back(llvm::sys::path::filename(entry->path()).str());
    }
    llvm::sort(names);
    return llvm::join(names, " ");
  }

  void Note(llvm::StringRef name, const std::string& found) {
    if (found == "boom") abort();
    getOperation()->setAttr(name, mlir::StringAttr::get(&getContext(), found));
  }

  Option<std::string> base_{*this, "base", llvm::cl::desc("The folder of the others")};
  ListOption<std::string> fetch_{*this, "fetch", llvm::cl::desc("Files to read")};
  Option<std::string> list_{*this, "list", llvm::cl::desc("A folder to list")};
  Option<std::string> leave_{*this, "leave", llvm::cl::desc("A file to add a line to")};
  Option<std::string> ask_{*this, "ask", llvm::cl::desc("A variable to read")};
};

const mlir::PassRegistration<ErrandPass> kRegistration;

// A flag of the program's own, for a value that is written as a word by itself.
const llvm::cl::opt<std::string> kLabel("errand-label", llvm::cl::desc("Has no effect"));

}  // namespace
}  // namespace mlird::testing
