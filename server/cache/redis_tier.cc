#include "server/cache/redis_tier.h"

#include <hiredis/hiredis.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/base/compression.h"
#include "lib/base/log.h"
#include "lib/base/network.h"
#include "lib/base/status_macros.h"
#include "lib/base/units.h"

namespace mlird {
namespace {

constexpr char kKeyPrefix[] = "mlird:result:1:";
// Thirty days, for a Redis that has no eviction policy.
constexpr char kLifetimeSeconds[] = "2592000";
constexpr int kLinks = 8;
constexpr uint64_t kMaxEntryBytes = 128 * kMiB;
constexpr uint64_t kMaxPendingBytes = 256 * kMiB;
// For each connect, read and write of a socket.
constexpr absl::Duration kTimeout = absl::Milliseconds(250);
constexpr absl::Duration kPause = absl::Seconds(2);

}  // namespace

// One connection. Not thread-safe.
class RedisTier::Link {
 public:
  static absl::StatusOr<std::unique_ptr<Link>> Open(const Options& options) {
    auto link = std::make_unique<Link>();
    const timeval timeout = absl::ToTimeval(kTimeout);
    if (const std::optional<std::string> path = UnixSocketPath(options.address)) {
      link->context_.reset(redisConnectUnixWithTimeout(path->c_str(), timeout));
    } else {
      MLIRD_ASSIGN_OR_RETURN(const HostPort place, SplitHostPort(options.address));
      link->context_.reset(redisConnectWithTimeout(place.BareHost().c_str(), place.port, timeout));
    }
    if (link->context_ == nullptr) return absl::UnavailableError("out of memory");
    if (link->context_->err != 0 || redisSetTimeout(link->context_.get(), timeout) != REDIS_OK) {
      return absl::UnavailableError(link->context_->errstr);
    }
    std::vector<absl::string_view> login = {"AUTH", options.password};
    if (!options.user.empty()) login.insert(login.begin() + 1, options.user);
    if (!options.password.empty()) MLIRD_RETURN_IF_ERROR(link->Send(login).status());
    MLIRD_RETURN_IF_ERROR(link->Send({"PING"}).status());
    return link;
  }

  // Unavailable if the link is lost, and FailedPrecondition if Redis refuses the command.
  absl::StatusOr<std::optional<std::string>> Send(const std::vector<absl::string_view>& command) {
    std::vector<const char*> words;
    std::vector<size_t> sizes;
    for (const absl::string_view word : command) {
      words.push_back(word.data());
      sizes.push_back(word.size());
    }
    const std::unique_ptr<redisReply, void (*)(void*)> reply(
        static_cast<redisReply*>(redisCommandArgv(context_.get(), static_cast<int>(words.size()),
                                                  words.data(), sizes.data())),
        freeReplyObject);
    if (reply == nullptr) return absl::UnavailableError(context_->errstr);
    if (reply->type == REDIS_REPLY_ERROR) return absl::FailedPreconditionError(reply->str);
    if (reply->type != REDIS_REPLY_STRING) return std::nullopt;
    return std::string(reply->str, reply->len);
  }

 private:
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_{nullptr, redisFree};
};

RedisTier::RedisTier(Options options) : options_(std::move(options)), thread_([this] { Serve(); }) {
  // So that a new server's first jobs can be hits.
  const auto has_tried = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return health_.connected || health_.errors > 0;
  };
  const absl::MutexLock lock(&mutex_);
  mutex_.AwaitWithTimeout(absl::Condition(&has_tried), absl::Seconds(1));
}

RedisTier::~RedisTier() {
  {
    const absl::MutexLock lock(&mutex_);
    stopping_ = true;
  }
  thread_.join();
}

std::optional<std::string> RedisTier::Read(const std::string& key) {
  const absl::StatusOr<std::optional<std::string>> packed = Send({"GET", kKeyPrefix + key});
  if (!packed.ok() || !packed->has_value()) return std::nullopt;
  return Decompress(**packed, kMaxEntryBytes).value_or("");  // The reader counts that as damaged.
}

