// One job of a batch, before its files are read.

#ifndef MLIRD_CLIENT_BATCH_ENTRY_H_
#define MLIRD_CLIENT_BATCH_ENTRY_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "mlird/v1/job.pb.h"

namespace mlird {

struct BatchEntry {
  // What reports call the job.
  std::string name;
  // Why it cannot be run, such as a manifest line that is not JSON.
  absl::Status error;

  // Either `input` is set, or `command`.
  std::string input;
  std::optional<std::string> pipeline;
  std::vector<std::string> flags;
  std::vector<std::string> command;

  // The file for the result, or for a command's standard output.
  std::string output;
  std::optional<v1::Emit> emit;
};

// Hands out the entries of a batch in their order. Not thread-safe.
class EntrySource {
 public:
  virtual ~EntrySource() = default;

  // Returns nothing at the end.
  virtual std::optional<BatchEntry> Next() = 0;

  // How many there are, if that can be known ahead. Call it before Next().
  virtual std::optional<uint64_t> Count() = 0;
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_BATCH_ENTRY_H_
