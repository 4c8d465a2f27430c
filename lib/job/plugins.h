// Plugins on a stock command line.

#ifndef MLIRD_LIB_JOB_PLUGINS_H_
#define MLIRD_LIB_JOB_PLUGINS_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "mlird/v1/toolchain_service.pb.h"

namespace mlird {

// Whether `word` is --load-pass-plugin or --load-dialect-plugin, with or without its value.
bool IsPluginFlag(absl::string_view word);

// The flags with which the toolchain's program, run by hand, loads the toolchain's plugins.
std::vector<std::string> PluginFlags(const v1::Toolchain& toolchain);

// Takes those flags out.
std::vector<std::string> WithoutOwnPlugins(std::vector<std::string> arguments,
                                           const v1::Toolchain& toolchain);

// The paths of the plugins that a command line loads. Response files are not looked into.
std::vector<std::string> NamedPlugins(const std::vector<std::string>& arguments);

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_PLUGINS_H_
