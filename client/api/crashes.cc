#include "mlird/crashes.h"

#include "client/api/caller_process.h"
#include "client/api/connection.h"
#include "client/api/farm_crashes.h"
#include "lib/base/status_macros.h"
#include "lib/wire/fields.h"
#include "mlird/v1/crash_store_service.grpc.pb.h"

namespace mlird {

using Service = v1::CrashStoreService;

absl::StatusOr<v1::ListCrashesResponse> ListCrashes(Client& client) {
  MLIRD_ASSIGN_OR_RETURN(const auto farm, FarmCrashes::Collect(client));
  if (farm) return farm->List();
  return client.connection().Unary<Service>(&Service::Stub::ListCrashes, v1::ListCrashesRequest());
}

absl::StatusOr<v1::StoredCrash> GetCrash(Client& client, const std::string& id) {
  MLIRD_ASSIGN_OR_RETURN(const auto farm, FarmCrashes::Collect(client));
  if (farm) return farm->Get(id);
  v1::GetCrashRequest request;
  request.set_id(ValidUtf8(id));
  MLIRD_ASSIGN_OR_RETURN(v1::GetCrashResponse response,
                         client.connection().Unary<Service>(&Service::Stub::GetCrash, request));
  return std::move(*response.mutable_stored());
}

absl::StatusOr<v1::ReplayCrashesResponse> ReplayCrashes(Client& client,
                                                        const std::vector<std::string>& ids,
                                                        const std::string& toolchain) {
  MLIRD_ASSIGN_OR_RETURN(const auto farm, FarmCrashes::Collect(client));
  if (farm) return farm->Replay(ids, toolchain);
  v1::ReplayCrashesRequest request;
  for (const std::string& id : ids) request.add_ids(ValidUtf8(id));
  request.set_toolchain(ToolchainField(toolchain));
  return client.connection().Unary<Service>(&Service::Stub::ReplayCrashes, request);
}

absl::StatusOr<v1::RemoveCrashesResponse> RemoveCrashes(Client& client,
                                                        const std::vector<std::string>& ids) {
  MLIRD_ASSIGN_OR_RETURN(const auto farm, FarmCrashes::Collect(client));
  if (farm) return farm->Remove(ids);
  v1::RemoveCrashesRequest request;
  for (const std::string& id : ids) request.add_ids(ValidUtf8(id));
  return client.connection().Unary<Service>(&Service::Stub::RemoveCrashes, request);
}

}  // namespace mlird
