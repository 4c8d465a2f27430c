// Which of a compiler's passes may deal with an op, by their names and summaries. Only a trial can
// tell whether one does.

#ifndef MLIRD_SERVER_EXPLAIN_LOWER_GUESSES_H_
#define MLIRD_SERVER_EXPLAIN_LOWER_GUESSES_H_

#include <set>
#include <span>
#include <string>
#include <vector>

#include "mlird/v1/pipeline_service.pb.h"
#include "server/explain/lower/rules.h"

namespace mlird {

using Words = std::set<std::string>;
using Kinds = std::vector<const Census::Kind*>;

// In lower case, and split at all but letters and digits.
Words WordsOf(std::string_view text);

// Those of the names of the module's dialects.
Words DialectWords(const Census& census);

// The first word that marks a target other than a CPU through LLVM, or empty.
std::string OtherTargetIn(const LoweringRules& rules, const Words& words);

// The same for a target whose pipelines do not end in LLVM IR for a CPU.
std::string OtherEndIn(const LoweringRules& rules, const Words& words);

struct Guess {
  enum class Rank {
    // It says that it lowers, and names the op or its dialect.
    kLikely,
    // It only names them, or is canonicalize, which removes whatever is unused or folds.
    kPossible,
    kUnlikely,
    // A pass of MLIR's own tests that would otherwise be likely.
    kTest,
  };

  std::string name;
  // As for a TrialStep.
  std::string passes;
  Rank rank = Rank::kUnlikely;
  // The op that it is most likely to deal with.
  const Census::Kind* kind = nullptr;
  bool says_it_lowers = false;
  // Its options that are off unless they are named, and that do not sound harmful.
  std::vector<std::string> switches;
};

// The best first. Left out are passes that sound harmful, and those for a target that is not among
// the words of `context`. `kinds` is not empty.
std::vector<Guess> GuessPasses(const v1::ListPassesResponse& passes, const LoweringRules& rules,
                               const Kinds& kinds, const Words& context);

// Whether there are more ops of some name.
bool MakesOps(const Census& before, const Census& after);

// Whether the pass has lost a public function, or has only thrown away ops that do something.
bool DropsOps(const Guess& guess, const Census& before, const Census& after);

// Whether no op of that name is left, or none on tensors where there were some.
bool Removes(std::string_view name, const Census& before, const Census& after);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_LOWER_GUESSES_H_
