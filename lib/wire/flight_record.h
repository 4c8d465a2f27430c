// What a child keeps in memory that it shares with the server, which reads it once the child is
// dead. A wild write can hit it, so the server trusts none of it. It starts as all zeros.

#ifndef MLIRD_LIB_WIRE_FLIGHT_RECORD_H_
#define MLIRD_LIB_WIRE_FLIGHT_RECORD_H_

#include <cstdint>

namespace mlird {

struct FlightRecord {
  // Set once the driver opens its input. Before that, exit() is how it answers --help or a bad
  // flag. After that, exit() is a crash.
  uint32_t at_work;
};

}  // namespace mlird

#endif  // MLIRD_LIB_WIRE_FLIGHT_RECORD_H_
