#include "test/support/test_server.h"

#include <unistd.h>

#include <filesystem>

#include "absl/strings/match.h"

namespace mlird::testing {
namespace {

constexpr uid_t kNobody = 65534;

std::string CopyInto(const TempFolder& folder, const std::filesystem::path& program) {
  std::string copy = folder / program.filename();
  std::error_code error;
  std::filesystem::create_hard_link(std::filesystem::canonical(program), copy, error);
  if (!Exists(copy)) std::filesystem::copy_file(program, copy);
  return copy;
}

}  // namespace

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
  std::vector<std::string> argv = {
      BuiltProgram("mlird-server"), "--listen", address(), "--worker",
      options_.test_worker ? TestWorkerProgram() : BuiltProgram("mlird-worker")};
  if (options_.as_another_user && geteuid() == 0) {
    // That user may not be let into the build folder.
    argv[0] = CopyInto(home_, argv[0]);
    argv[4] = CopyInto(home_, argv[4]);
    CopyInto(home_, BuiltProgram("mlird-translate-worker"));
    CopyInto(home_, BuiltProgram("mlird-runner-worker"));
    if (chown(home_.path().c_str(), kNobody, kNobody) != 0) Die("cannot give a folder away");
    argv.insert(argv.begin(), {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"});
  }
  if (!options_.tcp.empty()) argv.insert(argv.end(), {"--listen", options_.tcp});
  argv.insert(argv.end(), options_.flags.begin(), options_.flags.end());
  const std::string state = options_.state_folder.empty() ? home_.path() : options_.state_folder;
  RunSpec spec = {.argv = argv, .environment = options_.environment};
  spec.environment.push_back("MLIRD_HOME=" + state);
  process_ = std::make_unique<Process>(spec);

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