void RedisTier::Write(const std::string& key, absl::string_view head, absl::string_view tail) {
  const uint64_t size = head.size() + tail.size();
  if (size > kMaxEntryBytes || !health().connected) return;
  Pending pending = {key, absl::StrCat(head, tail)};
  const absl::MutexLock lock(&mutex_);
  if (pending_bytes_ + size > kMaxPendingBytes) return;
  pending_bytes_ += size;
  pending_.push_back(std::move(pending));
}

RedisTier::Health RedisTier::health() const {
  const absl::MutexLock lock(&mutex_);
  return health_;
}

absl::StatusOr<std::optional<std::string>> RedisTier::Send(
    const std::vector<absl::string_view>& command) {
  const auto is_decided = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return !idle_.empty() || !health_.connected;
  };
  const absl::MutexLock lock(&mutex_);
  mutex_.AwaitWithTimeout(absl::Condition(&is_decided), kTimeout);
  if (idle_.empty()) return absl::UnavailableError("no link is free");
  std::unique_ptr<Link> link = std::move(idle_.front());
  idle_.pop_front();  // In turn, so that a Redis with an idle time-out closes none.
  const uint64_t generation = generation_;

  mutex_.Unlock();
  absl::StatusOr<std::optional<std::string>> reply = link->Send(command);
  mutex_.Lock();

  if (generation != generation_) return reply;
  if (absl::IsUnavailable(reply.status())) {
    Fail(reply.status());
  } else {
    // A Redis that is full refuses writes, and still has hits to give.
    if (!reply.ok()) ++health_.errors;
    idle_.push_back(std::move(link));
  }
  return reply;
}

void RedisTier::Fail(const absl::Status& status) {
  if (health_.connected || health_.errors == 0) {
    Log(absl::StrCat("going on without Redis at ", options_.address, ": ", status.message()));
  }
  health_.connected = false;
  ++health_.errors;
  ++generation_;
  idle_.clear();
}

void RedisTier::Connect() {
  std::deque<std::unique_ptr<Link>> links;
  while (links.size() < kLinks) {
    absl::StatusOr<std::unique_ptr<Link>> link = Link::Open(options_);
    if (!link.ok()) {
      const absl::MutexLock lock(&mutex_);
      Fail(link.status());
      return;
    }
    links.push_back(*std::move(link));
  }
  const absl::MutexLock lock(&mutex_);
  if (!health_.connected) Log("sharing results through Redis at " + options_.address);
  ++generation_;
  idle_ = std::move(links);
  health_.connected = true;
}

void RedisTier::Store(const Pending& entry) {
  const std::string packed = Compress(entry.bytes);
  const auto set = [&] {
    return Send({"SET", kKeyPrefix + entry.key, packed, "EX", kLifetimeSeconds}).status();
  };
  absl::Status status = set();
  // After a failover these links lead to a replica, and the address to the new primary.
  if (absl::StartsWith(status.message(), "READONLY") && absl::Now() > last_reconnect_ + kPause) {
    last_reconnect_ = absl::Now();
    Connect();
    status = set();
  }
  if (absl::IsUnavailable(status)) return;
  const absl::MutexLock lock(&mutex_);
  if (!status.ok() && health_.write_error.empty())
    Log(absl::StrCat("Redis refuses writes: ", status.message()));
  health_.write_error = std::string(status.message());
}

void RedisTier::Serve() {
  const auto has_work = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return stopping_ || (health_.connected && !pending_.empty());
  };
  Connect();
  for (;;) {
    std::optional<Pending> next;
    bool connected = false;
    {
      const absl::MutexLock lock(&mutex_);
      mutex_.AwaitWithTimeout(absl::Condition(&has_work), kPause);
      connected = health_.connected;
      if (connected && !pending_.empty()) {
        next = std::move(pending_.front());
        pending_.pop_front();
        pending_bytes_ -= next->bytes.size();
      } else if (stopping_) {
        return;
      }
    }
    if (next) {
      Store(*next);
    } else if (connected) {
      Send({"PING"}).IgnoreError();  // Notices a loss before a job has to.
    } else {
      Connect();
    }
  }
}

}  // namespace mlird
