// What the command lines of hc-run and hc-train share.
#ifndef HC_TOOLS_COMMON_TOOL_H
#define HC_TOOLS_COMMON_TOOL_H

#include "common/Timing.h"

#include <optional>
#include <vector>

namespace CLI {
class App;
}

namespace hc::rt {

struct CommonFlags {
  std::string model;
  std::optional<std::string> weights;
  std::vector<std::string> inputs;
  hc_options options{};
  TimingFlags timing;
  /// Each tool declares these itself, in its own words.
  std::optional<uint64_t> seed;
  std::optional<std::string> labels;
};

/// Parses the common flags and those that `declare` adds, and calls `run`.
/// Returns the exit code, having printed any error.
int runTool(const char *name, const char *summary, std::span<char *> arguments,
            CommonFlags &flags, const std::function<void(CLI::App &)> &declare,
            const std::function<void()> &run);

} // namespace hc::rt

#endif
