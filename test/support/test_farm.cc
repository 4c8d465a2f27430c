#include "test/support/test_farm.h"

#include <csignal>

#include "absl/strings/match.h"

namespace mlird::testing {
namespace {

RunSpec Script(const TempFolder& state, int servers, const std::vector<std::string>& flags) {
  RunSpec spec = {.argv = {SourcePath("scripts/farm"), "--port=0", "--bin", BuiltProgram(""),
                           "--folder", state.path(), "--servers", std::to_string(servers), "--"}};
  spec.argv.insert(spec.argv.end(), flags.begin(), flags.end());
  return spec;
}

}  // namespace

bool TestFarm::CanRun() {
  return RunProgram(
             {.argv = {"sh", "-c",
                       "PATH=$PATH:/usr/sbin; command -v haproxy && command -v redis-server"}})
             .status == 0;
}

TestFarm::TestFarm(int servers, const std::vector<std::string>& server_flags)
    : script_(Script(state_, servers, server_flags)) {
  const auto is_ready = [&] { return absl::StrContains(script_.ErrorSoFar(), "is ready"); };
  Eventually([&] { return is_ready() || script_.HasExited(); });
  if (!is_ready()) Die("the farm did not start: " + script_.ErrorSoFar());
  const std::string settings = Contents(state_ / "env");
  const size_t start = settings.find('=') + 1;
  address_ = settings.substr(start, settings.find(' ', start) - start);
}

TestFarm::~TestFarm() {
  kill(script_.pid(), SIGTERM);
  if (!Eventually([&] { return script_.HasExited(); })) Die("the farm does not stop");
}

ClientOptions TestFarm::Options(const std::string& server) const {
  return {.server = address_, .token = Contents(state_ / "token"), .farm_server = server};
}

RunSpec TestFarm::Spec(std::vector<std::string> argv, const std::string& input) const {
  argv[0] = BuiltProgram(argv[0]);
  return {.argv = std::move(argv),
          .input = input,
          .folder = files_.path(),
          .environment = {"MLIRD_SERVER=" + address_, "MLIRD_TOKEN_FILE=" + state_ / "token"}};
}

pid_t TestFarm::Pid(const std::string& name) const {
  return std::stoi(Contents(state_ / (name + ".pid")));
}

}  // namespace mlird::testing
