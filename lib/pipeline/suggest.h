// What someone may have meant by a name that does not exist.

#ifndef MLIRD_LIB_PIPELINE_SUGGEST_H_
#define MLIRD_LIB_PIPELINE_SUGGEST_H_

#include <string>
#include <string_view>
#include <vector>

namespace mlird {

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

Suggestion Suggest(std::string_view wrong, const std::vector<std::string>& names);

// Without case and punctuation, so that "SymbolDCE" and "symbol_dce" are "symbol-dce".
std::string Letters(std::string_view name);

// "'a', 'b' or 'c'", for the `conjunction` "or".
std::string ListNames(const std::vector<std::string>& names, std::string_view conjunction);

}  // namespace mlird

#endif  // MLIRD_LIB_PIPELINE_SUGGEST_H_
