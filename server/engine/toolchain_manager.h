#ifndef MLIRD_SERVER_ENGINE_TOOLCHAIN_MANAGER_H_
#define MLIRD_SERVER_ENGINE_TOOLCHAIN_MANAGER_H_

#include "server/engine/engine.h"

namespace mlird {

// Lists, adds and removes a server's toolchains, as ToolchainService says. Thread-safe.
class ToolchainManager {
 public:
  explicit ToolchainManager(Engine& engine)
      : settings_(engine.settings()), toolchains_(engine.toolchains()) {}

  absl::Status List(const std::string& name, const Call& call,
                    v1::ListToolchainsResponse& response);
  absl::Status Add(const v1::Toolchain& toolchain, const Call& call,
                   v1::AddToolchainResponse& response);
  absl::Status Remove(const std::string& name, const Call& call);

 private:
  absl::Status CheckRight(const Call& call) const;
  absl::Status Change(const std::string& name, const v1::Toolchain* replacement);

  const Settings& settings_;
  Toolchains& toolchains_;
  absl::Mutex listing_;
  absl::Mutex changing_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_ENGINE_TOOLCHAIN_MANAGER_H_
