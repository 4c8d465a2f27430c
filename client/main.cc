#include <unistd.h>

#include <cstdio>

#include "client/command.h"

int main(int argc, char** argv) {
  const int exit_code = mlird::RunCommandLine({argv + 1, argv + argc});
  fflush(nullptr);
  _exit(exit_code);  // gRPC's threads are still running.
}
