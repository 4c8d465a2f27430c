// Sizes, times, addresses and the tokens file.

#include "lib/base/network.h"
#include "lib/base/units.h"
#include "server/net/tokens.h"
#include "test/fuzz/fuzz.h"

void mlird::testing::Fuzz(const std::string& input) {
  if (const auto size = ParseSize(input); size.ok())
    Require(*size > 0 && !FormatSize(*size).empty());
  if (const auto time = ParseDuration(input); time.ok()) Require(*time > absl::ZeroDuration());
  if (IsLoopback(input)) Require(SplitHostPort(input).ok());
  if (const auto tokens = TokenTable::Parse(input); tokens.ok()) {
    Require(!tokens->Identify("Bearer ").ok());
  }
}
