// share/lit/mlird.cfg.py puts links to the drop-ins in the place of a suite's tools. Beside a link
// NAME, the link .NAME points at the program that it stands for, and the file .tally gets a line
// for each call.

#ifndef MLIRD_CLIENT_DROP_IN_LIT_LINK_H_
#define MLIRD_CLIENT_DROP_IN_LIT_LINK_H_

#include <optional>
#include <string>

#include "absl/status/status.h"

namespace mlird {

class LitLink {
 public:
  // The one that this process was started through, if any.
  static std::optional<LitLink> OfThisProcess();

  // Empty where the drop-in is to choose the compiler as usual.
  const std::string& program() const { return program_; }

  // Counts the call. Where the server has refused the program, it then becomes that program, and
  // does not return.
  void Settle(const absl::Status& served, char** argv) const;

 private:
  std::string folder_;
  std::string name_;
  std::string program_;
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_DROP_IN_LIT_LINK_H_
