// Chromium has chromedriver in front of it. Debian has no such program for Firefox, which takes the
// same commands on a socket of its own, as JSON with its length in front.

#include "test/support/browser.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <utility>

#include "absl/strings/str_cat.h"

namespace mlird::testing {
namespace {

using nlohmann::json;

// Not valid while nothing listens there.
Descriptor Connect(int port) {
  Descriptor connection(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address = {};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  if (connect(connection.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0)
    return {};
  return connection;
}

json MoveTo(int x, int y) { return {{"type", "pointerMove"}, {"x", x}, {"y", y}}; }
json Button(const char* type) { return {{"type", type}, {"button", 0}}; }
json Key(const char* type, const std::string& key) { return {{"type", type}, {"value", key}}; }

}  // namespace

std::string Browser::ProgramOf(Kind kind) {
  return kind == Kind::kChromium ? "chromedriver" : "firefox-esr";
}

bool Browser::IsInstalled(Kind kind) {
  return RunProgram({.argv = {"sh", "-c", "command -v " + ProgramOf(kind)}}).status == 0;
}

Browser::Browser(Kind kind) : kind_(kind) {
  folder_.Write("downloads/.keep", "");
  kind == Kind::kChromium ? StartChromium() : StartFirefox();
}

Browser::~Browser() { Quit(); }

void Browser::Quit() {
  if (std::exchange(has_quit_, true)) return;
  Call("Marionette:Quit", "");
  if (kind_ == Kind::kFirefox) process_->Wait();
}

void Browser::GiveUp(const std::string& why) {
  if (kind_ == Kind::kFirefox || !session_.empty()) Quit();
  process_.reset();
  Die(why);
}

void Browser::StartChromium() {
  process_ =
      std::make_unique<Process>(RunSpec{.argv = {ProgramOf(kind_), absl::StrCat("--port=", port_)},
                                        .environment = {"HOME=" + folder_.path()}});
  if (!Eventually([&] { return Connect(port_).valid(); })) Die(process_->ErrorSoFar());
  json flags = {"--headless",
                "--disable-gpu",
                "--disable-component-update",
                "--no-proxy-server",
                "--host-resolver-rules=MAP * ~NOTFOUND",
                "--user-data-dir=" + folder_ / "profile"};
  if (geteuid() == 0) flags.push_back("--no-sandbox");
  json capabilities;
  capabilities["capabilities"]["alwaysMatch"]["goog:chromeOptions"] = {
      {"args", flags}, {"prefs", {{"download.default_directory", downloads()}}}};
  session_ = "/" + Call("NewSession", "", capabilities)["sessionId"].get<std::string>();
}

void Browser::StartFirefox() {
  const json settings = {{"marionette.port", port_},
                         {"network.dns.disabled", true},
                         {"network.proxy.type", 0},
                         {"browser.download.folderList", 2},
                         {"browser.download.alwaysOpenPanel", false},
                         {"browser.download.dir", downloads()}};
  std::string text;
  for (const auto& setting : settings.items()) {
    absl::StrAppend(&text, "user_pref(\"", setting.key(), "\", ", setting.value().dump(), ");\n");
  }
  folder_.Write("profile/user.js", text);
  process_ =
      std::make_unique<Process>(RunSpec{.argv = {ProgramOf(kind_), "--headless", "--marionette",
                                                 "--no-remote", "--profile", folder_ / "profile"},
                                        .environment = {"HOME=" + folder_.path()}});
  if (!Eventually([&] { return (socket_ = Connect(port_)).valid(); })) Die(process_->ErrorSoFar());
  ReadFromFirefox();  // Its greeting.
  Call("WebDriver:NewSession", "");
}

json Browser::ReadFromFirefox() {
  std::string length;
  for (char c = 0; read(socket_.get(), &c, 1) == 1 && c != ':';) length += c;
  std::string text(std::strtoul(length.c_str(), nullptr, 10), '\0');
  if (text.empty() ||
      recv(socket_.get(), text.data(), text.size(), MSG_WAITALL) != std::ssize(text)) {
    Die("Firefox has gone: " + process_->ErrorSoFar());
  }
  return json::parse(text);
}

json Browser::Call(const std::string& name, const std::string& path, const json& parameters) {
  if (kind_ == Kind::kFirefox) {
    const std::string request = json::array({0, 1, name, parameters}).dump();
    if (!WriteAll(socket_.get(), absl::StrCat(request.size(), ":", request)).ok())
      Die("Firefox has gone");
    const json answer = ReadFromFirefox();
    if (!answer[2].is_null()) GiveUp(absl::StrCat(name, ": ", answer[2].dump()));
    return answer[3].contains("value") ? answer[3]["value"] : answer[3];
  }
  const bool ends_session = path.empty() && !session_.empty();
  const Finished answer =
      RunProgram({.argv = {"curl", "-sS", "--noproxy", "*", "--fail-with-body", "-X",
                           ends_session ? "DELETE" : "POST", "--json", "@-",
                           absl::StrCat("http://127.0.0.1:", port_, "/session", session_, path)},
                  .input = parameters.dump()});
  if (answer.status != 0) GiveUp(absl::StrCat(name, ": ", answer.output, answer.error));
  return json::parse(answer.output)["value"];
}

void Browser::Resize(int width, int height) {
  const json frame = Run("return [outerWidth - innerWidth, outerHeight - innerHeight]");
  Call("WebDriver:SetWindowRect", "/window/rect",
       {{"width", width + frame[0].get<int>()}, {"height", height + frame[1].get<int>()}});
}

void Browser::Open(const std::string& url) { Call("WebDriver:Navigate", "/url", {{"url", url}}); }
void Browser::Reload() { Call("WebDriver:Refresh", "/refresh"); }
void Browser::Back() { Call("WebDriver:Back", "/back"); }

json Browser::Run(const std::string& script) {
  return Call("WebDriver:ExecuteScript", "/execute/sync",
              {{"script", script}, {"args", json::array()}});
}

void Browser::Perform(const std::string& type, const json& actions, const std::string& held) {
  const auto perform = [&](const std::string& device, const json& list) {
    const json source = {{"type", device}, {"id", device}, {"actions", list}};
    Call("WebDriver:PerformActions", "/actions", {{"actions", json::array({source})}});
  };
  if (!held.empty()) perform("key", json::array({Key("keyDown", held)}));
  perform(type, actions);
  if (!held.empty()) perform("key", json::array({Key("keyUp", held)}));
}

void Browser::Press(const std::string& keys, const std::string& held) {
  json actions = json::array();
  for (size_t start = 0, end = 0; start < keys.size(); start = end) {
    for (++end; end < keys.size() && (keys[end] & 0xC0) == 0x80;) ++end;  // One character of UTF-8.
    for (const char* type : {"keyDown", "keyUp"})
      actions.push_back(Key(type, keys.substr(start, end - start)));
  }
  Perform("key", actions, held);
}

void Browser::Click(const json& point, const std::string& held) {
  Perform("pointer", {MoveTo(point[0], point[1]), Button("pointerDown"), Button("pointerUp")},
          held);
}

void Browser::Drag(const json& point, int right, int down) {
  const int x = point[0];
  const int y = point[1];
  Perform("pointer",
          {MoveTo(x, y), Button("pointerDown"), MoveTo(x + right / 2, y + down / 2),
           MoveTo(x + right, y + down), Button("pointerUp")},
          "");
}

}  // namespace mlird::testing
