// A stock command line, read as llvm::cl reads it. All of mlird that looks into one does so here.

#ifndef MLIRD_LIB_JOB_COMMAND_LINE_H_
#define MLIRD_LIB_JOB_COMMAND_LINE_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace mlird {

struct CommandLine {
  // All of them in their order, with those of each response file in its place.
  std::vector<std::string> words;
  // One word each, as "--flag" or "--flag=value", with the dashes that the user wrote.
  std::vector<std::string> flags;
  std::vector<std::string> positionals;
  // The last of those that no flag can have taken for its value.
  std::optional<std::string> sure_positional;
  // The names of those that it refers to, and whether the words of all of them are above.
  std::vector<std::string> response_files;
  bool is_whole = true;

  // That of the last flag called `name`: empty if it has none, and nothing if there is no such
  // flag.
  std::optional<std::string> Value(absl::string_view name) const;
  bool Has(absl::string_view name) const { return Value(name).has_value(); }
  // For a boolean flag, which "=false" turns off.
  bool IsOn(absl::string_view name) const;
};

// Returns the bytes of a response file, or nothing if it cannot be read.
using ReadResponseFile = std::function<std::optional<std::string>(const std::string& name)>;
// Whether the flag called `name`, written without "=", takes the word `next` for its value.
using TakesValue = std::function<bool(absl::string_view name, const std::string& next)>;

// `words` is without the program's name. Only a toolchain knows all of its flags: without
// `takes_value`, the value of one that names no file or pipeline counts as a positional argument.
CommandLine ParseCommandLine(const std::vector<std::string>& words,
                             const ReadResponseFile& read = nullptr,
                             const TakesValue& takes_value = nullptr);

// Whether the tool reads its standard input. Nothing where only the toolchain can tell, as for
// "--cse in.mlir" and "--mlir-elide-elementsattrs-if-larger 8".
std::optional<bool> ReadsStandardInput(const CommandLine& line);

// "cse" for "--cse", "-cse" and "--cse=options", and empty for a word that is no flag. Then what
// follows the "=". Both point into `word`.
absl::string_view FlagName(absl::string_view word);
absl::string_view FlagValue(absl::string_view word);

// The words of a response file, as LLVM splits them.
std::vector<std::string> SplitResponseFile(const std::string& text);

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_COMMAND_LINE_H_
