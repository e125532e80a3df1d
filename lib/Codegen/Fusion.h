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
  /// A window reads it, in vectors of channels or in vectors of pixels.
  bool feedsWindow = false, feedsPixels = false;
  /// A pool or depthwise layer whose results go straight into the root.
  linalg::GenericOp window;
  /// That window, or any other reduction whose results go straight into the
  /// root.
  linalg::GenericOp reduction;
  /// A pass of a Fourier transform whose results go straight into the root. It
  /// lays `radix` pieces along `passAxis`.
  int64_t radix = 0;
  size_t passAxis = 0;
  /// A running sum whose results go straight into the root.
  linalg::GenericOp scan;
  /// If the layer is before that pool, the size of its windows on each axis.
  ArrayRef<int64_t> pool;
  /// The layer's results go to the caller, who has the pixels innermost.
  bool transposes = false;
  /// It reads through a pad or a concatenation.
  bool hasGuards = false;
  /// It belongs to the backward entry.
  bool isBackward = false;
  /// The leading axes that number its rows, if it shares a kernel with its
  /// neighbours, and whether that kernel starts before it. See `joinRows`.
  size_t rowAxes = 0;
  bool continues = false;
  /// The arguments that the group reads, and whether it reads each only at the
  /// index that it writes.
  llvm::MapVector<Value, bool> reads;
};

/// The groups of a function that convert-hc-to-linalg made, in order.
FailureOr<std::vector<Group>> formGroups(func::FuncOp function,
                                         const Signature &signature);

} // namespace hc

#endif
