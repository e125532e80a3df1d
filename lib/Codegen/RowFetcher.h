// A row comes from memory, is worked on, and goes back. So that the processor
// need not wait at either end, the busiest group of a row kernel fetches the
// next row's operands and this row's results meanwhile.

#ifndef HC_CODEGEN_ROWFETCHER_H
#define HC_CODEGEN_ROWFETCHER_H

#include "lib/Codegen/Fusion.h"
#include "lib/Codegen/KernelBuilder.h"

namespace hc {

class RowFetcher {
public:
  RowFetcher(ArrayRef<Group> groups, const Machine &machine,
             const Program &program);

  /// Emits the share of one of `group`'s turns. Only the busiest has any.
  void emit(KernelBuilder &builder, const Group &group, const Index &row,
            const Index &turn, int64_t turns) const;

private:
  /// A large buffer that is nothing but its rows.
  struct Stream {
    int64_t rowLength, rowsAhead;
  };

  const Group *busiest = nullptr;
  llvm::MapVector<Buffer *, Stream> streams;
};

} // namespace hc

#endif
