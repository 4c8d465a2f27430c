#include "server/rpc/services.h"

#include "mlird/v1/compile_service.grpc.pb.h"
#include "mlird/v1/crash_store_service.grpc.pb.h"
#include "mlird/v1/pipeline_service.grpc.pb.h"
#include "mlird/v1/reduce_service.grpc.pb.h"
#include "mlird/v1/server_service.grpc.pb.h"
#include "mlird/v1/toolchain_service.grpc.pb.h"
#include "mlird/v1/trace_service.grpc.pb.h"
#include "mlird/v1/why_service.grpc.pb.h"
#include "server/crashes/reduce_job.h"
#include "server/crashes/replay.h"
#include "server/engine/status.h"
#include "server/explain/explain.h"
#include "server/explain/queries.h"
#include "server/explain/trace.h"

namespace mlird {
namespace {

template <typename Generated>
struct Adapter : Generated::Service {
  Adapter(Backend& backend, const Gate& gate) : backend(backend), gate(gate) {}

  Backend& backend;
  const Gate& gate;
  Engine& engine = backend.engine;
  CrashStore& store = backend.crashes.store();
};

// `answer` is an absl::Status. It may use `call`, `request` and `response`.
#define MLIRD_RPC(Name, answer)                                                \
  grpc::Status Name(grpc::ServerContext* context, const v1::Name##Request* in, \
                    v1::Name##Response* out) override {                        \
    [[maybe_unused]] const auto& request = *in;                                \
    [[maybe_unused]] auto& response = *out;                                    \
    return gate.Serve(context, [&](const Call& call) { return (answer); });    \
  }

// The same for an answer in parts, with `send` in place of `response`.
#define MLIRD_STREAM(Name, answer)                                                      \
  grpc::Status Name(grpc::ServerContext* context, const v1::Name##Request* in,          \
                    grpc::ServerWriter<v1::Name##Response>* writer) override {          \
    const auto& request = *in;                                                          \
    const auto send = [&](const auto& part) { writer->Write(part, OptionsFor(part)); }; \
    return gate.Serve(context, [&](const Call& call) { return (answer); });             \
  }

grpc::WriteOptions OptionsFor(const google::protobuf::Message& /*part*/) { return {}; }

// A trace's IR is compressed already.
grpc::WriteOptions OptionsFor(const v1::TraceResponse& part) {
  return part.has_ir() ? grpc::WriteOptions().set_no_compression() : grpc::WriteOptions();
}

// These put an answer into its field of the response.
template <typename T>
absl::Status Put(absl::StatusOr<T> answer, T* field) {
  if (answer.ok()) *field = *std::move(answer);
  return answer.status();
}

template <typename T>
absl::Status Put(const absl::StatusOr<std::vector<T>>& answer,
                 google::protobuf::RepeatedPtrField<T>* field) {
  if (answer.ok()) field->Add(answer->begin(), answer->end());
  return answer.status();
}

absl::Status Put(absl::StatusOr<JobRun> run, v1::JobResult* field) {
  if (run.ok()) *field = std::move(run->result);
  return run.status();
}

struct CompileService final : Adapter<v1::CompileService> {
  using Adapter::Adapter;
  MLIRD_RPC(Compile, Put(engine.Run(request.job(), call), response.mutable_result()))
};

struct CrashStoreService final : Adapter<v1::CrashStoreService> {
  using Adapter::Adapter;
  MLIRD_RPC(ListCrashes, Put(store.List(call.caller), response.mutable_crashes()))
  MLIRD_RPC(GetCrash, Put(store.Get(call.caller, request.id()), response.mutable_stored()))
  MLIRD_RPC(ReplayCrashes, mlird::ReplayCrashes(engine, store, call, request, response))
  MLIRD_RPC(RemoveCrashes,
            Put(store.Remove(call.caller, {request.ids().begin(), request.ids().end()}),
                response.mutable_ids()))
};

struct PipelineService final : Adapter<v1::PipelineService> {
  using Adapter::Adapter;
  MLIRD_RPC(CheckPipeline, mlird::CheckPipeline(engine, call, request.job(), response))
  MLIRD_RPC(ListPasses, AskCompiler(engine, call, request.toolchain(), request, response))
  MLIRD_RPC(ListDialects, AskCompiler(engine, call, request.toolchain(), request, response))
};

struct ReduceService final : Adapter<v1::ReduceService> {
  using Adapter::Adapter;
  MLIRD_STREAM(Reduce, ReduceJob(engine, store, call, request, send))
};

struct ServerService final : Adapter<v1::ServerService> {
  using Adapter::Adapter;
  MLIRD_RPC(GetStatus, mlird::GetStatus(engine, call.caller, response))
  MLIRD_RPC(ListJobs, mlird::ListJobs(engine, call.caller, response))
  MLIRD_RPC(CancelJob, mlird::CancelJob(engine, call.caller, request.id()))
  MLIRD_RPC(Stop, StopServer(engine, call.caller, request))
};

struct ToolchainService final : Adapter<v1::ToolchainService> {
  using Adapter::Adapter;
  MLIRD_RPC(ListToolchains, backend.toolchains.List(request.name(), call, response))
  MLIRD_RPC(AddToolchain, backend.toolchains.Add(request.toolchain(), call, response))
  MLIRD_RPC(RemoveToolchain, backend.toolchains.Remove(request.name(), call))
};

struct TraceService final : Adapter<v1::TraceService> {
  using Adapter::Adapter;
  MLIRD_STREAM(Trace, TraceJob(engine, call, request, send))
  MLIRD_RPC(ExportStep, mlird::ExportStep(engine, call, request, response))
  MLIRD_RPC(Blame, mlird::Blame(engine, call, request, response))
};

struct WhyService final : Adapter<v1::WhyService> {
  using Adapter::Adapter;
  MLIRD_RPC(Why, mlird::Why(engine, call, request, response))
};

}  // namespace

std::vector<std::unique_ptr<grpc::Service>> MakeServices(Backend& backend, const Gate& gate) {
  std::vector<std::unique_ptr<grpc::Service>> services;
  services.push_back(std::make_unique<CompileService>(backend, gate));
  services.push_back(std::make_unique<CrashStoreService>(backend, gate));
  services.push_back(std::make_unique<PipelineService>(backend, gate));
  services.push_back(std::make_unique<ReduceService>(backend, gate));
  services.push_back(std::make_unique<ServerService>(backend, gate));
  services.push_back(std::make_unique<ToolchainService>(backend, gate));
  services.push_back(std::make_unique<TraceService>(backend, gate));
  services.push_back(std::make_unique<WhyService>(backend, gate));
  return services;
}

}  // namespace mlird
