#ifndef MLIRD_TEST_SUPPORT_TEST_FARM_H_
#define MLIRD_TEST_SUPPORT_TEST_FARM_H_

#include <string>
#include <vector>

#include "mlird/client_options.h"
#include "test/support/programs.h"

namespace mlird::testing {

// What scripts/farm starts: real servers, HAProxy and Redis, on free ports of loopback.
class TestFarm {
 public:
  // Whether HAProxy and Redis are installed.
  static bool CanRun();

  TestFarm(int servers, const std::vector<std::string>& server_flags);
  ~TestFarm();

  // For an administrator, through the proxy. `server` is empty, or such as "mlird2".
  ClientOptions Options(const std::string& server = "") const;
  // As TestServer::Spec().
  RunSpec Spec(std::vector<std::string> argv, const std::string& input = "") const;

  // `name` is "haproxy", "redis" or a server's.
  pid_t Pid(const std::string& name) const;
  std::string Log(const std::string& name) const { return Contents(state_ / (name + ".log")); }
  const TempFolder& files() const { return files_; }

 private:
  TempFolder state_;
  TempFolder files_;
  Process script_;
  std::string address_;
};

}  // namespace mlird::testing

#endif  // MLIRD_TEST_SUPPORT_TEST_FARM_H_
