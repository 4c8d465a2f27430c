#include "server/run_server.h"

int main(int argc, char** argv) {
  auto parsed = mlird::ParseSettings({argv + 1, argv + argc});
  if (const int* exit_code = std::get_if<int>(&parsed)) return *exit_code;
  return mlird::RunServer(std::get<mlird::Settings>(parsed));
}
