// Plugins on a stock command line.

#ifndef MLIRD_LIB_JOB_PLUGINS_H_
#define MLIRD_LIB_JOB_PLUGINS_H_

#include <string>
#include <vector>

#include "lib/job/command_line.h"
#include "mlird/v1/toolchain_service.pb.h"

namespace mlird {

// Whether `word` is --load-pass-plugin or --load-dialect-plugin, with or without its value.
bool IsPluginFlag(absl::string_view word);

// The flags with which the toolchain's program, run by hand, loads the toolchain's plugins.
std::vector<std::string> PluginFlags(const v1::Toolchain& toolchain);

// The paths of the plugins that `line` loads besides those.
std::vector<std::string> NamedPlugins(const CommandLine& line, const v1::Toolchain& toolchain = {});

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_PLUGINS_H_
