// Code for the caller's own CPU.

#ifndef MLIRD_CPU_H_
#define MLIRD_CPU_H_

#include "absl/status/status.h"
#include "mlird/v1/job.pb.h"

namespace mlird {

// If the job's `cpu` is "native", spells out this machine's: its CPU, its features ahead of the
// job's own, and its target unless the job has one. The server may be another machine, and so
// refuses "native". This knows x86-64 and AArch64.
absl::Status ResolveNativeCpu(v1::Job& job);

}  // namespace mlird

#endif  // MLIRD_CPU_H_
