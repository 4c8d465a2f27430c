#include "lib/pipeline/syntax.h"
#include "test/fuzz/fuzz.h"

void mlird::testing::Fuzz(const std::string& input) {
  const ParsedPipeline parsed = ParsePipeline(input);
  for (const PipelineProblem& problem : parsed.problems) Require(problem.offset <= input.size());
  PrintPipeline(parsed.elements);
  SplitValueAtCommas(UnquoteValue(input));
}
