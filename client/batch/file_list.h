#ifndef MLIRD_CLIENT_BATCH_FILE_LIST_H_
#define MLIRD_CLIENT_BATCH_FILE_LIST_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/batch/entry.h"

namespace mlird {

// Whether `path` is a folder, or is named as MLIR text or bytecode is.
bool LooksLikeMlir(const std::string& path);

// A job for each of `paths`, and for each .mlir and .mlirbc file below those that are folders.
// Unless `output_folder` is empty, the results are laid out in it as the inputs are below the
// deepest folder that holds all of `paths`. Relative names are in the folder `here`.
absl::StatusOr<std::unique_ptr<EntrySource>> ListFiles(const std::string& here,
                                                       const std::vector<std::string>& paths,
                                                       const std::string& output_folder,
                                                       v1::Emit emit);

}  // namespace mlird

#endif  // MLIRD_CLIENT_BATCH_FILE_LIST_H_
