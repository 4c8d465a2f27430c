#include <unistd.h>

#include <filesystem>
#include <thread>

#include "absl/strings/str_cat.h"
#include "lib/base/files.h"
#include "lib/base/status_macros.h"
#include "lib/wire/fields.h"
#include "mlird/v1/toolchain_service.grpc.pb.h"
#include "server/engine/engine.h"
#include "server/rpc/gate.h"
#include "server/scheduler/toolchain_file.h"

namespace mlird {
namespace {

// A listing does not wait as long for a toolchain as a job does.
constexpr absl::Duration kListingTime = absl::Seconds(10);

v1::ToolchainStatus Describe(const Worker& worker, const Call& call) {
  const absl::Time end = absl::Now() + kListingTime;
  v1::ToolchainStatus status =
      worker.Describe([&] { return absl::Now() > end || call.is_cancelled(); });
  if (!status.error().empty() && absl::Now() > end) {
    status.set_error("it was not ready after " + FormatElapsed(kListingTime));
  }
  status.set_error(ValidUtf8(status.error()));
  return status;
}

absl::Status CheckFiles(const v1::Toolchain& toolchain) {
  const auto check = [](const std::string& path, int mode, const char* verb) {
    if (access(path.c_str(), mode) == 0) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("cannot ", verb, " '", path, "': ", strerror(errno)));
  };
  absl::Status status;
  if (std::error_code error; std::filesystem::is_directory(toolchain.program(), error)) {
    return absl::InvalidArgumentError("'" + toolchain.program() +
                                      "' is a folder; name the program");
  }
  if (!toolchain.program().empty()) status = check(toolchain.program(), X_OK, "run");
  for (const std::string& path : toolchain.pass_plugins()) status.Update(check(path, R_OK, "read"));
  for (const std::string& path : toolchain.dialect_plugins()) {
    status.Update(check(path, R_OK, "read"));
  }
  return status;
}

class ToolchainFeature : public Feature {
 public:
  explicit ToolchainFeature(Engine& engine)
      : settings_(engine.settings()), toolchains_(engine.runner().toolchains()) {}

  std::unique_ptr<grpc::Service> MakeService(const Gate& gate) override;

  absl::Status List(const std::string& name, const Call& call,
                    v1::ListToolchainsResponse& response) {
    std::vector<std::shared_ptr<Worker>> workers = toolchains_.Offered();
    if (!name.empty()) {
      MLIRD_ASSIGN_OR_RETURN(const std::shared_ptr<Worker> worker, toolchains_.Find(name));
      workers = {worker};
    }
    // One listing at a time, since it starts processes that no job slot accounts for.
    const absl::MutexLock lock(&listing_);
    std::vector<std::jthread> threads;
    threads.reserve(workers.size());
    for (const std::shared_ptr<Worker>& worker : workers) {
      threads.emplace_back(
          [&, status = response.add_toolchains()] { *status = Describe(*worker, call); });
    }
    return absl::OkStatus();
  }

  absl::Status Add(const v1::Toolchain& toolchain, const Call& call,
                   v1::AddToolchainResponse& response) {
    MLIRD_RETURN_IF_ERROR(CheckRight(call));
    MLIRD_RETURN_IF_ERROR(ValidateToolchain(toolchain));
    MLIRD_RETURN_IF_ERROR(CheckFiles(toolchain));
    MLIRD_RETURN_IF_ERROR(Change(toolchain.name(), &toolchain));
    MLIRD_ASSIGN_OR_RETURN(const auto worker, toolchains_.Find(toolchain.name()));
    *response.mutable_status() = Describe(*worker, call);
    return absl::OkStatus();
  }

  absl::Status Remove(const std::string& name, const Call& call) {
    MLIRD_RETURN_IF_ERROR(CheckRight(call));
    MLIRD_ASSIGN_OR_RETURN(const auto worker, toolchains_.Find(name));
    if (worker->is_default()) {
      return absl::InvalidArgumentError("the default toolchain cannot be removed");
    }
    return Change(name, nullptr);
  }

 private:
  absl::Status CheckRight(const Call& call) const {
    if (call.caller.is_owner && !settings_.kept_toolchains_file.empty()) return absl::OkStatus();
    return absl::PermissionDeniedError(
        "this server takes its toolchains only from its configuration: mlird-server --toolchain "
        "NAME=PATH, or --toolchains FILE");
  }

  // The file comes first, so that what the server offers is never more than what it has kept.
  absl::Status Change(const std::string& name, const v1::Toolchain* replacement) {
    const absl::MutexLock lock(&changing_);
    std::vector<v1::Toolchain> kept = toolchains_.options().others;
    std::erase_if(kept, [&](const v1::Toolchain& other) { return other.name() == name; });
    if (replacement != nullptr) kept.push_back(*replacement);
    if (kept.size() > kMaxToolchains) {
      return absl::OutOfRangeError(
          absl::StrCat("a server has at most ", kMaxToolchains, " toolchains; remove one"));
    }
    MLIRD_RETURN_IF_ERROR(CreatePrivateFolder(settings_.state_folder));
    MLIRD_RETURN_IF_ERROR(WriteToolchainFile(settings_.kept_toolchains_file, kept));
    if (replacement != nullptr) {
      toolchains_.Put(*replacement);
    } else {
      toolchains_.Remove(name);
    }
    return absl::OkStatus();
  }

  static constexpr size_t kMaxToolchains = 100;

  const Settings& settings_;
  Toolchains& toolchains_;
  absl::Mutex listing_;
  absl::Mutex changing_;
};

class ToolchainService final : public v1::ToolchainService::Service {
 public:
  ToolchainService(ToolchainFeature& feature, const Gate& gate) : feature_(feature), gate_(gate) {}

  grpc::Status ListToolchains(grpc::ServerContext* context,
                              const v1::ListToolchainsRequest* request,
                              v1::ListToolchainsResponse* response) override {
    return gate_.Serve(
        context, [&](const Call& call) { return feature_.List(request->name(), call, *response); });
  }

  grpc::Status AddToolchain(grpc::ServerContext* context, const v1::AddToolchainRequest* request,
                            v1::AddToolchainResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) {
      return feature_.Add(request->toolchain(), call, *response);
    });
  }

  grpc::Status RemoveToolchain(grpc::ServerContext* context,
                               const v1::RemoveToolchainRequest* request,
                               v1::RemoveToolchainResponse* /*response*/) override {
    return gate_.Serve(context,
                       [&](const Call& call) { return feature_.Remove(request->name(), call); });
  }

 private:
  ToolchainFeature& feature_;
  const Gate& gate_;
};

std::unique_ptr<grpc::Service> ToolchainFeature::MakeService(const Gate& gate) {
  return std::make_unique<ToolchainService>(*this, gate);
}

const FeatureRegistration kRegistration(0, [](Engine& engine) -> std::unique_ptr<Feature> {
  return std::make_unique<ToolchainFeature>(engine);
});

}  // namespace
}  // namespace mlird
