// Kernels that take one row through several groups.

#ifndef HC_CODEGEN_ROWS_H
#define HC_CODEGEN_ROWS_H

#include "lib/Codegen/Fusion.h"

namespace hc {

/// Lets neighbouring groups that work row by row share a kernel, and moves what
/// passes only between them into each thread's scratch. It may move groups.
void joinRows(std::vector<Group> &groups, const Machine &machine,
              Program &program);

/// A row goes from memory to the cache, is worked on, and goes back. So that
/// the processor need not wait at either end, the busiest group fetches the
/// large buffers meanwhile.
struct RowTraffic {
  const Group *busiest = nullptr;
  /// Buffers that are nothing but their rows, with 1 if it is the next row that
  /// is wanted.
  llvm::MapVector<Buffer *, int64_t> streams;
};
RowTraffic findRowTraffic(ArrayRef<Group> groups, const Machine &machine,
                          const Program &program);

/// The tensors in memory that the kernel of `root` reads. For each it gives how
/// many leading axes are read only at the index that is written. `visit` sees
/// the ops on the way.
llvm::MapVector<Value, size_t>
findSources(Operation *root, const Program &program,
            function_ref<void(Operation *)> visit = {});

} // namespace hc

#endif
