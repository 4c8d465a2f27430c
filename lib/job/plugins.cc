#include "lib/job/plugins.h"

#include "absl/strings/strip.h"

namespace mlird {

bool IsPluginFlag(absl::string_view word) {
  if (!absl::ConsumePrefix(&word, "--") && !absl::ConsumePrefix(&word, "-")) return false;
  const absl::string_view name = word.substr(0, word.find('='));
  return name == "load-pass-plugin" || name == "load-dialect-plugin";
}

std::vector<std::string> PluginFlags(const v1::Toolchain& toolchain) {
  std::vector<std::string> flags;
  flags.reserve(toolchain.dialect_plugins_size() + toolchain.pass_plugins_size());
  for (const std::string& path : toolchain.dialect_plugins()) {
    flags.push_back("--load-dialect-plugin=" + path);
  }
  for (const std::string& path : toolchain.pass_plugins()) {
    flags.push_back("--load-pass-plugin=" + path);
  }
  return flags;
}

std::vector<std::string> WithoutOwnPlugins(std::vector<std::string> arguments,
                                           const v1::Toolchain& toolchain) {
  for (const std::string& flag : PluginFlags(toolchain)) std::erase(arguments, flag);
  return arguments;
}

std::vector<std::string> NamedPlugins(const std::vector<std::string>& arguments) {
  std::vector<std::string> paths;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!IsPluginFlag(arguments[i])) continue;
    if (const size_t equals = arguments[i].find('='); equals != std::string::npos) {
      paths.push_back(arguments[i].substr(equals + 1));
    } else if (i + 1 < arguments.size()) {
      paths.push_back(arguments[++i]);
    }
  }
  return paths;
}

}  // namespace mlird
