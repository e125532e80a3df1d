#include "lib/Codegen/Program.h"
#include "lib/Conversion/Stages.h"

#include "llvm/Support/JSON.h"

namespace hc {
namespace {

using llvm::json::Array;
using llvm::json::Object;

std::string text(StringRef raw) {
  return llvm::json::isUTF8(raw) ? raw.str() : llvm::json::fixUTF8(raw);
}

Object describeInit(StringRef init, ArrayRef<int64_t> shape, int parts) {
  if (init != "he")
    return Object{{"constant", init == "ones" ? 1.0 : 0.0}};
  // The mean of |w|^2 is 2 / fan-in, however many components share it.
  int64_t fanIn =
      shape.empty() ? 1 : ShapedType::getNumElements(shape.drop_front());
  return Object{{"uniform", std::sqrt(6.0 / double(fanIn * parts))}};
}

Array describeTensors(ArrayAttr marks, TypeRange types) {
  Array tensors;
  for (auto [mark, given] :
       llvm::zip(marks.getAsRange<DictionaryAttr>(), types)) {
    auto type = cast<RankedTensorType>(given);
    StringRef algebra = mark.getAs<StringAttr>("algebra");
    int parts = algebra == "real" ? 1 : 2;
    ArrayRef<int64_t> shape = type.getShape().drop_back(parts - 1);
    Type scalar = type.getElementType();
    std::string dtype = (isa<FloatType>(scalar) ? "f" : "i") +
                        std::to_string(scalar.getIntOrFloatBitWidth());
    Object tensor{{"name", text(mark.getAs<StringAttr>("name"))},
                  {"dtype", scalar.isInteger(1) ? "bool" : dtype},
                  {"algebra", algebra},
                  {"shape", Array(shape)},
                  {"batched", mark.get("batched") ==
                                  BoolAttr::get(type.getContext(), true)}};
    if (auto init = mark.getAs<StringAttr>("init"))
      tensor["init"] = describeInit(init, shape, parts);
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

Object describeEntry(const Entry &entry, Array inputs = {},
                     Array outputs = {}) {
  static constexpr StringLiteral spaces[] = {"input", "output", "parameter",
                                             "arena", "packed"};
  Array launches;
  for (const Launch &launch : entry.launches) {
    Array args;
    for (const Buffer *buffer : launch.args)
      args.push_back(Array{spaces[size_t(buffer->space)], buffer->position});
    launches.push_back(Object{{"kernel", launch.kernel},
                              {"units", launch.units},
                              {"grain", launch.grain},
                              {"layer", text(launch.layer)},
                              {"flops", launch.flops},
                              {"args", std::move(args)}});
  }
  return Object{{"inputs", std::move(inputs)},
                {"outputs", std::move(outputs)},
                {"arena_bytes", entry.arenaBytes},
                {"scratch_bytes", entry.scratchBytes},
                {"launches", std::move(launches)}};
}

} // namespace

std::string writeManifest(func::FuncOp function, const Program &program,
                          StringRef arch, ArrayRef<StringRef> features) {
  auto signature = function->getAttrOfType<DictionaryAttr>(signatureAttr);
  ArrayRef<Type> arguments = function.getArgumentTypes();
  Array inputs =
      describeTensors(signature.getAs<ArrayAttr>("inputs"), arguments);
  Array parameters = describeTensors(signature.getAs<ArrayAttr>("parameters"),
                                     arguments.drop_front(inputs.size()));
  Array outputs = describeTensors(signature.getAs<ArrayAttr>("outputs"),
                                  function.getResultTypes());
  llvm::json::Value batch = 1;
  for (const llvm::json::Value &input : inputs)
    if (*input.getAsObject()->getBoolean("batched"))
      batch = input.getAsObject()->getArray("shape")->front();

  Object manifest{
      {"name", text(function.getName())},
      {"cpu", Object{{"arch", arch}, {"features", Array(features)}}},
      {"batch", batch},
      {"unsplittable", text(signature.getAs<StringAttr>("unsplittable"))},
      {"parameters", std::move(parameters)},
      {"packed_bytes", program.packedBytes},
      {"entries",
       Object{{"prepare", describeEntry(program.prepare)},
              {"forward", describeEntry(program.forward, std::move(inputs),
                                        std::move(outputs))},
              {"peak", describeEntry(program.peak)}}}};
  return llvm::formatv("{0}", llvm::json::Value(std::move(manifest)));
}

} // namespace hc
