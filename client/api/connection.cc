#include "client/api/connection.h"

#include <fcntl.h>

#include "absl/base/call_once.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/api/caller_process.h"
#include "client/api/cancellation.h"
#include "client/api/local_server.h"
#include "client/api/retry.h"
#include "client/api/route.h"
#include "grpc/grpc.h"
#include "grpc/support/log.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/create_channel_posix.h"
#include "grpcpp/security/credentials.h"
#include "grpcpp/version_info.h"
#include "lib/base/call.h"
#include "lib/base/files.h"
#include "lib/base/network.h"
#include "lib/base/process.h"
#include "lib/base/status_macros.h"
#include "lib/base/units.h"
#include "lib/job/blobs.h"
#include "lib/report/without_flags.h"
#include "lib/wire/frames.h"
#include "mlird/v1/job.pb.h"
#include "mlird/v1/server_service.grpc.pb.h"

#if GRPC_CPP_VERSION_MINOR >= 65
#include "absl/log/globals.h"
#include "absl/log/internal/globals.h"
#endif

namespace mlird {
namespace {

constexpr int kMaxLosses = 3;
constexpr absl::Duration kBriefTime = absl::Seconds(5);
constexpr absl::Duration kFallbackTime = absl::Seconds(30);

bool FallsBack(const ClientOptions& options) {
  return options.fall_back_to_local && !options.server.empty();
}

bool UsesTls(const ClientOptions& options) {
  return options.tls.value_or(!options.tls_ca_file.empty() || !options.tls_key_file.empty() ||
                              !options.tls_certificate_file.empty() ||
                              (!options.token.empty() && !IsLoopback(options.server)));
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(
    const ClientOptions& options) {
  if (!UsesTls(options)) return grpc::InsecureChannelCredentials();
  if (options.tls_certificate_file.empty() != options.tls_key_file.empty()) {
    return absl::InvalidArgumentError("MLIRD_TLS_CERT and MLIRD_TLS_KEY go together");
  }
  grpc::SslCredentialsOptions ssl;
  for (const auto& [path, text] : {std::pair(&options.tls_ca_file, &ssl.pem_root_certs),
                                   std::pair(&options.tls_certificate_file, &ssl.pem_cert_chain),
                                   std::pair(&options.tls_key_file, &ssl.pem_private_key)}) {
    if (path->empty()) continue;
    absl::StatusOr<std::string> pem = ReadFile(*path);
    if (!pem.ok()) return absl::InvalidArgumentError(pem.status().message());
    if (!absl::StrContains(*pem, "-----BEGIN ")) {
      return absl::InvalidArgumentError(absl::StrCat("'", *path, "' is not in PEM form"));
    }
    *text = *std::move(pem);
  }
  return grpc::SslCredentials(ssl);
}

grpc::ChannelArguments Arguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  return arguments;
}

absl::StatusOr<Connection::ChannelPointer> TcpChannel(const ClientOptions& options) {
  MLIRD_ASSIGN_OR_RETURN(const auto credentials, Credentials(options));
  grpc::ChannelArguments arguments = Arguments();
  if (IsLoopback(options.server)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // A new channel must not inherit the last one's wait before it connects again.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  // Despite its name, this is how long a silent address is given to connect: 20 s by default.
  if (options.fall_back_to_local) arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 2'000);
  // Notice during a long job that the server's machine is gone.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return grpc::CreateCustomChannel("dns:///" + options.server, credentials, arguments);
}

// An open job acts on the user's files, so it is sent again only where the server has said that it
// refused it. A first, harmless call finds a server that has already gone.
grpc::Status SendAtMostOnce(const Connection::ChannelPointer& channel, grpc::ClientContext& context,
                            Connection::Attempt attempt) {
  grpc::ClientContext probe;
  probe.set_deadline(context.deadline());
  v1::GetStatusResponse ignored;
  grpc::Status status = v1::ServerService::Stub(channel).GetStatus(&probe, {}, &ignored);
  if (status.error_code() == grpc::StatusCode::UNAVAILABLE) return status;
  status = attempt(channel, context);
  if (status.error_code() != grpc::StatusCode::UNAVAILABLE ||
      context.GetServerTrailingMetadata().contains("mlird-refused")) {
    return status;
  }
  return {grpc::StatusCode::ABORTED,
          "the server is gone (" + status.error_message() +
              "); the job may have written files, so it is not run again"};
}

void SilenceGrpc() {
#if GRPC_CPP_VERSION_MINOR < 65
  gpr_set_log_function([](gpr_log_func_args*) {});
#else
  // It writes to Abseil's log, which is left alone in a program that has set it up.
  if (!absl::log_internal::IsInitialized())
    absl::SetMinLogLevel(absl::LogSeverityAtLeast::kInfinity);
#endif
}

void StartGrpc() {
  static absl::once_flag once;
  absl::call_once(once, [] {
    // What it would print comes back in a status too, and a drop-in's standard error is the tool's.
    if (GetEnvironment("GRPC_VERBOSITY").empty()) SilenceGrpc();
    grpc_init();  // Never undone, as stopping its threads takes longer than a small job.
  });
}

}  // namespace

absl::StatusOr<Connection::ChannelPointer> Connection::Channel() {
  const absl::MutexLock lock(&mutex_);
  if (channel_ != nullptr) return channel_;
  if (UsesUnixSocket(*options_)) {
    MLIRD_ASSIGN_OR_RETURN(UnixConnection connection, ConnectToUnixServer(*options_));
    is_own_ = connection.is_own;
    StartGrpc();
    fcntl(connection.socket.get(), F_SETFL, O_NONBLOCK);
    channel_ = grpc::CreateCustomInsecureChannelFromFd("localhost", connection.socket.Release(),
                                                       Arguments());
  } else {
    StartGrpc();
    MLIRD_ASSIGN_OR_RETURN(channel_, TcpChannel(*options_));
  }
  return channel_;
}

void Connection::Close() {
  const absl::MutexLock lock(&mutex_);
  channel_ = nullptr;
  if (local_ != nullptr) local_->Close();
}

void Connection::Forget(const ChannelPointer& channel) {
  const absl::MutexLock lock(&mutex_);
  if (channel_ == channel) channel_ = nullptr;
}

absl::Status Connection::Explain(const grpc::Status& status) const {
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  const std::string& message = status.error_message();
  if (code == absl::StatusCode::kResourceExhausted &&
      absl::StrContains(message, "larger than max")) {
    return absl::OutOfRangeError(
        absl::StrCat("the request is past the server's limit",
                     HasFlags() ? ", which mlird-server --max-request sets" : "", ": ", message));
  }
  if (code != absl::StatusCode::kUnavailable) return {code, message};
  const std::string server = options_->server.empty() ? "the local server" : options_->server;
  absl::string_view hint;
  if (absl::StrContains(message, "http2 header with status: 503")) {
    hint = options_->farm_server.empty()
               ? "; its proxy has no server that takes jobs"
               : "; its proxy cannot reach the server that MLIRD_FARM_SERVER names";
  } else if (absl::StrContains(message, "failed to connect") &&
             !absl::StrContains(message, "refused")) {
    hint = UsesTls(*options_)
               ? "; check that it uses TLS, that MLIRD_TLS_CA vouches for it under this host name, "
                 "and whether it wants MLIRD_TLS_CERT and MLIRD_TLS_KEY"
               : "; if it uses TLS, set MLIRD_TLS_CA, or MLIRD_TLS=1";
  }
  return absl::UnavailableError(absl::StrCat(server, " is unavailable: ", message, hint));
}

absl::Status Connection::Call(const google::protobuf::Message& request, Attempt attempt,
                              absl::Time deadline) {
  MLIRD_RETURN_IF_ERROR(options_.status());
  const v1::Job* const job = JobOf(request);
  if (job != nullptr && !BlobsOf(*job).empty()) {
    // Threads may share a job, and none reads its chunks before it has been here.
    static absl::Mutex describing(absl::kConstInit);
    const absl::MutexLock lock(&describing);
    MLIRD_RETURN_IF_ERROR(DescribeBlobs(*const_cast<v1::Job*>(job)));
  }
  if (!FallsBack(*options_) || job == nullptr) return CallServer(request, attempt, deadline);
  Connection* local = nullptr;
  {
    const absl::MutexLock lock(&mutex_);
    if (absl::Now() < local_until_) local = local_.get();
  }
  if (local == nullptr) {
    absl::Status status = CallServer(request, attempt, deadline);
    if (!absl::IsUnavailable(status)) return status;
    const absl::MutexLock lock(&mutex_);
    if (local_ == nullptr) local_ = std::make_unique<Connection>(ClientOptions());
    local_until_ = absl::Now() + kFallbackTime;
    local = local_.get();
  }
  return local->CallServer(request, attempt, deadline);
}

void Connection::AddHeaders(const Route& route, grpc::ClientContext& context) const {
  context.AddMetadata(kClientHeader, ClientName());
  if (HasFlags()) context.AddMetadata(kFlagsHeader, "1");
  if (UsesUnixSocket(*options_)) return;
  if (!options_->token.empty()) context.AddMetadata("authorization", "Bearer " + options_->token);
  route.AddHeaders(context);
}

absl::Status Connection::CallServer(const google::protobuf::Message& request, Attempt attempt,
                                    absl::Time deadline) {
  const uint64_t size = request.ByteSizeLong();
  if (size > kMaxMessageBytes) {
    return absl::OutOfRangeError(absl::StrCat("the request is ", FormatSize(size),
                                              ", and no server takes more than 1.5 GiB"));
  }
  const bool is_remote = !UsesUnixSocket(*options_);
  Route route(is_remote ? &request : nullptr, options_->farm_server);
  bool was_lost = false;
  const auto send = [&]() -> absl::Status {
    was_lost = false;
    MLIRD_ASSIGN_OR_RETURN(const ChannelPointer channel, Channel());
    const v1::Job* const job = JobOf(request);
    route.BeginAttempt();
    grpc::Status status = job == nullptr ? grpc::Status::OK : UploadBlobs(*job, channel, route);
    if (status.ok()) {
      grpc::ClientContext context;
      const Cancellation::Watch watch(context);
      if (deadline != absl::InfiniteFuture()) context.set_deadline(absl::ToChronoTime(deadline));
      AddHeaders(route, context);
      if (is_remote && size > kKiB) context.set_compression_algorithm(GRPC_COMPRESS_GZIP);
      status = job != nullptr && job->has_open() ? SendAtMostOnce(channel, context, attempt)
                                                 : attempt(channel, context);
    }
    was_lost = is_remote && WasLostBehindProxy(request, status);
    if (was_lost) return absl::AbortedError(status.error_message());
    // gRPC's words for a call that the server has not begun.
    if (status.error_message() == "Server Threadpool Exhausted") {
      return absl::UnavailableError("the server has as many calls as its 'ulimit -u' lets it");
    }
    // A new connection may also lead to another server, behind a proxy or after a restart.
    if (status.error_code() == grpc::StatusCode::UNAVAILABLE) Forget(channel);
    return Explain(status);
  };
  // Losses are counted, not timed: a long job can meet two, and one job must not kill a whole farm.
  for (int losses = 1;; ++losses) {
    absl::Status status = RetryWhileUnavailable(options_->retry_time, deadline, send);
    if (!was_lost) return status;
    if (losses == kMaxLosses || options_->retry_time == absl::ZeroDuration()) {
      return absl::UnavailableError(absl::StrCat(
          options_->server, " lost the call with the server that had it: ", status.message()));
    }
    absl::SleepFor(absl::Milliseconds(50) * losses);
  }
}

absl::Status Connection::CallBriefly(const google::protobuf::Message& request, Attempt attempt) {
  const absl::Status status =
      Call(request, [&](const ChannelPointer& channel, grpc::ClientContext& context) {
        context.set_deadline(absl::ToChronoTime(absl::Now() + kBriefTime));
        return attempt(channel, context);
      });
  return absl::IsDeadlineExceeded(status) ? NoAnswerError(*options_, kBriefTime) : status;
}

absl::StatusOr<bool> Connection::IsToOwnServer() {
  MLIRD_RETURN_IF_ERROR(options_.status());
  if (!UsesUnixSocket(*options_)) return false;
  const absl::Status status = RetryWhileUnavailable(options_->retry_time, absl::InfiniteFuture(),
                                                    [&] { return Channel().status(); });
  if (absl::IsUnavailable(status) && FallsBack(*options_)) return false;
  MLIRD_RETURN_IF_ERROR(status);
  const absl::MutexLock lock(&mutex_);
  return is_own_;
}

}  // namespace mlird
