// Chooses the order of each tensor's axes in memory.

#ifndef HC_CODEGEN_LAYOUT_H
#define HC_CODEGEN_LAYOUT_H

#include "lib/Codegen/Fusion.h"

namespace hc {

/// Gives `pixelsAttr` to the pools and depthwise layers that are better off
/// with the pixels innermost, and returns the ops whose channels are innermost.
DenseSet<Operation *> orientWindows(func::FuncOp function);

/// Places the function's arguments and the results of each root. For the sake
/// of updates, it may move groups and add some.
void placeTensors(func::FuncOp function, const Signature &signature,
                  std::vector<Group> &groups, const Machine &machine,
                  Program &program);

} // namespace hc

#endif
