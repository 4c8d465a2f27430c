#include "test/support/certificates.h"

#include <sys/stat.h>

namespace mlird::testing {

Authority::Authority() {
  chmod(folder_.path().c_str(), 0755);
  Make("ca", {});
}

Authority::Identity Authority::Issue(const std::string& common_name) const {
  return Make(common_name, {"-CA", certificate(), "-CAkey", folder_ / "ca.key", "-addext",
                            "subjectAltName=DNS:localhost,IP:127.0.0.1", "-addext",
                            "basicConstraints=CA:FALSE"});
}

Authority::Identity Authority::Make(const std::string& name, std::vector<std::string> flags) const {
  Identity identity = {.certificate = folder_ / (name + ".pem"), .key = folder_ / (name + ".key")};
  flags.insert(flags.begin(),
               {"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                "-nodes", "-days", "2", "-subj", "/CN=" + name, "-out", identity.certificate,
                "-keyout", identity.key});
  const Finished made = RunProgram({.argv = flags});
  if (made.status != 0) Die("openssl failed: " + made.error);
  for (const std::string& file : {identity.certificate, identity.key}) chmod(file.c_str(), 0644);
  return identity;
}

}  // namespace mlird::testing
