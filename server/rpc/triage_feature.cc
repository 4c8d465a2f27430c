// Explains each job that died or was stopped.

#include "server/crashes/report/triage.h"
#include "server/engine/feature.h"

namespace mlird {
namespace {

class TriageFeature : public Feature {
 public:
  void AfterJob(JobSlot& slot, const v1::Job& job, JobRun& run) override {
    Examine(slot, job, run);
  }
};

const FeatureRegistration kRegistration(10, [](Engine& /*engine*/) -> std::unique_ptr<Feature> {
  return std::make_unique<TriageFeature>();
});

}  // namespace
}  // namespace mlird
