// The compilers that a server offers. `v1::Job::toolchain` picks one.

#ifndef MLIRD_TOOLCHAINS_H_
#define MLIRD_TOOLCHAINS_H_

#include <string>

#include "absl/status/statusor.h"
#include "mlird/client.h"
#include "mlird/v1/toolchain_service.pb.h"

namespace mlird {

// All of them, or only the one called `name`.
absl::StatusOr<v1::ListToolchainsResponse> ListToolchains(Client& client,
                                                          const std::string& name = "");

// These two are for this user's own server. The toolchain's paths are absolute.
absl::StatusOr<v1::AddToolchainResponse> AddToolchain(Client& client, v1::Toolchain toolchain);
absl::Status RemoveToolchain(Client& client, const std::string& name);

}  // namespace mlird

#endif  // MLIRD_TOOLCHAINS_H_
