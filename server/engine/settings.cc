#include "server/engine/settings.h"

#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/encoding.h"
#include "lib/base/files.h"
#include "lib/base/flags.h"
#include "lib/base/installation.h"
#include "lib/base/network.h"
#include "lib/base/process.h"
#include "lib/base/status_macros.h"
#include "server/engine/machine_share.h"
#include "server/scheduler/toolchain_file.h"

namespace mlird {
namespace {

// A result has to fit in one message, with room for a crash report.
constexpr uint64_t kLargestMessageLimit = 1536 * kMiB;

constexpr char kExamples[] = R"(Examples:
  mlird-server --listen unix:/tmp/mlird.sock --jobs 4
  mlird-server --listen 0.0.0.0:7433 --tls-cert server.pem --tls-key server.key --tokens tokens

SIGTERM makes it finish its jobs and exit. A second one cancels them.)";

// The flags that Settings holds in another form.
struct ToolchainFlags {
  std::string worker;
  std::vector<std::string> pairs;
  std::string file;
};

void AddFlags(Flags& flags, Settings& settings, ToolchainFlags& toolchains) {
  Limits& limits = settings.limits;
  flags.List("--listen", "ADDRESS", &settings.addresses,
             "unix:PATH or HOST:PORT; may be repeated (default: this user's local socket)");
  flags.Number("-j,--jobs", 1, 4096, &settings.jobs, "Jobs at once (default: the number of cores)");
  flags.Duration("--timeout", &limits.timeout, "The most time for a job (default: 1h)");
  flags.Size("--memory", &limits.memory_bytes,
             "The most memory for a job (default: half of the machine's)");
  flags.Size("--max-request", &limits.request_bytes, "The largest request (default: 1G)");
  limits.blob_bytes = 0;
  flags.Size("--max-files", &limits.blob_bytes,
             "The most for a job's files of 16M or more together, and for its result (default: "
             "16G, or a lowered --max-request)");
  flags.Size("--max-output", &limits.output_bytes,
             "The most that a job may write, its trace included (default: 1G)");
  flags.Number("--max-queue", 0, 1'000'000, &limits.queued_jobs,
               "The most jobs that may wait (default: 10000)");
  flags.Size("--max-queue-bytes", &limits.queued_bytes,
             "The most that waiting jobs may hold (default: 4G)");
  flags.Size("--crash-store-size", &settings.crash_store_bytes,
             "The most that stored crashes may take (default: 256M)");
  flags.Switch("--no-crash-store", &settings.no_crash_store,
               "Store no crashes, and so none of their IR");
  flags.Switch("--no-idle-reduce", &settings.no_idle_reduce,
               "Do not reduce stored crashes while there is no job");
  flags.Size("--cache-size", &settings.cache_bytes,
             "The most disk for cached results (default: 1G)");
  flags.Switch("--no-cache", &settings.no_cache, "Run every job, and store no result");
  flags.Text("--redis", "ADDRESS", &settings.redis_address,
             "Share cached results with other servers through this Redis: HOST:PORT or unix:PATH");
  flags.Text("--redis-user", "NAME", &settings.redis_user,
             "Log in to Redis as this user, and not as its default one");
  flags.Text("--redis-password-file", "FILE", &settings.redis_password_file,
             "A file that holds Redis's password");
  flags.Text("--tls-cert", "FILE", &settings.tls_certificate, "Use TLS, with this PEM certificate");
  flags.Text("--tls-key", "FILE", &settings.tls_key, "The certificate's key");
  flags.Text("--tls-client-ca", "FILE", &settings.tls_client_ca,
             "Ask each client for a certificate from this authority");
  flags.Text("--tokens", "FILE", &settings.tokens_file,
             "Ask each call for a bearer token; a line is 'NAME TOKEN' or 'NAME TOKEN admin'");
  flags.List("--admin", "NAME", &settings.administrators,
             "The client certificate with this common name is an administrator's; may be repeated");
  flags.Switch("--insecure", &settings.insecure,
               "Listen beyond loopback without TLS, or without knowing who calls");
  flags.Text("--metrics", "HOST:PORT", &settings.metrics_address,
             "Serve Prometheus metrics at /metrics");
  flags.Duration("--idle-timeout", &settings.idle_timeout, "Exit after this long without a job");
  flags.List("--toolchain", "NAME=PATH", &toolchains.pairs,
             "Also offer this compiler, such as my-opt; may be repeated");
  flags.Text("--toolchains", "FILE", &toolchains.file,
             "Also offer the compilers in this JSON file, which can name plugins too");
  flags.Text("--worker", "PROGRAM", &toolchains.worker,
             "The worker for mlir-opt jobs (default: mlird-worker, beside this program)");
  flags.Switch("--allow-run", &settings.allow_run,
               "Also run callers' compiled programs, sealed. Your own server always does");
  flags.Switch("--local", &settings.local, "For a client that starts this user's server");
}

absl::Status CompleteRedis(Settings& settings) {
  if (!settings.redis_user.empty() && settings.redis_password_file.empty()) {
    return absl::InvalidArgumentError("--redis-user needs --redis-password-file");
  }
  if (settings.redis_address.empty()) {
    return settings.redis_password_file.empty()
               ? absl::OkStatus()
               : absl::InvalidArgumentError("--redis-password-file needs --redis");
  }
  if (settings.no_cache)
    return absl::InvalidArgumentError("--redis is a cache, so not with --no-cache");
  if (settings.redis_address.starts_with("redis://") ||
      settings.redis_address.starts_with("rediss://")) {
    return absl::InvalidArgumentError(
        "--redis takes HOST:PORT, not a URL; a password goes in --redis-password-file");
  }
  if (!UnixSocketPath(settings.redis_address)) {
    const absl::Status status = SplitHostPort(settings.redis_address).status();
    if (!status.ok())
      return absl::InvalidArgumentError(absl::StrCat("--redis: ", status.message()));
  }
  if (settings.redis_password_file.empty()) return absl::OkStatus();
  const absl::StatusOr<std::string> text = ReadTextFile(settings.redis_password_file, 4 * kKiB);
  if (!text.ok()) return text.status();
  settings.redis_password = std::string(absl::StripAsciiWhitespace(*text));
  return absl::OkStatus();
}

absl::Status Complete(const MachineShare& machine, Settings& settings) {
  Limits& limits = settings.limits;
  if (limits.blob_bytes == 0) {
    const Limits usual;
    limits.blob_bytes =
        limits.request_bytes < usual.request_bytes ? limits.request_bytes : usual.blob_bytes;
  }
  if (std::max(limits.request_bytes, limits.output_bytes) > kLargestMessageLimit) {
    return absl::InvalidArgumentError("--max-request and --max-output can be at most " +
                                      FormatSize(kLargestMessageLimit));
  }
  if (settings.tls_certificate.empty() != settings.tls_key.empty()) {
    return absl::InvalidArgumentError("--tls-cert and --tls-key go together");
  }
  if (!settings.tls_client_ca.empty() && settings.tls_key.empty()) {
    return absl::InvalidArgumentError("--tls-client-ca needs --tls-cert and --tls-key");
  }
  if (!settings.administrators.empty() && settings.tls_client_ca.empty()) {
    return absl::InvalidArgumentError(
        "--admin names a client certificate, so it needs --tls-client-ca");
  }
  if (absl::Status redis = CompleteRedis(settings); !redis.ok()) return redis;

  // A user's own server should not stop a job that the stock tool would have finished.
  if (limits.memory_bytes == 0) {
    limits.memory_bytes = machine.memory_bytes / 10 * (settings.local ? 9 : 5) / kMiB * kMiB;
  }
  if (limits.timeout == absl::ZeroDuration()) limits.timeout = absl::Hours(settings.local ? 24 : 1);

  const absl::StatusOr<Home> home = Home::Find();
  if (!home.ok()) return home.status();
  settings.state_folder = home->state_folder;
  if (settings.addresses.empty() || settings.local) {
    if (absl::Status made = CreatePrivateFolder(home->runtime_folder); !made.ok()) return made;
    if (settings.addresses.empty()) settings.addresses = {"unix:" + home->socket()};
    settings.owner_only = settings.addresses == std::vector{"unix:" + home->socket()} ||
                          settings.addresses == std::vector{"unix:" + home->machine_socket()};
  }
  return absl::OkStatus();
}

absl::Status CompleteToolchains(ToolchainFlags flags, Settings& settings) {
  std::error_code error;
  Toolchains::Options& options = settings.toolchains;
  const std::string folder = ProgramFolder() + "/";
  options = {.opt_worker = folder + kOptWorkerProgram,
             .translate_worker = folder + kTranslateWorkerProgram,
             .shared_worker = folder + kSharedWorkerProgram};
  if (!flags.worker.empty()) {
    const std::string own =
        std::exchange(options.opt_worker, std::filesystem::absolute(flags.worker, error));
    // The shared worker would lack the other one's dialects.
    if (!std::filesystem::equivalent(own, options.opt_worker, error)) options.shared_worker.clear();
  }

  if (settings.owner_only || settings.allow_run)
    options.runner_worker = folder + kRunnerWorkerProgram;
  options.serves_paths = settings.owner_only;
  if (settings.owner_only && flags.file.empty() && flags.pairs.empty()) {
    settings.kept_toolchains_file = settings.state_folder + "/toolchains.json";
    if (access(settings.kept_toolchains_file.c_str(), F_OK) == 0) {
      flags.file = settings.kept_toolchains_file;
    }
  }
  if (!flags.file.empty()) {
    MLIRD_ASSIGN_OR_RETURN(options.others, ReadToolchainFile(flags.file));
  }
  for (const std::string& pair : flags.pairs) {
    const auto [name, path] =
        std::pair<std::string, std::string>(absl::StrSplit(pair, absl::MaxSplits('=', 1)));
    if (path.empty()) {
      return absl::InvalidArgumentError("--toolchain takes NAME=PATH, not '" + pair + "'");
    }
    if (std::ranges::count(options.others, name, &v1::Toolchain::name) > 0) {
      return absl::InvalidArgumentError("two toolchains are named '" + name + "'");
    }
    v1::Toolchain& toolchain = options.others.emplace_back();
    toolchain.set_name(name);
    toolchain.set_program(std::filesystem::absolute(path, error));
    MLIRD_RETURN_IF_ERROR(ValidateToolchain(toolchain));
  }
  return absl::OkStatus();
}

}  // namespace

std::variant<Settings, int> ParseSettings(const std::vector<std::string>& arguments) {
  const MachineShare machine = FindMachineShare();
  Settings settings = {.jobs = machine.cores,
                       .limits = {.timeout = absl::ZeroDuration(), .memory_bytes = 0}};
  ToolchainFlags toolchains;
  bool version = false;
  Flags flags(kServerProgram, "Runs an mlird server in the foreground.", kExamples);
  AddFlags(flags, settings, toolchains);
  flags.Switch("--version", &version, "Print the version");
  if (const std::optional<int> exit_code = flags.Parse(arguments)) return *exit_code;
  if (version) {
    absl::PrintF("%s %s\n", kServerProgram, Version());
    return 0;
  }
  absl::Status status = Complete(machine, settings);
  if (status.ok()) status = CompleteToolchains(std::move(toolchains), settings);
  if (!status.ok()) {
    absl::FPrintF(stderr, "%s: error: %s\n", kServerProgram, status.message());
    return 2;
  }
  return settings;
}

}  // namespace mlird
