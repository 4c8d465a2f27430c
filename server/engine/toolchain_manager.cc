#include "server/engine/toolchain_manager.h"

#include <unistd.h>

#include <filesystem>
#include <thread>

#include "absl/strings/str_cat.h"
#include "lib/base/files.h"
#include "lib/base/status_macros.h"
#include "lib/wire/fields.h"
#include "server/scheduler/toolchain_file.h"

namespace mlird {
namespace {

constexpr size_t kMaxToolchains = 100;

// A listing does not wait as long for a toolchain as a job does.
constexpr absl::Duration kListingTime = absl::Seconds(10);

v1::ToolchainStatus Describe(const Supervisor& worker, const Call& call) {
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

}  // namespace

absl::Status ToolchainManager::List(const std::string& name, const Call& call,
                                    v1::ListToolchainsResponse& response) {
  std::vector<std::shared_ptr<Supervisor>> workers = toolchains_.Offered();
  if (!name.empty()) {
    MLIRD_ASSIGN_OR_RETURN(const std::shared_ptr<Supervisor> worker, toolchains_.Find(name));
    workers = {worker};
  }
  // One listing at a time, since it starts processes that no job slot accounts for.
  const absl::MutexLock lock(&listing_);
  std::vector<std::jthread> threads;
  threads.reserve(workers.size());
  for (const std::shared_ptr<Supervisor>& worker : workers) {
    threads.emplace_back(
        [&, status = response.add_toolchains()] { *status = Describe(*worker, call); });
  }
  return absl::OkStatus();
}

absl::Status ToolchainManager::Add(const v1::Toolchain& toolchain, const Call& call,
                                   v1::AddToolchainResponse& response) {
  MLIRD_RETURN_IF_ERROR(CheckRight(call));
  MLIRD_RETURN_IF_ERROR(ValidateToolchain(toolchain));
  MLIRD_RETURN_IF_ERROR(CheckFiles(toolchain));
  MLIRD_RETURN_IF_ERROR(Change(toolchain.name(), &toolchain));
  MLIRD_ASSIGN_OR_RETURN(const auto worker, toolchains_.Find(toolchain.name()));
  *response.mutable_status() = Describe(*worker, call);
  return absl::OkStatus();
}

absl::Status ToolchainManager::Remove(const std::string& name, const Call& call) {
  MLIRD_RETURN_IF_ERROR(CheckRight(call));
  MLIRD_ASSIGN_OR_RETURN(const auto worker, toolchains_.Find(name));
  if (worker->is_default()) {
    return absl::InvalidArgumentError("the default toolchain cannot be removed");
  }
  return Change(name, nullptr);
}

absl::Status ToolchainManager::CheckRight(const Call& call) const {
  if (call.caller.is_owner && !settings_.kept_toolchains_file.empty()) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "this server takes its toolchains only from its configuration: mlird-server --toolchain "
      "NAME=PATH, or --toolchains FILE");
}

// The file comes first, so that what the server offers is never more than what it has kept.
absl::Status ToolchainManager::Change(const std::string& name, const v1::Toolchain* replacement) {
  const absl::MutexLock lock(&changing_);
  std::vector<v1::Toolchain> kept;
  for (const std::shared_ptr<Supervisor>& other : toolchains_.Offered()) {
    if (!other->is_default() && other->toolchain().name() != name)
      kept.push_back(other->toolchain());
  }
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

}  // namespace mlird
