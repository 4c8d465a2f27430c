#ifndef MLIRD_CLIENT_FLAGS_PROGRAM_FLAGS_H_
#define MLIRD_CLIENT_FLAGS_PROGRAM_FLAGS_H_

#include "client/flags/emit_flags.h"
#include "client/flags/job_flags.h"
#include "mlird/v1/run_service.pb.h"

namespace mlird {

// The part of a command line that says what the program is, and how it is called.
class ProgramFlags {
 public:
  void AddTo(Flags& flags);

  // Reads the job's files and the inputs.
  absl::Status Fill(const Invocation& invocation, v1::Job& job, v1::ProgramCall& call) const;

 private:
  JobFlags job_flags_;
  EmitFlags code_flags_;
  std::string entry_;
  std::vector<std::string> inputs_;
  std::vector<std::string> libraries_;
  int64_t seed_ = 0;
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_FLAGS_PROGRAM_FLAGS_H_
