#include "lib/Codegen/Program.h"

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

Array describeTensors(ArrayRef<Signature::Tensor> tensors, int64_t slices) {
  Array list;
  for (const Signature::Tensor &tensor : tensors) {
    int parts = partsOf(tensor.algebra);
    Ints shape(tensor.type.getShape().drop_back(parts - 1));
    if (tensor.batched)
      shape[0] *= slices;
    Type scalar = tensor.type.getElementType();
    std::string dtype = (isa<FloatType>(scalar) ? "f" : "i") +
                        std::to_string(scalar.getIntOrFloatBitWidth());
    Object fields{{"name", text(tensor.name)},
                  {"dtype", scalar.isInteger(1) ? "bool" : dtype},
                  {"algebra", StringRef(nameOf(tensor.algebra))},
                  {"shape", Array(shape)},
                  {"batched", tensor.batched}};
    if (!tensor.init.empty())
      fields["init"] = describeInit(tensor.init, shape, parts);
    list.push_back(std::move(fields));
  }
  return list;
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
                              {"flops", launch.flops * double(entry.slices)},
                              {"args", std::move(args)}});
  }
  return Object{
      {"inputs", std::move(inputs)},     {"outputs", std::move(outputs)},
      {"arena_bytes", entry.arenaBytes}, {"scratch_bytes", entry.scratchBytes},
      {"slices", entry.slices},          {"launches", std::move(launches)}};
}

} // namespace

std::string writeManifest(StringRef name, const Signature &signature,
                          const Program &program, StringRef arch,
                          ArrayRef<StringRef> features) {
  Array inputs = describeTensors(signature.inputs, signature.slices);
  Array outputs = describeTensors(signature.outputs, signature.slices);
  Object manifest{
      {"name", text(name)},
      {"cpu", Object{{"arch", arch}, {"features", Array(features)}}},
      {"batch", std::max<int64_t>(signature.batch(), 1)},
      {"unsplittable", text(signature.unsplittable)},
      {"parameters", describeTensors(signature.parameters, 1)},
      {"packed_bytes", program.packedBytes},
      {"entries",
       Object{{"prepare", describeEntry(program.prepare)},
              {"forward", describeEntry(program.forward, std::move(inputs),
                                        std::move(outputs))},
              {"peak", describeEntry(program.peak)}}}};
  return llvm::formatv("{0}", llvm::json::Value(std::move(manifest)));
}

} // namespace hc
