#include <algorithm>

#include "lib/base/peer.h"
#include "server/run_server.h"

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  // A local server is for all who call later. This comes first, as the settings count the cores.
  if (std::ranges::count(arguments, "--local") > 0) mlird::ShedInheritedLimits();
  auto parsed = mlird::ParseSettings(arguments);
  if (const int* exit_code = std::get_if<int>(&parsed)) return *exit_code;
  return mlird::RunServer(std::get<mlird::Settings>(parsed));
}
