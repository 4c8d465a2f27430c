// Many servers behind one proxy. A job needs nothing from here. But each server has its own jobs
// and crashes, so a question about those goes to every one, through the proxy and as the same
// caller.

#ifndef MLIRD_FARM_H_
#define MLIRD_FARM_H_

#include <memory>
#include <string>
#include <vector>

#include "mlird/client.h"

namespace mlird {

struct FarmServer {
  // For ClientOptions::farm_server.
  std::string name;
  v1::GetStatusResponse status;
  // Its calls go to this server alone.
  std::unique_ptr<Client> client;
};

// Whether the client's calls are spread over a farm: it talks to a proxy, and names no server.
absl::StatusOr<bool> IsFarm(Client& client);

// Those that answer. Empty if not IsFarm().
absl::StatusOr<std::vector<FarmServer>> FindFarmServers(Client& client);

// Client::ListJobs() of each server, or of the one server if not IsFarm().
absl::StatusOr<v1::ListJobsResponse> ListFarmJobs(Client& client);

}  // namespace mlird

#endif  // MLIRD_FARM_H_
