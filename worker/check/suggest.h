#ifndef MLIRD_WORKER_CHECK_SUGGEST_H_
#define MLIRD_WORKER_CHECK_SUGGEST_H_

#include "lib/pipeline/suggest.h"
#include "llvm/ADT/StringRef.h"

namespace mlird::check {

// Suggest() among this compiler's passes. It also knows the names of their classes, and those that
// passes used to have.
Suggestion SuggestPass(llvm::StringRef wrong);

}  // namespace mlird::check

#endif  // MLIRD_WORKER_CHECK_SUGGEST_H_
