#include "test/support/test_server.h"

#include <csignal>

#include "absl/strings/match.h"

namespace mlird::testing {

TestServer::TestServer(TestServerOptions options) : options_(std::move(options)) {
  Restart();
  client_ = std::make_unique<Client>(ClientOptions{.server = address()});
}

TestServer::~TestServer() {
  if (!process_->HasExited()) {
    client_->StopServer(absl::ZeroDuration()).IgnoreError();
    client_->Disconnect();
    if (!Eventually([&] { return process_->HasExited(); })) Die("the server does not stop");
  }
  if (absl::StrContains(process_->ErrorSoFar(), "Sanitizer")) Die(process_->ErrorSoFar());
}

void TestServer::Restart() {
  process_.reset();
  std::vector<std::string> argv = {BuiltProgram("mlird-server"), "--listen", address()};
  if (options_.test_worker) argv.insert(argv.end(), {"--worker", TestWorkerProgram()});
  if (!options_.tcp.empty()) argv.insert(argv.end(), {"--listen", options_.tcp});
  argv.insert(argv.end(), options_.flags.begin(), options_.flags.end());
  process_ = std::make_unique<Process>(
      RunSpec{.argv = argv, .environment = {"MLIRD_HOME=" + home_.path()}});

  constexpr std::string_view kReady = "listening on ";
  const std::string last =
      options_.tcp.empty() ? "unix:" : options_.tcp.substr(0, options_.tcp.rfind(':'));
  std::string log;
  size_t start = std::string::npos;
  Eventually([&] {
    log = process_->ErrorSoFar();
    start = log.find(std::string(kReady) + last);
    return start != std::string::npos || process_->HasExited();
  });
  if (start == std::string::npos) Die("the server did not start: " + process_->ErrorSoFar());
  start += kReady.size();
  if (!options_.tcp.empty()) options_.tcp = log.substr(start, log.find('\n', start) - start);
}

pid_t TestServer::WorkerPid() { return Must(client_->GetStatus()).workers(0).pid(); }

v1::JobResult TestServer::Run(const std::string& pipeline, const std::string& input) {
  return Must(client_->Compile(PipelineJob(pipeline, input)));
}

RunSpec TestServer::Spec(std::vector<std::string> argv, const std::string& input) const {
  argv[0] = BuiltProgram(argv[0]);
  return {.argv = std::move(argv),
          .input = input,
          .folder = files_.path(),
          .environment = {"MLIRD_SERVER=" + address(), "MLIRD_HOME=" + home_.path()}};
}

Finished TestServer::Command(std::vector<std::string> argv, const std::string& input) const {
  return RunProgram(Spec(std::move(argv), input));
}

v1::Job PipelineJob(const std::string& pipeline, const std::string& input) {
  v1::Job job;
  job.set_input_name("input.mlir");
  job.set_input(input);
  job.set_pipeline(pipeline);
  return job;
}

}  // namespace mlird::testing
