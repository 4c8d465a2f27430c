// The paths that a stock command line names. No table of options says which values are paths, so
// any may be: the job shows which it reads or writes. What the user has named decides what a job
// may be sent, and where the files that it returns may go.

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

  // Both are true, unless the option is a stock one that is known not to.
  bool MayBeRead() const;
  bool MayBeWritten() const;
};

std::vector<NamedPath> FindNamedPaths(const CommandLine& line);

// For the stock flags whose value is a file or a pipeline.
bool IsKnownToTakeValue(absl::string_view flag);

// Whether one of `parts` is a whole word of an option's name, as "dir" is of "dump-dir".
bool HasPart(absl::string_view option, std::initializer_list<absl::string_view> parts);

// What follows the last slash. It points into `path`.
absl::string_view BaseName(absl::string_view path);

// The one spelling of `path` in a job: absolute, and without "." or needless slashes. It keeps each
// "..", since "link/../x" need not be "x".
std::string PathInJob(absl::string_view working_directory, absl::string_view path);

// For such a spelling: the folder that holds it. Empty for "/", and for one that ends in "..".
absl::string_view FolderAbove(absl::string_view path);

// For two such spellings: "" if they are equal, "b/c" for "/a/b/c" in "/a", and otherwise nothing.
std::optional<std::string> PathBelow(absl::string_view folder, absl::string_view path);

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_NAMED_PATHS_H_
