// The inputs and results of a graph, for passes that add to them.

#ifndef HC_TRANSFORMS_BOUNDARY_H
#define HC_TRANSFORMS_BOUNDARY_H

#include "lib/Transforms/Term.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hc {

struct GraphResult {
  Value value;
  std::string name;
  /// See `updateAttr`.
  std::optional<int64_t> update;
};

std::string inputName(func::FuncOp graph, unsigned index);
std::vector<GraphResult> resultsOf(func::FuncOp graph);

class Boundary {
public:
  explicit Boundary(func::FuncOp graph);

  Term addInput(const Twine &name, Type type, bool batched = false);
  Term addScalar(const Twine &name, Type scalar) {
    return addInput(name, RankedTensorType::get({}, scalar));
  }
  /// Adds results that are the next values of parameters, and of one shape.
  void addUpdates(ArrayRef<std::pair<StringRef, Term>> updates);

  /// Makes the graph return `results`, and erases what they do not need.
  void commit();

  func::FuncOp graph;
  /// It builds at the end of the graph.
  ImplicitLocOpBuilder builder;
  std::vector<GraphResult> results;
};

} // namespace hc

#endif
