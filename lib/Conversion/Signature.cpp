#include "lib/Conversion/Signature.h"

namespace hc {
namespace {

constexpr StringLiteral signatureAttr = "signature";

ArrayAttr write(Builder &builder, ArrayRef<Signature::Tensor> tensors) {
  return builder.getArrayAttr(
      llvm::map_to_vector(tensors, [&](const auto &tensor) -> Attribute {
        NamedAttrList fields;
        fields.append("name", builder.getStringAttr(tensor.name));
        fields.append("algebra",
                      builder.getStringAttr(StringRef(nameOf(tensor.algebra))));
        if (tensor.batched)
          fields.append("batched", builder.getUnitAttr());
        if (tensor.init)
          fields.append("init", tensor.init);
        return fields.getDictionary(builder.getContext());
      }));
}

StringRef text(DictionaryAttr fields, StringRef key) {
  auto value = fields.getAs<StringAttr>(key);
  return value ? value.getValue() : "";
}

/// Takes a type from the front of `types` for each tensor in `list`, or for
/// each component if they are `planar`.
bool read(ArrayAttr list, ArrayRef<Type> &types,
          std::vector<Signature::Tensor> &tensors, bool planar = false) {
  if (!list)
    return false;
  for (Attribute item : list) {
    auto fields = dyn_cast<DictionaryAttr>(item);
    std::optional<Algebra> algebra =
        fields ? parseAlgebra(text(fields, "algebra")) : std::nullopt;
    size_t count = algebra && planar ? partsOf(*algebra) : 1;
    if (!algebra || types.size() < count ||
        !llvm::all_equal(types.take_front(count)))
      return false;
    auto type = dyn_cast<RankedTensorType>(types[0]);
    types = types.drop_front(count);
    if (!type || !isGraphType(type) || !isScalarType(type.getElementType()))
      return false;
    if (count == 2)
      type = RankedTensorType::Builder(type).insertDim(2, type.getRank());
    bool batched = fields.contains("batched");
    if (type.getRank() < batched + partsOf(*algebra) - 1 ||
        (partsOf(*algebra) == 2 && type.getShape().back() != 2))
      return false;
    tensors.push_back({text(fields, "name").str(), *algebra, batched,
                       fields.get("init"), type});
  }
  return true;
}

} // namespace

int64_t Signature::batch() const {
  auto input = llvm::find_if(inputs, std::mem_fn(&Tensor::batched));
  return input == inputs.end() ? 0 : input->type.getDimSize(0) * slices;
}

void Signature::attachTo(func::FuncOp function) const {
  Builder builder(function);
  NamedAttrList fields({{"inputs", write(builder, inputs)},
                        {"parameters", write(builder, parameters)},
                        {"outputs", write(builder, outputs)},
                        {"unsplittable", builder.getStringAttr(unsplittable)},
                        {"slices", builder.getI64IntegerAttr(slices)}});
  if (isStateful)
    fields.append("updates", write(builder, updates));
  function->setAttr(signatureAttr, fields.getDictionary(function.getContext()));
}

bool Signature::isOn(func::FuncOp function) {
  return function->hasAttr(signatureAttr);
}

FailureOr<Signature> Signature::of(func::FuncOp function) {
  auto fields = function->getAttrOfType<DictionaryAttr>(signatureAttr);
  ArrayRef<Type> arguments = function.getArgumentTypes(),
                 results = function.getResultTypes();
  Signature signature;
  IntegerAttr slices = fields ? fields.getAs<IntegerAttr>("slices") : nullptr;
  signature.isStateful = fields && fields.contains("updates");
  if (!slices || !slices.getValue().isStrictlyPositive() ||
      !function.getBody().hasOneBlock() ||
      !read(fields.getAs<ArrayAttr>("inputs"), arguments, signature.inputs) ||
      !read(fields.getAs<ArrayAttr>("parameters"), arguments,
            signature.parameters, signature.isStateful) ||
      !read(fields.getAs<ArrayAttr>("outputs"), results, signature.outputs) ||
      (signature.isStateful && !read(fields.getAs<ArrayAttr>("updates"),
                                     results, signature.updates, true)) ||
      !arguments.empty() || !results.empty())
    return emitError(
        function.getLoc(),
        "the signature is not as --convert-hc-to-linalg leaves it");
  if (auto counts = function->getAttrOfType<DenseI64ArrayAttr>(forwardAttr)) {
    if (counts.size() != 2 || size_t(counts[0]) > signature.inputs.size() ||
        size_t(counts[1]) > signature.outputs.size())
      return emitError(function.getLoc(), "hc.forward does not fit the graph");
    signature.forward = {counts[0], counts[1]};
  }
  signature.unsplittable = text(fields, "unsplittable");
  signature.slices = int64_t(slices.getValue().getLimitedValue(maxElements));
  return signature;
}

} // namespace hc
