#ifndef MLIRD_SERVER_SCHEDULER_STAND_IN_CATALOG_H_
#define MLIRD_SERVER_SCHEDULER_STAND_IN_CATALOG_H_

#include <map>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "lib/pipeline/syntax.h"
#include "mlird/v1/pipeline_service.pb.h"

namespace mlird {

// What a compiler tells of its flags and passes. Thread-safe once it is made. Runs in the server.
class Catalog {
 public:
  // `help` is what --help-hidden prints.
  explicit Catalog(absl::string_view help);

  // Takes each pass's op and default options from what --dump-pass-pipeline prints for passes that
  // were given as flags, and so were nested as they need.
  void LearnFrom(const std::string& pipeline);

  // `flag` is without dashes, and is no pass.
  bool Has(const std::string& flag) const { return flags_.contains(flag); }
  // Whether the next word is its value, where it has no "=".
  bool TakesValue(const std::string& flag) const { return Has(flag) && flags_.at(flag); }
  // Null if there is no such pass or registered pipeline.
  const v1::PassDescription* Find(absl::string_view name) const;
  const std::map<std::string, v1::PassDescription>& passes() const { return passes_; }
  std::vector<std::string> Names() const;

  // MLIR prints every option of a pass, which buries the few that were set.
  void DropDefaults(std::vector<PipelineElement>& elements) const;

  // Puts each pass of a module's list that names another op in a nest on that op.
  std::vector<PipelineElement> Nested(std::vector<PipelineElement> elements) const;

  // Reports the passes and options that do not exist, and corrects them where it can.
  void CheckNames(std::vector<PipelineElement>& elements,
                  std::vector<PipelineProblem>& problems) const;

 private:
  void Learn(const std::vector<PipelineElement>& elements, const std::string& anchor);

  // Whether each needs a value.
  std::map<std::string, bool> flags_;
  std::map<std::string, v1::PassDescription> passes_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_STAND_IN_CATALOG_H_
