// Along which axes a kernel's operands are contiguous, once they are placed.

#ifndef HC_CODEGEN_CONTIGUITY_H
#define HC_CODEGEN_CONTIGUITY_H

#include "lib/Codegen/Program.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace hc {

/// Of the axes along which a tensor in memory moves, the one of least stride.
std::optional<size_t> innermostAxis(Value tensor, const Program &program);

/// The axis along which the results of `op` are cheapest to compute, because
/// its operands are contiguous there. Those of up to so many `negligible`
/// elements do not count.
std::optional<size_t> cheapestAxis(Operation *op, const Program &program,
                                   int64_t negligible = 0);

/// The reduced loop of a plain sum or maximum along which its terms are
/// contiguous, if that is long enough for vectors.
std::optional<size_t> contiguousReduction(linalg::GenericOp op,
                                          const Program &program);
/// Whether most of what the kernel of `root` reads goes into such a reduction.
bool reducesContiguousTerms(Operation *root, const Program &program);

/// Whether stepping `fast` past its end is the same as stepping `slow`, in
/// `tensor` and all that it is computed from. The results of `root` are
/// computed although they have memory.
bool areOneAxis(Value tensor, size_t slow, size_t fast, const Program &program,
                Operation *root = nullptr);

} // namespace hc

#endif
