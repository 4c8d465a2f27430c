#ifndef MLIRD_CLIENT_BATCH_MANIFEST_H_
#define MLIRD_CLIENT_BATCH_MANIFEST_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/batch/entry.h"
#include "client/flags/command.h"

namespace mlird {

// The jobs of a JSON Lines file, or of standard input for "-", read as they are asked for. A line
// that is wrong becomes an entry with an error, so that it costs no other job.
absl::StatusOr<std::unique_ptr<EntrySource>> OpenManifest(const std::string& path,
                                                          const Invocation& invocation);

}  // namespace mlird

#endif  // MLIRD_CLIENT_BATCH_MANIFEST_H_
