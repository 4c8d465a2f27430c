#ifndef MLIRD_LIB_JOB_CAPABILITIES_H_
#define MLIRD_LIB_JOB_CAPABILITIES_H_

#include "mlird/v1/toolchain_service.pb.h"

namespace mlird {

// What follows "it cannot", such as "trace".
const char* CapabilityText(v1::Capability capability);

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_CAPABILITIES_H_
