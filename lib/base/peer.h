// How another process of this machine stands to this one. Thread-safe.

#ifndef MLIRD_LIB_BASE_PEER_H_
#define MLIRD_LIB_BASE_PEER_H_

#include <sys/types.h>

namespace mlird {

// Whether every path means the same file to both. A container or a sandbox has mounts or a root of
// its own. False for a process that this one cannot see.
bool SeesSameFiles(pid_t pid);

// Whether a signal such as Ctrl-Z's, or a debugger, has stopped it.
bool IsStopped(pid_t pid);

// Frees this process from the hard limits, nice value and choice of cores that it inherited, as far
// as it has the right to.
void ShedInheritedLimits();

// Up to the hard ones.
void RaiseSoftLimits();

// Whether the process has kept limits that one started from here could shed.
bool IsMoreLimited(pid_t pid);

}  // namespace mlird

#endif  // MLIRD_LIB_BASE_PEER_H_
