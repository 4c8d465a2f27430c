#include "client/render/output.h"

#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/render/exit_codes.h"
#include "client/render/json.h"
#include "google/protobuf/message.h"
#include "lib/base/descriptor.h"
#include "lib/base/process.h"
#include "lib/base/text.h"
#include "lib/wire/fields.h"
#include "nlohmann/json.hpp"

namespace mlird {
namespace {

using google::protobuf::Message;

bool WantsColor(int fd) {
  return isatty(fd) != 0 && GetEnvironment("NO_COLOR").empty() && GetEnvironment("TERM") != "dumb";
}

// The members of the message's JSON object, without its braces.
std::string JsonMembers(const Message& message) {
  const std::string json = MessageJson(message, /*is_indented=*/true);
  constexpr size_t kBraces = sizeof "{\n\n}\n" - 1;
  return json.size() > kBraces ? json.substr(2, json.size() - kBraces) : "";
}

}  // namespace

absl::Status Console::Print(absl::string_view text) const {
  absl::Status status = WriteAll(output, text);
  if (status.ok()) return status;
  return absl::InvalidArgumentError(absl::StrCat("standard output: ", status.message()));
}

void Console::PrintToError(absl::string_view text) const { WriteAll(error, text).IgnoreError(); }

absl::Status Console::PrintContents(absl::string_view contents) const {
  return isatty(output) != 0 ? Print(ForTerminal(contents)) : Print(contents);
}

std::string Counted(uint64_t count, absl::string_view one, absl::string_view many) {
  return absl::StrCat(count, " ", count == 1 ? one : many);
}

absl::Status Console::PrintJson(const Message& response) const {
  std::vector<std::string> members;
  const auto* result = response.GetDescriptor()->FindFieldByName("result");
  if (result != nullptr && result->message_type() != nullptr && !result->is_repeated()) {
    const std::unique_ptr<Message> rest(response.New());
    rest->CopyFrom(response);
    rest->GetReflection()->ClearField(rest.get(), result);
    members = {JsonMembers(response.GetReflection()->GetMessage(response, result)),
               JsonMembers(*rest)};
  } else {
    members = {JsonMembers(response)};
  }
  std::erase(members, "");
  return Print(absl::StrCat("{\n", absl::StrJoin(members, ",\n"), "\n}\n"));
}

void Console::PrintError(const absl::Status& status, bool json) const {
  PrintToError(absl::StrCat("mlird: ", ErrorPainter()(Color::kRed, "error: "),
                            ForTerminal(status.message()), "\n"));
  if (!json) return;
  nlohmann::json object;
  object["error"]["code"] = absl::StatusCodeToString(status.code());
  object["error"]["message"] = ValidUtf8(std::string(status.message()));
  Print(object.dump(1) + "\n").IgnoreError();
}

Painter Console::OutputPainter() const { return Painter(WantsColor(output)); }
Painter Console::ErrorPainter() const { return Painter(WantsColor(error)); }

std::string Painter::operator()(Color color, absl::string_view text) const {
  constexpr const char* kCodes[] = {"1", "2", "1;31", "1;32", "1;33", "1;34", "1;35", "1;36"};
  if (!enabled_) return ForTerminal(text);
  return absl::StrCat("\033[", kCodes[static_cast<int>(color)], "m", ForTerminal(text), "\033[0m");
}

}  // namespace mlird
