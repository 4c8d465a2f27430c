#include "lib/job/plugins.h"

#include <algorithm>

namespace mlird {

bool IsPluginFlag(absl::string_view word) {
  const absl::string_view name = FlagName(word);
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

std::vector<std::string> NamedPlugins(const CommandLine& line, const v1::Toolchain& toolchain) {
  std::vector<std::string> paths;
  for (const std::string& flag : line.flags) {
    if (IsPluginFlag(flag) && std::ranges::count(PluginFlags(toolchain), flag) == 0)
      paths.emplace_back(FlagValue(flag));
  }
  return paths;
}

}  // namespace mlird
