#ifndef MLIRD_CLIENT_API_CANCELLATION_H_
#define MLIRD_CLIENT_API_CANCELLATION_H_

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"

namespace grpc {
class ClientContext;
}  // namespace grpc

namespace mlird {

// Lets one thread end the calls that another makes, whichever connection and attempt they have got
// to. Thread-safe.
class Cancellation {
 public:
  // Runs `calls`. After Cancel(), those under way and those to come fail with Cancelled.
  void Run(absl::FunctionRef<void()> calls);

  void Cancel() ABSL_LOCKS_EXCLUDED(mutex_);
  bool cancelled() const ABSL_LOCKS_EXCLUDED(mutex_);

  // Ties an attempt to the Cancellation that its thread runs under, if there is one.
  class Watch {
   public:
    explicit Watch(grpc::ClientContext& context);
    Watch(const Watch&) = delete;
    ~Watch();
  };

 private:
  void SetContext(grpc::ClientContext* context) ABSL_LOCKS_EXCLUDED(mutex_);

  mutable absl::Mutex mutex_;
  bool cancelled_ ABSL_GUARDED_BY(mutex_) = false;
  grpc::ClientContext* context_ ABSL_GUARDED_BY(mutex_) = nullptr;
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_API_CANCELLATION_H_
