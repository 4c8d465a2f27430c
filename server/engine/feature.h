// A feature is a part of the server that has RPCs, or looks at finished jobs, or both. Each
// registers itself in its own file, so adding one changes no other.

#ifndef MLIRD_SERVER_ENGINE_FEATURE_H_
#define MLIRD_SERVER_ENGINE_FEATURE_H_

#include <memory>

#include "server/scheduler/runner.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace mlird {

class Engine;
class Gate;

// There is one of each. Thread-safe. It is destroyed when all calls have ended, before the runner.
class Feature {
 public:
  virtual ~Feature() = default;

  // Called for each place that the server listens on. Null if the feature has no RPCs.
  virtual std::unique_ptr<grpc::Service> MakeService(const Gate& /*gate*/);

  // Called by Engine::Run() while the job still has its slot. It may add to `run.result`, and run
  // more children in `slot`.
  virtual void AfterJob(JobSlot& /*slot*/, const v1::Job& /*job*/, JobRun& /*run*/) {}
};

// A feature that is just a service, which is constructed from the engine and a gate.
template <typename Service>
class ServiceFeature : public Feature {
 public:
  static std::unique_ptr<Feature> Create(Engine& engine) {
    return std::make_unique<ServiceFeature>(engine);
  }

  explicit ServiceFeature(Engine& engine) : engine_(engine) {}

  std::unique_ptr<grpc::Service> MakeService(const Gate& gate) override {
    return std::make_unique<Service>(engine_, gate);
  }

 private:
  Engine& engine_;
};

// Define one at namespace scope. AfterJob() is called in rising `order`.
struct FeatureRegistration {
  using Factory = std::unique_ptr<Feature> (*)(Engine& engine);
  FeatureRegistration(int order, Factory create);
};

}  // namespace mlird

#endif  // MLIRD_SERVER_ENGINE_FEATURE_H_
