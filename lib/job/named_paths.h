// Which words of a stock command line may be paths. A client does not know the compiler's options,
// so this goes by their shape and name, and says yes too often: a word that names no file is
// harmless.

#ifndef MLIRD_LIB_JOB_NAMED_PATHS_H_
#define MLIRD_LIB_JOB_NAMED_PATHS_H_

#include <string>
#include <vector>

#include "lib/job/command_line.h"

namespace mlird {

struct NamedPath {
  std::string path;
  // The flag or pass option whose value it is, without dashes. Empty for a positional argument.
  std::string option;

  bool MayBeRead() const;
  bool MayBeWritten() const;
  bool MayBeFolder() const;
  // A plugin is loaded from the server's disk or not at all, so it does not travel with a job.
  bool IsPlugin() const;
};

std::vector<NamedPath> FindNamedPaths(const CommandLine& line);

// Whether one of `parts` is a whole word of an option's name, as "dir" is of "dump-dir".
bool HasPart(absl::string_view option, std::initializer_list<absl::string_view> parts);

// For the stock flags whose value is a file or a pipeline.
bool IsKnownToTakeValue(absl::string_view flag);

// What follows the last slash. It points into `path`.
absl::string_view BaseName(absl::string_view path);

// Whether the stock tool is likely to read its standard input.
bool ReadsStandardInput(const CommandLine& line);

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_NAMED_PATHS_H_
