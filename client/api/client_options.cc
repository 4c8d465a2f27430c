#include "mlird/client_options.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "lib/base/encoding.h"
#include "lib/base/network.h"
#include "lib/base/process.h"
#include "lib/base/units.h"

namespace mlird {
namespace {

std::string Variable(const char* name) {
  return std::string(absl::StripAsciiWhitespace(GetEnvironment(name)));
}

absl::Status BadVariable(const char* name, absl::string_view why) {
  return absl::InvalidArgumentError(absl::StrCat(name, ": ", why));
}

}  // namespace

absl::StatusOr<ClientOptions> ClientOptions::FromEnvironment() {
  ClientOptions options = {.server = Variable("MLIRD_SERVER"),
                           .token = Variable("MLIRD_TOKEN"),
                           .tls_ca_file = Variable("MLIRD_TLS_CA"),
                           .tls_certificate_file = Variable("MLIRD_TLS_CERT"),
                           .tls_key_file = Variable("MLIRD_TLS_KEY")};
  if (!options.server.empty() && !UnixSocketPath(options.server)) {
    const absl::Status status = SplitHostPort(options.server).status();
    if (!status.ok()) return BadVariable("MLIRD_SERVER", status.message());
  }
  if (const std::string path = Variable("MLIRD_TOKEN_FILE");
      options.token.empty() && !path.empty()) {
    const absl::StatusOr<std::string> text = ReadTextFile(path, 4 * kKiB);
    if (!text.ok()) return BadVariable("MLIRD_TOKEN_FILE", text.status().message());
    options.token = std::string(absl::StripAsciiWhitespace(*text));
  }
  if (!std::ranges::all_of(options.token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("the token has to be one word of ASCII, and nothing else");
  }
  if (const std::string tls = Variable("MLIRD_TLS"); !tls.empty()) {
    if (!absl::SimpleAtob(tls, &options.tls.emplace()))
      return BadVariable("MLIRD_TLS", "write 1 or 0");
  }
  if (const std::string fallback = Variable("MLIRD_FALLBACK");
      !fallback.empty() && fallback != "none") {
    if (fallback != "local")
      return BadVariable("MLIRD_FALLBACK", "'" + fallback + "' is unknown; write local or none");
    options.fall_back_to_local = true;
    if (!options.server.empty()) options.retry_time = absl::Milliseconds(500);
  }
  options.farm_server = Variable("MLIRD_FARM_SERVER");
  if (!std::ranges::all_of(options.farm_server, absl::ascii_isgraph)) {
    return BadVariable("MLIRD_FARM_SERVER", "write a name from 'mlird farm', such as mlird2");
  }
  if (const std::string time = Variable("MLIRD_RETRY_TIME"); !time.empty()) {
    const absl::StatusOr<absl::Duration> parsed =
        time == "0" ? absl::ZeroDuration() : ParseDuration(time);
    if (!parsed.ok()) return BadVariable("MLIRD_RETRY_TIME", parsed.status().message());
    options.retry_time = *parsed;
  }
  return options;
}

}  // namespace mlird
