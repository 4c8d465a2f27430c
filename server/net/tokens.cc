#include "server/net/tokens.h"

#include <openssl/sha.h>

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/base/encoding.h"

namespace mlird {
namespace {

constexpr size_t kMinTokenLength = 16;

std::string Digest(absl::string_view token) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

}  // namespace

absl::StatusOr<TokenTable> TokenTable::Parse(absl::string_view text) {
  text = WithoutByteOrderMark(text);
  TokenTable table;
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    const auto bad_line = [&](absl::string_view why) {
      return absl::InvalidArgumentError(absl::StrCat("line ", number, " ", why));
    };
    const std::vector<absl::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    if (words.empty() || words[0].front() == '#') continue;
    const bool is_administrator = words.size() == 3 && words[2] == "admin";
    if (words.size() != 2 && !is_administrator) {
      return bad_line("is not 'NAME TOKEN' or 'NAME TOKEN admin'");
    }
    if (words[1].size() < kMinTokenLength || !std::ranges::all_of(words[1], absl::ascii_isgraph)) {
      return bad_line(absl::StrCat("needs a token of ", kMinTokenLength,
                                   " or more ASCII characters; 'openssl rand -hex 24' makes one"));
    }
    const Caller caller = {.name = absl::StrCat("token:", words[0]),
                           .is_administrator = is_administrator};
    if (!table.callers_.emplace(Digest(words[1]), caller).second) {
      return bad_line("repeats the token of an earlier line");
    }
  }
  if (table.callers_.empty()) return absl::InvalidArgumentError("it holds no token");
  return table;
}

absl::StatusOr<Caller> TokenTable::Identify(absl::string_view authorization) const {
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) {
    return absl::UnauthenticatedError(
        "this server asks for a bearer token; set MLIRD_TOKEN or MLIRD_TOKEN_FILE");
  }
  const auto found = callers_.find(Digest(authorization.substr(kScheme.size())));
  if (found == callers_.end())
    return absl::UnauthenticatedError("the server does not know this token");
  return found->second;
}

}  // namespace mlird
