// Kernels that take one row through several groups.

#ifndef HC_CODEGEN_ROWS_H
#define HC_CODEGEN_ROWS_H

#include "lib/Codegen/Fusion.h"

namespace hc {

/// Lets neighbouring groups that work row by row share a kernel, and moves what
/// passes only between them into each thread's scratch. It may move groups.
void joinRows(std::vector<Group> &groups, const Machine &machine,
              Program &program);

/// The tensors in memory that the kernel of `root` reads. For each it gives how
/// many leading axes are read only at the index that is written. `visit` sees
/// the ops on the way.
llvm::MapVector<Value, size_t>
findSources(Operation *root, const Program &program,
            function_ref<void(Operation *)> visit = {});

} // namespace hc

#endif
