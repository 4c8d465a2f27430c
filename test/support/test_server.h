#ifndef MLIRD_TEST_SUPPORT_TEST_SERVER_H_
#define MLIRD_TEST_SUPPORT_TEST_SERVER_H_

#include <memory>
#include <string>
#include <vector>

#include "mlird/client.h"
#include "test/support/programs.h"

namespace mlird::testing {

struct TestServerOptions {
  // More flags for mlird-server.
  std::vector<std::string> flags;
  // Whether its mlir-opt has the passes in test/worker/.
  bool test_worker = true;
  // Also listen on this, such as "127.0.0.1:0".
  std::string tcp;
  // Where the test runs as root: run the server as user "nobody".
  bool as_another_user = false;
  // Its MLIRD_HOME, if that is not to be a new temporary folder.
  std::string state_folder;
  // More variables for it, as NAME=VALUE.
  std::vector<std::string> environment;
};

// A real server and worker, on a socket in a temporary folder, which is also its MLIRD_HOME.
class TestServer {
 public:
  explicit TestServer(TestServerOptions options = {});
  ~TestServer();

  // After the server was killed or stopped: starts another on the same folder and port.
  void Restart();

  Client& client() { return *client_; }
  Process& process() { return *process_; }
  pid_t WorkerPid();
  // A folder for the test's own files, in which Command() runs.
  const TempFolder& files() const { return files_; }
  const TempFolder& home() const { return home_; }
  std::string address() const { return "unix:" + home_ / "server.sock"; }
  // With the port that it got.
  const std::string& tcp_address() const { return options_.tcp; }

  v1::JobResult Run(const std::string& pipeline, const std::string& input);

  // `argv` starts with the name of one of the built programs, such as "mlird".
  RunSpec Spec(std::vector<std::string> argv, const std::string& input = "") const;
  Finished Command(std::vector<std::string> argv, const std::string& input = "") const;

 private:
  TestServerOptions options_;
  TempFolder home_;
  TempFolder files_;
  std::unique_ptr<Process> process_;
  std::unique_ptr<Client> client_;
};

v1::Job PipelineJob(const std::string& pipeline, const std::string& input);

}  // namespace mlird::testing

#endif  // MLIRD_TEST_SUPPORT_TEST_SERVER_H_
