// `mlird` as Bazel starts it.
//
// A request is the command line of a `mlird compile`, and runs that very command on a thread of its
// own, so that an action does the same with and without a worker.

#ifndef MLIRD_CLIENT_BAZEL_BAZEL_WORKER_H_
#define MLIRD_CLIENT_BAZEL_BAZEL_WORKER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace mlird {

inline constexpr char kPersistentWorkerFlag[] = "--persistent_worker";

// Answers the requests on standard input until it ends, and then waits for those under way.
// `startup_arguments` go before each request's.
absl::Status RunBazelWorker(const std::vector<std::string>& startup_arguments);

// Without a worker, Bazel passes the request as a file with one word a line. Puts those words in
// the place of a last argument `--flagfile=FILE`, or of `@FILE` where no more than "compile"
// comes before it.
absl::Status ExpandFlagFile(std::vector<std::string>& arguments);

}  // namespace mlird

#endif  // MLIRD_CLIENT_BAZEL_BAZEL_WORKER_H_
