#ifndef MLIRD_SERVER_NET_TOKENS_H_
#define MLIRD_SERVER_NET_TOKENS_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "lib/base/call.h"

namespace mlird {

// Bearer tokens and whose they are. No error holds a token. Thread-safe, as it never changes.
class TokenTable {
 public:
  // Each line is "NAME TOKEN" or "NAME TOKEN admin", or is empty or starts with "#".
  static absl::StatusOr<TokenTable> Parse(absl::string_view text);

  // `authorization` is the header's value: "Bearer TOKEN".
  absl::StatusOr<Caller> Identify(absl::string_view authorization) const;

 private:
  // By the token's SHA-256, so that the time of a look-up says nothing about the tokens.
  std::map<std::string, Caller> callers_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_NET_TOKENS_H_
