#include "mlird/farm.h"

#include "absl/time/clock.h"
#include "client/api/connection.h"
#include "client/api/local_server.h"
#include "client/api/route.h"
#include "lib/base/status_macros.h"
#include "mlird/v1/server_service.grpc.pb.h"

namespace mlird {
namespace {

using Service = v1::ServerService;

absl::StatusOr<int> AskFarmSize(Client& client) {
  Connection& connection = client.connection();
  MLIRD_RETURN_IF_ERROR(connection.options().status());
  if (UsesUnixSocket(*connection.options()) || !connection.options()->farm_server.empty()) return 0;
  const v1::GetStatusRequest request;
  int size = 0;
  MLIRD_RETURN_IF_ERROR(connection.CallBriefly(
      request, [&](const Connection::ChannelPointer& channel, grpc::ClientContext& context) {
        v1::GetStatusResponse response;
        grpc::Status status = Service::Stub(channel).GetStatus(&context, request, &response);
        if (status.ok()) size = FarmSize(context);
        return status;
      }));
  return size;
}

}  // namespace

absl::StatusOr<bool> IsFarm(Client& client) {
  MLIRD_ASSIGN_OR_RETURN(const int size, AskFarmSize(client));
  return size > 0;
}

absl::StatusOr<std::vector<FarmServer>> FindFarmServers(Client& client) {
  MLIRD_ASSIGN_OR_RETURN(const int size, AskFarmSize(client));
  std::vector<FarmServer> servers;
  for (int number = 1; number <= size; ++number) {
    ClientOptions options = *client.connection().options();
    options.farm_server = FarmServerName(number);
    options.retry_time = absl::ZeroDuration();  // Most names may have no server.
    options.fall_back_to_local = false;
    auto one = std::make_unique<Client>(options);
    absl::StatusOr<v1::GetStatusResponse> status = one->GetStatus();
    if (absl::IsUnavailable(status.status())) continue;
    MLIRD_RETURN_IF_ERROR(status.status());
    servers.push_back({options.farm_server, *std::move(status), std::move(one)});
  }
  if (size > 0 && servers.empty()) {
    return absl::UnavailableError(
        "no server of the farm answers to its name; the proxy has to call them mlird1, mlird2 and "
        "so on");
  }
  return servers;
}

absl::StatusOr<v1::ListJobsResponse> ListFarmJobs(Client& client) {
  MLIRD_ASSIGN_OR_RETURN(const std::vector<FarmServer> servers, FindFarmServers(client));
  if (servers.empty()) return client.ListJobs();
  v1::ListJobsResponse all;
  for (const FarmServer& server : servers) {
    MLIRD_ASSIGN_OR_RETURN(v1::ListJobsResponse list, server.client->ListJobs());
    for (v1::JobStatus& job : *list.mutable_jobs()) {
      job.set_farm_server(server.name);
      *all.add_jobs() = std::move(job);
    }
  }
  return all;
}

}  // namespace mlird
