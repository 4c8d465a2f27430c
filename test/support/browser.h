// A headless browser, driven through WebDriver as a person would drive it: with the mouse and the
// keyboard. Where it cannot do what it is told, it aborts.

#ifndef MLIRD_TEST_SUPPORT_BROWSER_H_
#define MLIRD_TEST_SUPPORT_BROWSER_H_

#include <memory>
#include <string>

#include "nlohmann/json.hpp"
#include "test/support/programs.h"

namespace mlird::testing {

// WebDriver's codes for the keys that have no character.
namespace key {
inline constexpr char kTab[] = "\uE004";
inline constexpr char kEnter[] = "\uE006";
inline constexpr char kShift[] = "\uE008";
inline constexpr char kControl[] = "\uE009";
inline constexpr char kEscape[] = "\uE00C";
inline constexpr char kEnd[] = "\uE010";
inline constexpr char kLeft[] = "\uE012";
inline constexpr char kUp[] = "\uE013";
inline constexpr char kRight[] = "\uE014";
inline constexpr char kDown[] = "\uE015";
}  // namespace key

class Browser {
 public:
  enum class Kind { kChromium, kFirefox };

  // The program that it takes, for a test to say that it is missing.
  static std::string ProgramOf(Kind kind);
  static bool IsInstalled(Kind kind);

  explicit Browser(Kind kind);
  Browser(const Browser&) = delete;
  ~Browser();

  // Where it puts what a page saves.
  std::string downloads() const { return folder_ / "downloads"; }

  // Of what a page can use.
  void Resize(int width, int height);
  void Open(const std::string& url);
  void Reload();
  void Back();

  // `script` is the body of a function, which may return a promise.
  nlohmann::json Run(const std::string& script);

  // Presses each key in turn, and `held` all the while.
  void Press(const std::string& keys, const std::string& held = "");
  // These take a point of the viewport, as [x, y].
  void Click(const nlohmann::json& point, const std::string& held = "");
  void Drag(const nlohmann::json& point, int right, int down);

 private:
  // A command by its name in Firefox's own protocol, and by its path in the standard one.
  nlohmann::json Call(const std::string& name, const std::string& path,
                      const nlohmann::json& parameters = nlohmann::json::object());
  nlohmann::json ReadFromFirefox();
  void Quit();
  // Leaves no browser running.
  [[noreturn]] void GiveUp(const std::string& why);
  void StartChromium();
  void StartFirefox();
  void Perform(const std::string& type, const nlohmann::json& actions, const std::string& held);

  const Kind kind_;
  const TempFolder folder_;
  const int port_ = FreePort();
  std::unique_ptr<Process> process_;
  Descriptor socket_;
  std::string session_;
  bool has_quit_ = false;
};

}  // namespace mlird::testing

#endif  // MLIRD_TEST_SUPPORT_BROWSER_H_
