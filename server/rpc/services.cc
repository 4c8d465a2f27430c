#include "server/rpc/services.h"

#include "lib/base/status_macros.h"
#include "mlird/v1/audit_service.grpc.pb.h"
#include "mlird/v1/bisect_service.grpc.pb.h"
#include "mlird/v1/blob_service.grpc.pb.h"
#include "mlird/v1/compile_service.grpc.pb.h"
#include "mlird/v1/crash_store_service.grpc.pb.h"
#include "mlird/v1/lower_service.grpc.pb.h"
#include "mlird/v1/pipeline_service.grpc.pb.h"
#include "mlird/v1/reduce_service.grpc.pb.h"
#include "mlird/v1/run_service.grpc.pb.h"
#include "mlird/v1/server_service.grpc.pb.h"
#include "mlird/v1/toolchain_service.grpc.pb.h"
#include "mlird/v1/trace_service.grpc.pb.h"
#include "mlird/v1/why_service.grpc.pb.h"
#include "server/crashes/reduce_job.h"
#include "server/crashes/replay.h"
#include "server/engine/status.h"
#include "server/explain/audit.h"
#include "server/explain/bisect.h"
#include "server/explain/explain.h"
#include "server/explain/lower.h"
#include "server/explain/queries.h"
#include "server/explain/run.h"
#include "server/explain/trace.h"
#include "server/rpc/outbox.h"

namespace mlird {
namespace {

template <typename Generated>
struct Adapter : Generated::Service {
  Adapter(Backend& backend, const Gate& gate) : backend(backend), gate(gate) {}

  static constexpr const char* kName = Generated::service_full_name();
  Backend& backend;
  const Gate& gate;
  Engine& engine = backend.engine;
  CrashStore& store = backend.crashes.store();
};

// `answer` is an absl::Status. It may use `call`, `request` and `response`.
#define MLIRD_RPC(Name, answer)                                                                  \
  grpc::Status Name(grpc::ServerContext* context, const v1::Name##Request* in,                   \
                    v1::Name##Response* out) override {                                          \
    [[maybe_unused]] const auto& request = *in;                                                  \
    [[maybe_unused]] auto& response = *out;                                                      \
    const grpc::Status status = gate.Serve(context, [&](const Call& call) { return (answer); }); \
    WordForCaller(*context, *out);                                                               \
    return status;                                                                               \
  }

// The same for an answer in parts, with `send` in place of `response`.
#define MLIRD_STREAM(Name, answer)                                             \
  grpc::Status Name(grpc::ServerContext* context, const v1::Name##Request* in, \
                    grpc::ServerWriter<v1::Name##Response>* writer) override { \
    const auto& request = *in;                                                 \
    return gate.Serve(context, [&](const Call& call) {                         \
      Outbox outbox;                                                           \
      const auto send = [&](v1::Name##Response part) {                         \
        WordForCaller(*context, part);                                         \
        Post(outbox, *writer, std::move(part));                                \
      };                                                                       \
      return outbox.is_open() ? (answer) : OutOfThreadsError();                \
    });                                                                        \
  }

template <typename Part>
void Post(Outbox& outbox, grpc::ServerWriter<Part>& writer, Part part) {
  grpc::WriteOptions options;
  bool is_progress = false;
  if constexpr (std::is_same_v<Part, v1::TraceResponse>) {
    if (part.has_ir()) options.set_no_compression();  // It is compressed already.
  } else if constexpr (std::is_same_v<Part, v1::ReduceResponse>) {
    is_progress = !part.has_result() && part.reduction().state() == v1::REDUCTION_STATE_UNFINISHED;
  } else if constexpr (std::is_same_v<Part, v1::LowerResponse>) {
    is_progress = part.pipeline().empty() && part.furthest_pipeline().empty();
  } else if constexpr (std::is_same_v<Part, v1::BisectResponse>) {
    is_progress = !part.progress().empty();
  }
  // A write fails only once the call is cancelled.
  outbox.Post([&writer, options, part = std::move(part)] { writer.Write(part, options); },
              is_progress);
}

// These put an answer into its field of the response.
template <typename T>
absl::Status Put(absl::StatusOr<T> answer, T* field) {
  MLIRD_ASSIGN_OR_RETURN(*field, std::move(answer));
  return absl::OkStatus();
}

template <typename T, template <typename> typename List>
absl::Status Put(const absl::StatusOr<std::vector<T>>& answer, List<T>* field) {
  if (answer.ok()) field->Add(answer->begin(), answer->end());
  return answer.status();
}

absl::Status Put(absl::StatusOr<JobRun> run, v1::JobResult* field) {
  if (run.ok()) *field = std::move(run->result);
  return run.status();
}

struct AuditService final : Adapter<v1::AuditService> {
  using Adapter::Adapter;
  MLIRD_RPC(Audit, mlird::Audit(engine, call, request, response))
};

struct BisectService final : Adapter<v1::BisectService> {
  using Adapter::Adapter;
  MLIRD_STREAM(Bisect, mlird::Bisect(engine, call, request, send))
};

// Its streams go a chunk at a time, at the pace of the other end.
struct BlobService final : Adapter<v1::BlobService> {
  using Adapter::Adapter;
  MLIRD_RPC(OfferBlob, Put(engine.blobs().FindMissing(call.caller, request.blob()),
                           response.mutable_missing_chunks()))

  grpc::Status PutChunks(grpc::ServerContext* context,
                         grpc::ServerReader<v1::PutChunksRequest>* reader,
                         v1::PutChunksResponse* /*response*/) override {
    return gate.Serve(context, [&](const Call& call) {
      for (v1::PutChunksRequest chunk; reader->Read(&chunk);) {
        MLIRD_RETURN_IF_ERROR(engine.blobs().Put(call.caller, chunk.contents()));
      }
      return absl::OkStatus();
    });
  }

  grpc::Status GetBlob(grpc::ServerContext* context, const v1::GetBlobRequest* request,
                       grpc::ServerWriter<v1::GetBlobResponse>* writer) override {
    return gate.Serve(context, [&](const Call& call) {
      v1::GetBlobResponse part;
      for (const v1::Chunk& chunk : request->blob().chunks()) {
        MLIRD_RETURN_IF_ERROR(Put(engine.blobs().Get(call.caller, chunk), part.mutable_contents()));
        if (!writer->Write(part, grpc::WriteOptions().set_no_compression())) break;
      }
      return absl::OkStatus();
    });
  }
};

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

struct LowerService final : Adapter<v1::LowerService> {
  using Adapter::Adapter;
  MLIRD_STREAM(Lower, mlird::Lower(engine, call, request, send))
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

struct RunService final : Adapter<v1::RunService> {
  using Adapter::Adapter;
  MLIRD_RPC(Run, RunModule(engine, call, request, response))
};

struct ServerService final : Adapter<v1::ServerService> {
  using Adapter::Adapter;
  MLIRD_RPC(GetStatus, mlird::GetStatus(engine, call.caller, response))
  MLIRD_RPC(ListJobs, mlird::ListJobs(engine, call, response))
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

template <typename... Adapters>
Services MakeEach(Backend& backend, const Gate& gate) {
  Services services;
  (services.emplace(Adapters::kName, std::make_unique<Adapters>(backend, gate)), ...);
  return services;
}

}  // namespace

Services MakeServices(Backend& backend, const Gate& gate) {
  return MakeEach<AuditService, BisectService, BlobService, CompileService, CrashStoreService,
                  LowerService, PipelineService, ReduceService, RunService, ServerService,
                  ToolchainService, TraceService, WhyService>(backend, gate);
}

}  // namespace mlird
