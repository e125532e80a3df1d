#ifndef HC_PAIRNET_COMMANDS_H
#define HC_PAIRNET_COMMANDS_H

#include "lib/PairNet/Fit.h"

#include <string>

namespace hc::pairnet {

struct Flags {
  std::string table, folder, predictions;
  /// The CSV's decimal mark, or 0 to find it out.
  char decimal = 0;
  std::vector<std::string> targets, ignored;
  bool classify = false;
  Options options;
};

void runFit(const Flags &flags);
void runPredict(const Flags &flags);

} // namespace hc::pairnet

#endif
