// Finds the probes that can be loaded into a program on libMLIR.so. Runs in the server.

#ifndef MLIRD_SERVER_SCHEDULER_PROBES_H_
#define MLIRD_SERVER_SCHEDULER_PROBES_H_

#include <optional>
#include <string>

#include "mlird/internal/child.pb.h"

namespace mlird {

struct Probes {
  // Empty if there are none.
  std::string library;
  // Where mlird-build-probes puts them, whether or not it has.
  std::string built;
  // Why there are none, and the remedy.
  std::string lack_reason;
  // How to get some that fit.
  std::string remedy;
};

// For the program that greeted with `hello`. Nothing if it has not loaded libMLIR.so.
std::optional<Probes> FindProbes(const internal::WorkerHello& hello);

// Whether the ELF file holds a worker. If so, whether that is one which this server understands.
std::optional<bool> HasCurrentWorker(int file);

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_PROBES_H_
