#ifndef MLIRD_TEST_SUPPORT_CERTIFICATES_H_
#define MLIRD_TEST_SUPPORT_CERTIFICATES_H_

#include <string>

#include "test/support/programs.h"

namespace mlird::testing {

// A certificate authority in a temporary folder, which every user may read.
class Authority {
 public:
  struct Identity {
    std::string certificate;
    std::string key;
  };

  Authority();

  std::string certificate() const { return folder_ / "ca.pem"; }
  // The certificate is good for localhost and 127.0.0.1.
  Identity Issue(const std::string& common_name) const;
  const TempFolder& folder() const { return folder_; }

 private:
  Identity Make(const std::string& name, std::vector<std::string> flags) const;

  TempFolder folder_;
};

}  // namespace mlird::testing

#endif  // MLIRD_TEST_SUPPORT_CERTIFICATES_H_
