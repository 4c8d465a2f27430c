// Which words of a stock command line may be paths. A client does not know the compiler's options,
// so this goes by their shape and name, and says yes too often: a word that names no file is
// harmless.

#ifndef MLIRD_LIB_JOB_NAMED_PATHS_H_
#define MLIRD_LIB_JOB_NAMED_PATHS_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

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

// `arguments` is without the program's name. A response file counts as a value of option "@".
std::vector<NamedPath> FindNamedPaths(const std::vector<std::string>& arguments);

// What follows the last slash. It points into `path`.
absl::string_view BaseName(absl::string_view path);

// The words of a response file, as LLVM splits them.
std::vector<std::string> SplitResponseFile(const std::string& text);

// Whether the stock tool, given `arguments`, is likely to read its standard input.
bool ReadsStandardInput(const std::vector<std::string>& arguments);

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_NAMED_PATHS_H_
