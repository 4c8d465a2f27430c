// Takes the verifier off a large job's critical path. The child forks, the copy verifies the IR as
// it was at that moment, and the child goes on to the next pass. It returns only when every copy
// has succeeded. Otherwise it dies with a check open, and the server runs the job again in the
// ordinary way, so that the user never sees anything of this run.

#ifndef MLIRD_WORKER_PROBES_VERIFY_ASIDE_H_
#define MLIRD_WORKER_PROBES_VERIFY_ASIDE_H_

namespace mlird {

// Whether this process is such a copy. It has none of the child's threads.
bool IsVerifyingCopy();

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_VERIFY_ASIDE_H_
