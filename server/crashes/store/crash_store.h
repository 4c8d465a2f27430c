#ifndef MLIRD_SERVER_CRASHES_STORE_CRASH_STORE_H_
#define MLIRD_SERVER_CRASHES_STORE_CRASH_STORE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "lib/base/call.h"
#include "lib/base/units.h"
#include "mlird/v1/crash_store_service.pb.h"
#include "server/crashes/store/database.h"

namespace mlird {

// The crashes that a server has seen, in the format that docs/reduce.md gives. There is a row for
// each signature and caller, so that one caller's input never reaches another; a viewer gets the
// rows that it may see, merged. The file is opened on first need, and made by the first crash.
// Thread-safe. Runs in the server.
class CrashStore {
 public:
  struct Bounds {
    int64_t rows = 1000;
    int64_t bytes = 256 * kMiB;
    // Compressed. A crash with a larger reproducer is stored without it.
    uint64_t reproducer_bytes = 32 * kMiB;
  };

  CrashStore(std::string folder, Bounds bounds);

  static std::string IdOf(const std::string& signature);

  // Counts one more job of `owner` that ran into `seen.crash`, whose reproducer is kept if it is
  // better than the stored one. Of `seen`, it also reads the compiler and the limits.
  absl::Status Record(const std::string& owner, const v1::StoredCrash& seen, absl::Time now)
      ABSL_LOCKS_EXCLUDED(mutex_);

  // Offers a reproducer without counting a job, with its compiler, and takes over `offer.reduced`.
  // It does nothing if the crash has been removed.
  absl::Status Improve(const std::string& owner, const v1::StoredCrash& offer)
      ABSL_LOCKS_EXCLUDED(mutex_);

  // These do what CrashStoreService says.
  absl::StatusOr<std::vector<v1::StoredCrash>> List(const Caller& viewer)
      ABSL_LOCKS_EXCLUDED(mutex_);
  absl::StatusOr<v1::StoredCrash> Get(const Caller& viewer, const std::string& id)
      ABSL_LOCKS_EXCLUDED(mutex_);
  absl::StatusOr<std::vector<std::string>> Remove(const Caller& viewer,
                                                  const std::vector<std::string>& ids)
      ABSL_LOCKS_EXCLUDED(mutex_);

  // The last seen crash whose reproducer is verified and has not been given to the reducer, with
  // its one owner in `callers`.
  absl::StatusOr<std::optional<v1::StoredCrash>> NextToReduce() ABSL_LOCKS_EXCLUDED(mutex_);
  // Takes a crash off that list until it gets a better reproducer.
  absl::Status SetTried(const std::string& owner, const std::string& id)
      ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  using Work = absl::FunctionRef<absl::Status(Database&)>;

  // Without `create`, `work` is not called if there is no file.
  absl::Status Use(bool create, Work work) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status OpenAndUse(bool create, Work work) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status KeepIfBetter(Database& database, const std::string& owner,
                            const v1::StoredCrash& offer) const;
  absl::Status Evict(Database& database) const;

  const std::string folder_;
  const std::string path_;
  const Bounds bounds_;
  absl::Mutex mutex_;
  std::optional<Database> database_ ABSL_GUARDED_BY(mutex_);
};

// Takes from `stored` what ListCrashes leaves out.
void TrimForListing(v1::StoredCrash& stored);

}  // namespace mlird

#endif  // MLIRD_SERVER_CRASHES_STORE_CRASH_STORE_H_
