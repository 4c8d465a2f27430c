#ifndef MLIRD_WORKER_PRELOAD_SIGNAL_SEAMS_H_
#define MLIRD_WORKER_PRELOAD_SIGNAL_SEAMS_H_

#include "lib/wire/flight_record.h"

namespace mlird {

// Installs the fault handlers, and keeps them ahead of those that the program goes on to install.
void WatchForFaultsBeforeProgram(FlightRecord& record);

}  // namespace mlird

#endif  // MLIRD_WORKER_PRELOAD_SIGNAL_SEAMS_H_
