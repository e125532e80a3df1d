// Ops that are cheaper to repeat than to store.

#ifndef HC_CODEGEN_LIGHTOPS_H
#define HC_CODEGEN_LIGHTOPS_H

#include "dialect/Dialect.h"

namespace hc {

/// Whether `op` is a function, such as exp, that takes many instructions.
bool isElementary(Operation *op);

/// The ops that read no more memory than their result would take, with little
/// arithmetic on the way from it.
DenseSet<Operation *> findLightOps(Block &body);

} // namespace hc

#endif
