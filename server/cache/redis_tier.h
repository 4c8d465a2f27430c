#ifndef MLIRD_SERVER_CACHE_REDIS_TIER_H_
#define MLIRD_SERVER_CACHE_REDIS_TIER_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"

namespace mlird {

// The entries that a farm's servers share. Losing Redis costs only hits: one thread does all the
// connecting and writing, and after any failure reads miss at once until it has connected again.
// Thread-safe.
class RedisTier {
 public:
  struct Options {
    // HOST:PORT or unix:PATH.
    std::string address;
    std::string password;
    // Empty: Redis's default user.
    std::string user;
  };

  struct Health {
    bool connected = false;
    uint64_t errors = 0;
    // Why the last write was refused, or empty if it was not.
    std::string write_error;
  };

  explicit RedisTier(Options options);
  // Sends what is still to be written, if Redis answers.
  ~RedisTier();

  // The bytes are unchecked.
  std::optional<std::string> Read(const std::string& key) ABSL_LOCKS_EXCLUDED(mutex_);

  // Has `head` followed by `tail` written soon, unless that is too large or too much is waiting.
  void Write(const std::string& key, absl::string_view head, absl::string_view tail)
      ABSL_LOCKS_EXCLUDED(mutex_);

  Health health() const ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  class Link;
  struct Pending {
    std::string key;
    std::string bytes;
  };

  absl::StatusOr<std::optional<std::string>> Send(const std::vector<absl::string_view>& command)
      ABSL_LOCKS_EXCLUDED(mutex_);
  void Store(const Pending& entry) ABSL_LOCKS_EXCLUDED(mutex_);
  void Connect() ABSL_LOCKS_EXCLUDED(mutex_);
  void Fail(const absl::Status& status) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Serve() ABSL_LOCKS_EXCLUDED(mutex_);

  const Options options_;
  // For the thread alone.
  absl::Time last_reconnect_ = absl::InfinitePast();
  mutable absl::Mutex mutex_;
  Health health_ ABSL_GUARDED_BY(mutex_);
  // Rises when all links are dropped, so that one in use then is not put back.
  uint64_t generation_ ABSL_GUARDED_BY(mutex_) = 0;
  std::deque<std::unique_ptr<Link>> idle_ ABSL_GUARDED_BY(mutex_);
  std::deque<Pending> pending_ ABSL_GUARDED_BY(mutex_);
  uint64_t pending_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_CACHE_REDIS_TIER_H_
