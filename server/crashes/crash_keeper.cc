#include "server/crashes/crash_keeper.h"

#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "lib/base/log.h"
#include "lib/wire/fields.h"
#include "server/crashes/report/case.h"

namespace mlird {
namespace {

CrashStore::Bounds BoundsOf(const Settings& settings) {
  const uint64_t bytes = std::min<uint64_t>(settings.crash_store_bytes, INT64_MAX);
  // So that one crash cannot push out all others.
  return {.bytes = static_cast<int64_t>(bytes), .reproducer_bytes = bytes / 8};
}

}  // namespace

v1::StoredCrash ToStored(v1::Crash crash, const Limits& limits, const std::string& toolchain,
                         const std::string& mlir_version) {
  v1::StoredCrash stored;
  stored.set_toolchain(toolchain);
  stored.set_mlir_version(mlir_version);
  *stored.mutable_crash() = std::move(crash);
  *stored.mutable_timeout() = ToProto(limits.timeout);
  stored.set_memory_limit_bytes(limits.memory_bytes);
  return stored;
}

std::string ToolchainOf(const v1::StoredCrash& stored, const Toolchains& toolchains) {
  const auto& command = stored.crash().reproducer().command();
  std::string name = stored.toolchain();
  if (command.empty()) return name;
  const std::string& word = command[ProgramIndex(stored.crash().reproducer())];
  if (ToolOfProgram(word) == Tool::kTranslate) return name;
  // Backwards, so that 'default' wins among those that have no program.
  const std::vector<std::shared_ptr<Supervisor>> offered = toolchains.Offered();
  const std::string program = word == ToolName(Tool::kOpt) ? "" : word;
  for (auto one = offered.rbegin(); one != offered.rend(); ++one) {
    const v1::Toolchain& toolchain = (*one)->toolchain();
    if (toolchain.program() != program) continue;
    if (toolchain.name() == stored.toolchain()) return toolchain.name();
    if (toolchains.Find(stored.toolchain()).ok()) name = toolchain.name();
  }
  return name;
}

Caller OwnerOf(const v1::StoredCrash& stored) {
  return {.name = stored.callers(0),
          .is_owner = stored.callers(0) == absl::StrCat("user:", geteuid())};
}

Limits LimitsOfStored(const v1::StoredCrash& stored, Limits server_limits) {
  server_limits.timeout = std::min(server_limits.timeout, FromProto(stored.timeout()));
  server_limits.memory_bytes = std::min(server_limits.memory_bytes, stored.memory_limit_bytes());
  return server_limits;
}

CrashKeeper::CrashKeeper(Engine& engine)
    : is_off_(engine.settings().no_crash_store),
      store_(engine.settings().state_folder, BoundsOf(engine.settings())),
      idle_reducer_(engine, store_) {}

void CrashKeeper::Keep(const JobRunner& runner, JobRun& run) {
  if (run.result.outcome() <= v1::OUTCOME_FAILED || run.result.crash().signature().empty()) return;
  if (is_off_ || HasOutsideCause(run.exit)) return;
  // Lent, as its reproducers may be large.
  v1::StoredCrash seen = ToStored(std::move(*run.result.mutable_crash()), run.exit.limits,
                                  runner.toolchain().name(), run.mlir_version);
  const absl::Status status = store_.Record(runner.caller().name, seen, absl::Now());
  *run.result.mutable_crash() = std::move(*seen.mutable_crash());
  if (!status.ok()) {
    Log(absl::StrCat("job=", runner.id(), " was not stored: ", status.message()));
    return;
  }
  run.result.mutable_crash()->set_id(CrashStore::IdOf(run.result.crash().signature()));
  idle_reducer_.Notify();
}

}  // namespace mlird
