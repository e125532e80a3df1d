// Decides which tensors get memory, and so what each kernel computes.

#ifndef HC_CODEGEN_FUSION_H
#define HC_CODEGEN_FUSION_H

#include "lib/Codegen/Contraction.h"
#include "lib/Codegen/Program.h"

#include "llvm/ADT/MapVector.h"

namespace hc {

/// One step of a program. It stores the results of `root`, computing on the way
/// every op before it that is no root.
struct Group {
  linalg::GenericOp root;
  /// A layer whose results go straight into the root.
  std::optional<Contraction> layer;
  /// It depends on no input, and runs when the weights are loaded.
  bool atLoad = false;
  bool weightsAtLoad = false;
  /// It runs at load, and a group that runs at each call reads it.
  bool persists = false;
  bool feedsWindow = false;
  /// A pool or depthwise layer whose results go straight into the root.
  linalg::GenericOp window;
  /// That window, or any other reduction whose results go straight into the
  /// root.
  linalg::GenericOp reduction;
  /// A pass of a Fourier transform whose results go straight into the root. It
  /// lays `radix` pieces along `passAxis`.
  int64_t radix = 0;
  size_t passAxis = 0;
  /// If the layer is before that pool, the size of its windows on each axis.
  ArrayRef<int64_t> pool;
  /// The layer's results go to the caller, who has the pixels innermost.
  bool transposes = false;
  /// The arguments that the group reads, and whether it reads each only at the
  /// index that it writes.
  llvm::MapVector<Value, bool> reads;
};

/// The groups of a function that convert-hc-to-linalg made, in order.
FailureOr<std::vector<Group>> formGroups(func::FuncOp function,
                                         const Signature &signature);

/// Places the function's arguments and the results of each root. For the sake
/// of updates, it may move groups and add some.
void placeTensors(func::FuncOp function, const Signature &signature,
                  std::vector<Group> &groups, const Machine &machine,
                  Program &program);

/// The axis along which the results of `op` are cheapest to compute, because
/// its operands are contiguous there.
std::optional<size_t> cheapestAxis(Operation *op, const Program &program);

/// The reduced loop of a plain sum or maximum along which its terms are
/// contiguous, if that is long enough for vectors.
std::optional<size_t> contiguousReduction(linalg::GenericOp op,
                                          const Program &program);
/// Whether most of what the kernel of `root` reads goes into such a reduction.
bool reducesContiguousTerms(Operation *root, const Program &program);

/// Whether stepping `fast` past its end is the same, in every tensor that the
/// kernel of `root` reads or writes, as stepping `slow`.
bool areOneAxis(Operation *root, size_t slow, size_t fast,
                const Program &program);

} // namespace hc

#endif
