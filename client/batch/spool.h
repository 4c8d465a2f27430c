#ifndef MLIRD_CLIENT_BATCH_SPOOL_H_
#define MLIRD_CLIENT_BATCH_SPOOL_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/base/descriptor.h"

namespace mlird {

// Takes numbered records in any order, and gives them back in order. They wait in temporary files,
// so that a report on any number of jobs takes no memory. Not thread-safe.
class Spool {
 public:
  static absl::StatusOr<Spool> Create();

  // A failure shows in WriteTo().
  void Put(uint64_t index, absl::string_view record);

  // Skips the numbers that have no record.
  absl::Status WriteTo(int fd, absl::string_view separator) const;

 private:
  Spool() = default;

  Descriptor records_;
  // For each number, where its record is.
  Descriptor places_;
  uint64_t bytes_ = 0;
  absl::Status status_;
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_BATCH_SPOOL_H_
