#ifndef MLIRD_SERVER_CACHE_CHECKOUT_H_
#define MLIRD_SERVER_CACHE_CHECKOUT_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "mlird/v1/result.pb.h"

namespace mlird {

// The folders by which a job tells where its caller's files are: its working directory, and those
// of the inputs that it names by absolute paths. Jobs that differ only in those can share a result
// that does not depend on them. Immutable. Runs in the server.
class Checkout {
 public:
  Checkout() = default;
  // Empty if the job uses such a folder's path in any other way, as in its IR.
  explicit Checkout(const v1::Job& job);

  bool empty() const { return folders_.empty(); }
  const std::vector<std::string>& folders() const { return folders_; }
  // Whether the job names a file by a path through one of them.
  bool is_in_names() const { return is_in_names_; }

  // `text` with a mark in place of each folder. Different texts stay different.
  std::string Hide(absl::string_view text) const;

  // Whether one of the folders is in `bytes`, or in `result` anywhere but in its stock command.
  bool IsIn(absl::string_view bytes) const;
  bool IsShownIn(const v1::JobResult& result) const;

  // A stock command that starts with `arguments`, in a form that is the same for every checkout.
  std::string HideCommand(const std::vector<std::string>& arguments,
                          absl::string_view command) const;
  std::string ShowCommand(absl::string_view hidden) const;

 private:
  std::vector<std::string> folders_;
  bool is_in_names_ = false;
  // Each text to hide, and its mark.
  std::vector<std::pair<std::string, std::string>> marks_ = {
      {std::string(1, '\0'), std::string(2, '\0')}};
};

}  // namespace mlird

#endif  // MLIRD_SERVER_CACHE_CHECKOUT_H_
