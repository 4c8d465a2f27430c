// The functions of mlird/crashes.h for a farm: each server has a store of its own, and one bug has
// one id on all of them.

#ifndef MLIRD_CLIENT_API_FARM_CRASHES_H_
#define MLIRD_CLIENT_API_FARM_CRASHES_H_

#include <optional>
#include <string>
#include <vector>

#include "mlird/farm.h"
#include "mlird/v1/crash_store_service.pb.h"

namespace mlird {

// The crashes of all servers as they were listed once, merged by id. Not thread-safe.
class FarmCrashes {
 public:
  // Nothing if not IsFarm().
  static absl::StatusOr<std::optional<FarmCrashes>> Collect(Client& client);

  v1::ListCrashesResponse List() const;
  absl::StatusOr<v1::StoredCrash> Get(const std::string& id) const;
  // Each runs on the server that has its best reproducer.
  absl::StatusOr<v1::ReplayCrashesResponse> Replay(const std::vector<std::string>& ids,
                                                   const std::string& toolchain) const;
  absl::StatusOr<v1::RemoveCrashesResponse> Remove(const std::vector<std::string>& ids) const;

 private:
  struct Bug {
    v1::StoredCrash merged;
    // The servers that have seen it. The first has the best reproducer.
    std::vector<Client*> holders;
  };

  absl::StatusOr<std::vector<const Bug*>> Find(const std::vector<std::string>& ids) const;

  std::vector<FarmServer> servers_;
  // The last seen first.
  std::vector<Bug> bugs_;
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_API_FARM_CRASHES_H_
