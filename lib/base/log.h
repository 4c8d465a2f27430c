#ifndef MLIRD_LIB_BASE_LOG_H_
#define MLIRD_LIB_BASE_LOG_H_

#include "absl/strings/string_view.h"

namespace mlird {

// Writes the time and `message` to standard error, as one line whatever it holds. A failure to
// write is ignored. Thread-safe. Never pass it IR or a token.
void Log(absl::string_view message);

// Makes `path` this process's standard error. Whenever it has grown to 16 MiB, it is renamed to
// `path`.old and started again.
void LogToFile(absl::string_view path);

}  // namespace mlird

#endif  // MLIRD_LIB_BASE_LOG_H_
