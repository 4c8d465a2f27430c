#ifndef MLIRD_LIB_JOB_MEASUREMENTS_H_
#define MLIRD_LIB_JOB_MEASUREMENTS_H_

#include "mlird/v1/job.pb.h"

namespace mlird {

// Whether the job asks for timings or statistics, on its command line or in a response file.
bool PrintsMeasurements(const v1::Job& job);

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_MEASUREMENTS_H_
