// Compiles one file on the server that MLIRD_SERVER names: cpp_client FILE PIPELINE

#include <iostream>

#include "mlird/client.h"
#include "mlird/jobs.h"

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: cpp_client FILE PIPELINE\n";
    return 2;
  }
  const absl::StatusOr<mlird::v1::Job> job = mlird::MakePipelineJob(argv[1], argv[2]);
  if (!job.ok()) {
    std::cerr << job.status() << "\n";
    return 2;
  }
  mlird::Client client;
  const absl::StatusOr<mlird::v1::JobResult> result = client.Compile(*job);
  if (!result.ok()) {
    std::cerr << result.status() << "\n";
    return 5;
  }
  for (const mlird::v1::Diagnostic& diagnostic : result->diagnostics()) {
    std::cerr << "line " << diagnostic.location().line() << ": " << diagnostic.message() << "\n";
  }
  std::cout << result->output();
  return result->outcome() == mlird::v1::OUTCOME_OK ? 0 : 1;
}
