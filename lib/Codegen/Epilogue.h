// Takes a layer's results through the ops that follow it in its kernel.

#ifndef HC_CODEGEN_EPILOGUE_H
#define HC_CODEGEN_EPILOGUE_H

#include "lib/Codegen/Evaluator.h"
#include "lib/Codegen/Fusion.h"

namespace hc {

struct Epilogue {
  Group &group;
  Evaluator &evaluator;

  /// Evaluates and stores the root, given an element of the result tiles.
  void finishCell(const Indices &tile, ValueRange planes);
  /// Where an element of the result tiles is in the layer's result.
  Indices locate(const Indices &tile);
  /// The root's indices for one of the layer's: one for each interleaved part.
  std::vector<Indices> inRoot(const Indices &index);
};

} // namespace hc

#endif
