#ifndef MLIRD_SERVER_ENGINE_SETTINGS_H_
#define MLIRD_SERVER_ENGINE_SETTINGS_H_

#include <string>
#include <variant>
#include <vector>

#include "lib/job/limits.h"
#include "server/scheduler/toolchains.h"

namespace mlird {

// What mlird-server's command line says. Paths that the server uses after its start are absolute.
struct Settings {
  // Each is unix:PATH or HOST:PORT.
  std::vector<std::string> addresses;
  // The one address is the socket in this user's home, which no other user may reach.
  bool owner_only = false;
  int64_t jobs = 1;
  Limits limits;
  bool allow_run = false;
  Toolchains::Options toolchains;
  // Where `mlird toolchains add` keeps them. Empty on a server that takes none that way.
  std::string kept_toolchains_file;

  // Where the server keeps what outlives it. It may not exist yet.
  std::string state_folder;
  uint64_t crash_store_bytes = 256 * kMiB;
  bool no_crash_store = false;
  bool no_idle_reduce = false;

  bool no_cache = false;
  uint64_t cache_bytes = kGiB;
  // HOST:PORT or unix:PATH. Empty: the cache is not shared.
  std::string redis_address;
  std::string redis_user;
  std::string redis_password_file;
  // That file's contents.
  std::string redis_password;

  std::string tls_certificate;
  std::string tls_key;
  std::string tls_client_ca;
  std::string tokens_file;
  // The names of the client certificates that are administrators'.
  std::vector<std::string> administrators;
  bool insecure = false;

  std::string metrics_address;

  // Started by a client: it goes to the background, and logs to a file in `state_folder`.
  bool local = false;
  absl::Duration idle_timeout = absl::InfiniteDuration();
};

// The settings, or else the exit code after printing the help or an error.
std::variant<Settings, int> ParseSettings(const std::vector<std::string>& arguments);

}  // namespace mlird

#endif  // MLIRD_SERVER_ENGINE_SETTINGS_H_
