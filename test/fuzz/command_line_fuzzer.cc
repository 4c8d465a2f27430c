// Response files, the paths that a command line names, and the checks of a job.

#include "lib/base/text.h"
#include "lib/job/back_end.h"
#include "lib/job/command.h"
#include "lib/job/named_paths.h"
#include "lib/job/validate.h"
#include "server/cache/checkout.h"
#include "test/fuzz/fuzz.h"

void mlird::testing::Fuzz(const std::string& input) {
  const std::vector<std::string> words = SplitResponseFile(input);
  // Every response file holds the input again.
  const CommandLine line = ParseCommandLine(words, [&](const std::string&) { return input; });
  for (const NamedPath& named : FindNamedPaths(line))
    Require(named.path.size() <= 2 * input.size());
  ReadsStandardInput(line);

  v1::Job job;
  job.add_command("mlir-opt");
  job.mutable_command()->Add(words.begin(), words.end());
  job.set_emit(v1::EMIT_OBJ);
  for (const std::string& word : words) ReadBackEndWord(word, job);
  job.set_working_directory("/a/b");
  if (!ValidateJob(job, {}).ok()) return;
  const std::vector<std::string> arguments = StockArguments(job);
  const std::string command = ShellJoin(arguments) + BackEndCommand(job);
  const Checkout checkout(job);
  Require(checkout.ShowCommand(checkout.HideCommand(arguments, command)) == command);
}
