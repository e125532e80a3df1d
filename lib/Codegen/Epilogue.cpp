#include "lib/Codegen/Epilogue.h"

namespace hc {

Indices Epilogue::locate(const Indices &tile) {
  return *evaluator.apply(group.layer->scatter.getIndexingMapsArray().back(),
                          tile);
}

std::vector<Indices> Epilogue::inRoot(const Indices &index) {
  if (shapeOf(group.root.getResult(0)).size() == index.size())
    return {index};
  std::vector<Indices> parts(2, index);
  for (auto [part, longer] : llvm::enumerate(parts))
    longer.push_back(int64_t(part));
  return parts;
}

void Epilogue::finishCell(const Indices &tile, ValueRange planes) {
  KernelBuilder &builder = evaluator.builder;
  Indices index = locate(tile);
  evaluator.bind(group.layer->finish.getInputs(), index, planes);
  for (auto [i, size] : llvm::zip(llvm::drop_begin(index, 2), group.pool)) {
    // A window is pooled once its last element is known.
    if (builder.remainder(i, size).constant != size - 1)
      return;
    i = builder.divide(i, size);
  }
  Value inside;
  for (auto [i, size] :
       llvm::drop_begin(llvm::zip(index, shapeOf(group.root.getResult(0))), 2))
    inside = builder.both(inside, builder.isWithin(i, 0, size));
  builder.when(inside, [&] {
    for (const Indices &part : inRoot(index))
      evaluator.storeRoot(part);
  });
}

} // namespace hc
