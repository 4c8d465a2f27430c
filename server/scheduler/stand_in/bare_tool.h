#ifndef MLIRD_SERVER_SCHEDULER_STAND_IN_BARE_TOOL_H_
#define MLIRD_SERVER_SCHEDULER_STAND_IN_BARE_TOOL_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "mlird/internal/dumps.pb.h"
#include "server/scheduler/run_options.h"
#include "server/scheduler/stand_in/catalog.h"

namespace mlird {

// The catalog of one build, from its first use on. Thread-safe.
struct KeptCatalog {
  absl::Mutex mutex;
  std::shared_ptr<const Catalog> catalog ABSL_GUARDED_BY(mutex);
};

// A run, with what it printed about its passes.
struct Heard {
  JobRun run;
  std::vector<internal::Dump> dumps;
  std::map<uint64_t, internal::Outline> outlines;
};

// A compiler with nothing but its flags. Not thread-safe. Runs in the server.
class BareTool {
 public:
  using Runner = std::function<absl::StatusOr<JobRun>(const v1::Job&, const RunOptions&)>;
  using OnExtension = std::function<void(const google::protobuf::Any&)>;

  // `run` starts the compiler as it is, and `run_own` starts mlird's own worker.
  BareTool(Runner run, Runner run_own, KeptCatalog& kept, bool may_be_opt_tool)
      : run(std::move(run)),
        run_own(std::move(run_own)),
        may_be_opt_tool(may_be_opt_tool),
        kept_(kept) {}

  absl::StatusOr<const Catalog*> catalog();

  // `on_text` gets the texts that `request` asks to have traced.
  absl::StatusOr<Heard> Listen(const v1::Job& job, const internal::ListenRequest& request,
                               const OnExtension& on_text = nullptr);

  // Runs `pipeline`, which may be empty, in place of the job's own passes. The dumps are the parts
  // of the result as text, one for each part of the input.
  absl::StatusOr<Heard> Print(const v1::Job& job, const std::string& pipeline,
                              internal::ListenRequest request,
                              const OnExtension& on_text = nullptr);

  const Runner run;
  const Runner run_own;
  const bool may_be_opt_tool;

 private:
  // Asks for each pass's op and default options.
  absl::Status LearnPasses(const v1::Job& job, Catalog& catalog);

  KeptCatalog& kept_;
};

inline constexpr char kGenericForm[] = "--mlir-print-op-generic";
inline constexpr char kWithLocations[] = "--mlir-print-debuginfo";
inline constexpr char kNoOutput[] = "-o=/dev/null";

// Has a dump printed for the pipeline, and before and after each pass, whatever the job's own flags
// say. Passes then run on one thread, since the dumps of several could not be told apart.
internal::ListenRequest EveryDump(const Catalog& catalog);

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_STAND_IN_BARE_TOOL_H_
