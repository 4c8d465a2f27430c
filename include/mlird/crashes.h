// The server's crash store. An id may be shortened to a prefix.

#ifndef MLIRD_CRASHES_H_
#define MLIRD_CRASHES_H_

#include <string>
#include <vector>

#include "mlird/client.h"
#include "mlird/v1/crash_store_service.pb.h"

namespace mlird {

// The last seen first, without reproducers.
absl::StatusOr<v1::ListCrashesResponse> ListCrashes(Client& client);

absl::StatusOr<v1::StoredCrash> GetCrash(Client& client, const std::string& id);

// No `ids` means all.
absl::StatusOr<v1::ReplayCrashesResponse> ReplayCrashes(Client& client,
                                                        const std::vector<std::string>& ids,
                                                        const std::string& toolchain = "");

absl::StatusOr<v1::RemoveCrashesResponse> RemoveCrashes(Client& client,
                                                        const std::vector<std::string>& ids);

}  // namespace mlird

#endif  // MLIRD_CRASHES_H_
