// What someone may have meant by a name that does not exist.

#ifndef MLIRD_WORKER_CHECK_SUGGEST_H_
#define MLIRD_WORKER_CHECK_SUGGEST_H_

#include <string>
#include <vector>

#include "llvm/ADT/StringRef.h"

namespace mlird::check {

struct Suggestion {
  // Such as "; did you mean 'cse'?", or empty.
  std::string Clause() const;

  // At most three, the best first.
  std::vector<std::string> names;
  // Whether there is one name, which can take the wrong one's place.
  bool is_sure = false;
  // Whether an earlier MLIR had the wrong name.
  bool is_successor = false;
};

Suggestion Suggest(llvm::StringRef wrong, const std::vector<std::string>& names);

// It also knows the names of passes' classes, and those that passes used to have.
Suggestion SuggestPass(llvm::StringRef wrong);

// "'a', 'b' or 'c'", for the `conjunction` "or".
std::string ListNames(const std::vector<std::string>& names, llvm::StringRef conjunction);

}  // namespace mlird::check

#endif  // MLIRD_WORKER_CHECK_SUGGEST_H_
