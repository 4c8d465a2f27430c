#ifndef MLIRD_CLIENT_COMMANDS_DEPFILE_H_
#define MLIRD_CLIENT_COMMANDS_DEPFILE_H_

#include <string>

#include "absl/status/status.h"
#include "client/flags/command.h"
#include "mlird/v1/job.pb.h"

namespace mlird {

// --depfile: a Makefile rule that tells Ninja or Make which files a result was made from. A sealed
// job can read only what was sent with it, so the list is complete.
class Depfile {
 public:
  void AddTo(Flags& flags);

  // If so, the job has to be sealed.
  bool wanted() const { return !path_.empty(); }

  // `output` is the value of -o, and `pipeline_file` that of -p @FILE or else empty. Does nothing
  // unless wanted().
  absl::Status Write(const v1::Job& job, const std::string& output,
                     const std::string& pipeline_file, const Invocation& invocation) const;

 private:
  std::string path_;
  std::string target_;
  std::string base_;
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_COMMANDS_DEPFILE_H_
