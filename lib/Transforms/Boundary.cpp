#include "lib/Transforms/Boundary.h"
#include "lib/Transforms/Decompose.h"

#include "llvm/ADT/StringSet.h"

namespace hc {

std::string inputName(func::FuncOp graph, unsigned index) {
  auto given = graph.getArgAttrOfType<StringAttr>(index, nameAttr);
  return given ? given.str() : "input" + std::to_string(index);
}

std::vector<GraphResult> resultsOf(func::FuncOp graph) {
  std::vector<GraphResult> results;
  ValueRange values = graph.front().getTerminator()->getOperands();
  for (auto [i, value] : llvm::enumerate(values)) {
    GraphResult &result = results.emplace_back(GraphResult{
        value, "output" + (values.size() > 1 ? std::to_string(i) : "")});
    if (auto name = graph.getResultAttrOfType<StringAttr>(i, nameAttr))
      result.name = name.str();
    if (auto number = graph.getResultAttrOfType<IntegerAttr>(i, updateAttr))
      result.update = number.getValue().getSExtValue();
  }
  return results;
}

Boundary::Boundary(func::FuncOp graph)
    : graph(graph), builder(graph.getLoc(), graph.front().getTerminator()),
      results(resultsOf(graph)) {}

/// Differentiating twice would otherwise give two tensors one name.
static std::string unique(std::string name, llvm::StringSet<> &taken) {
  while (!taken.insert(name).second)
    name += '_';
  return name;
}

Term Boundary::addInput(const Twine &name, Type type, bool batched) {
  llvm::StringSet<> taken;
  unsigned index = graph.getNumArguments();
  for (unsigned i = 0; i < index; ++i)
    taken.insert(inputName(graph, i));
  NamedAttrList marks;
  marks.append(nameAttr, builder.getStringAttr(unique(name.str(), taken)));
  if (batched)
    marks.append(inputBatchAttr, builder.getUnitAttr());
  (void)graph.insertArgument(
      index, type, marks.getDictionary(graph.getContext()), graph.getLoc());
  return {&builder, graph.getArgument(index)};
}

void Boundary::addUpdates(ArrayRef<std::pair<StringRef, Term>> updates) {
  auto number = int64_t(results.size());
  for (auto [name, next] : updates)
    results.push_back({next.value, name.str(), number});
}

void Boundary::commit() {
  SmallVector<Value> values;
  SmallVector<DictionaryAttr> marks;
  llvm::StringSet<> taken;
  for (const GraphResult &result : results) {
    values.push_back(result.value);
    NamedAttrList own;
    own.append(nameAttr,
               builder.getStringAttr(
                   result.update ? result.name : unique(result.name, taken)));
    if (result.update)
      own.append(updateAttr, builder.getI64IntegerAttr(*result.update));
    marks.push_back(own.getDictionary(graph.getContext()));
  }
  graph.front().getTerminator()->setOperands(values);
  graph.setFunctionType(builder.getFunctionType(
      graph.front().getArgumentTypes(), ValueRange(values).getTypes()));
  graph.setAllResultAttrs(marks);
  eraseUnused(graph);
}

} // namespace hc
