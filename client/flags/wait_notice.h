#ifndef MLIRD_CLIENT_FLAGS_WAIT_NOTICE_H_
#define MLIRD_CLIENT_FLAGS_WAIT_NOTICE_H_

#include <optional>

#include "absl/status/statusor.h"
#include "absl/synchronization/notification.h"
#include "client/api/cancellation.h"
#include "client/render/output.h"
#include "lib/base/thread.h"
#include "mlird/client_options.h"

namespace mlird {

// While this lives: if the process's job is kept waiting, says once on a terminal what it waits
// for.
class WaitNotice {
 public:
  WaitNotice(const absl::StatusOr<ClientOptions>& options, const Console& console);
  ~WaitNotice();

 private:
  void Watch(ClientOptions options, const Console& console);

  absl::Notification done_;
  Cancellation cancellation_;
  std::optional<Thread> thread_;
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_FLAGS_WAIT_NOTICE_H_
