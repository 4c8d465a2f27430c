#include "client/flags/wait_notice.h"

#include <unistd.h>

#include "absl/strings/str_format.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "mlird/client.h"
#include "mlird/farm.h"

namespace mlird {
namespace {

constexpr absl::Duration kQuietTime = absl::Milliseconds(1500);

// Empty if a job of this process runs. NotFound if it has none at the moment.
absl::StatusOr<std::string> ReasonToWait(Client& client, ClientOptions options) {
  MLIRD_ASSIGN_OR_RETURN(const v1::ListJobsResponse list, ListFarmJobs(client));
  const v1::JobStatus* waiting = nullptr;
  for (const v1::JobStatus& job : list.jobs()) {
    if (!job.from_this_client()) continue;
    if (job.running()) return "";
    if (waiting == nullptr) waiting = &job;
  }
  if (waiting == nullptr) return absl::NotFoundError("");
  if (!waiting->farm_server().empty()) options.farm_server = waiting->farm_server();
  MLIRD_ASSIGN_OR_RETURN(const v1::GetStatusResponse status, Client(options).GetStatus());
  if (status.running_jobs() < status.job_slots()) {
    return "waiting for an equal job that is running, or for the compiler to start";
  }
  return absl::StrFormat("waiting for a free slot (%d running, %d queued); 'mlird jobs' lists them",
                         status.running_jobs(), status.queued_jobs());
}

}  // namespace

WaitNotice::WaitNotice(const absl::StatusOr<ClientOptions>& options, const Console& console) {
  if (!options.ok() || isatty(console.error) == 0) return;
  thread_.emplace(
      [this, options, console] { cancellation_.Run([&] { Watch(*options, console); }); });
}

WaitNotice::~WaitNotice() {
  done_.Notify();
  cancellation_.Cancel();
}

void WaitNotice::Watch(ClientOptions options, const Console& console) {
  options.start_local_server = false;
  options.retry_time = absl::ZeroDuration();
  Client client(options);
  while (!done_.WaitForNotificationWithTimeout(kQuietTime)) {
    const absl::StatusOr<std::string> reason = ReasonToWait(client, options);
    if (!reason.ok() && !absl::IsUnavailable(reason.status())) continue;
    const std::string text = reason.value_or(absl::StrCat("waiting: ", reason.status().message()));
    if (!text.empty() && !done_.HasBeenNotified())
      console.PrintToError("mlird: " + OneLine(text) + "\n");
    return;
  }
}

}  // namespace mlird
