#include "dialect/Options.h"

#include "llvm/ADT/StringExtras.h"

namespace hc {

InFlightDiagnostic Options::error() {
  InFlightDiagnostic diagnostic = op->emitOpError();
  if (std::exchange(hasFailed, true))
    diagnostic.abandon();
  return diagnostic;
}

Attribute Options::get(StringRef name, bool required) {
  Attribute value = op->getAttr(name);
  if (!value && required)
    error() << "needs the option '" << name << "'";
  return value;
}

int64_t Options::toInteger(StringRef name, Attribute value, int64_t least,
                           int64_t most) {
  auto integer = dyn_cast<IntegerAttr>(value);
  if (!integer || !integer.getType().isSignlessInteger(64))
    error() << "needs an integer for '" << name << "', not " << value;
  else if (integer.getInt() < least)
    error() << "needs '" << name << "' to be at least " << least << ", not "
            << integer.getInt();
  else if (integer.getInt() > most)
    error() << "needs '" << name << "' to be at most " << most << ", not "
            << integer.getInt();
  else
    return integer.getInt();
  return least;
}

int64_t Options::integer(StringRef name, std::optional<int64_t> fallback,
                         int64_t least, int64_t most) {
  Attribute value = get(name, !fallback);
  return value ? toInteger(name, value, least, most) : fallback.value_or(least);
}

double Options::number(StringRef name, std::optional<double> fallback) {
  Attribute value = get(name, !fallback);
  if (auto real = dyn_cast_if_present<FloatAttr>(value))
    return real.getValueAsDouble();
  if (auto integer = dyn_cast_if_present<IntegerAttr>(value))
    return integer.getValue().roundToDouble(!isa<BoolAttr>(value));
  if (value)
    error() << "needs a number for '" << name << "', not " << value;
  return fallback.value_or(0);
}

bool Options::flag(StringRef name) {
  Attribute value = get(name, false);
  auto flag = dyn_cast_if_present<BoolAttr>(value);
  if (value && !flag)
    error() << "needs true or false for '" << name << "', not " << value;
  return flag && flag.getValue();
}

size_t Options::word(StringRef name, ArrayRef<std::string_view> choices,
                     std::optional<StringRef> fallback) {
  Attribute value = get(name, !fallback);
  if (!value)
    value = StringAttr::get(op->getContext(), fallback.value_or(choices[0]));
  auto word = dyn_cast<StringAttr>(value);
  for (auto [i, choice] : llvm::enumerate(choices))
    if (word && word.strref() == StringRef(choice))
      return i;
  error() << "needs one of " << llvm::join(choices, ", ") << " for '" << name
          << "', not " << value;
  return 0;
}

Type Options::scalarType(StringRef name, Type fallback) {
  Attribute value = get(name, !fallback);
  auto type = dyn_cast_if_present<TypeAttr>(value);
  if (type && isScalarType(type.getValue()))
    return type.getValue();
  if (value)
    error() << "needs f32, f64, i32, i64 or i1 for '" << name << "', not "
            << value;
  return fallback ? fallback : Float32Type::get(op->getContext());
}

Ints Options::list(StringRef name, int64_t least) {
  Attribute value = get(name, true);
  if (!value)
    return {};
  auto items = dyn_cast<ArrayAttr>(value);
  return llvm::to_vector_of<int64_t>(llvm::map_range(
      items ? items.getValue() : ArrayRef(value),
      [&](Attribute item) { return toInteger(name, item, least); }));
}

Ints Options::integers(StringRef name, size_t count,
                       std::optional<int64_t> fallback, int64_t least) {
  if (!isa_and_present<ArrayAttr>(op->getAttr(name)))
    return Ints(count, integer(name, fallback, least));
  Ints values = list(name, least);
  if (values.size() != count)
    error() << "needs " << count << " values for '" << name << "', not "
            << values.size();
  values.resize(count, least);
  return values;
}

int64_t Options::axis(StringRef name) {
  int64_t rank = typeOf(op->getOperand(0)).getRank();
  if (!rank)
    error() << "needs a tensor with an axis, not "
            << op->getOperand(0).getType();
  int64_t axis = integer(name, std::nullopt, -rank, rank - 1);
  return axis < 0 ? axis + rank : axis;
}

Ints Options::axes() {
  RankedTensorType type = typeOf(op->getOperand(0));
  if (!op->hasAttr("axes"))
    return llvm::to_vector_of<int64_t>(llvm::seq(type.getRank()));
  Ints axes;
  for (int64_t given : list("axes", -maxElements)) {
    int64_t axis = given < 0 ? given + type.getRank() : given;
    if (axis < 0 || axis >= type.getRank())
      error() << "names axis " << given << ", which " << type << " lacks";
    else if (llvm::is_contained(axes, axis))
      error() << "names axis " << axis << " twice";
    else
      axes.push_back(axis);
  }
  return axes;
}

Slice Options::slice() {
  int64_t along = axis();
  if (failed())
    return {};
  int64_t size = shapeOf(op->getOperand(0))[along];
  auto bound = [&](StringRef name, int64_t fallback) {
    int64_t value = integer(name, fallback, -size, size);
    return value < 0 ? value + size : value;
  };
  int64_t start = bound("start", 0), stop = bound("stop", size);
  int64_t step = integer("step", 1, 1);
  if (start >= stop)
    error() << "takes nothing from " << start << " up to " << stop;
  return {along, start, step, ceilDiv(stop - start, step)};
}

void Options::pad(MutableArrayRef<Axis> axes) {
  Attribute padding = get("padding", false);
  auto items = dyn_cast_if_present<ArrayAttr>(padding);
  if (items && items.size() != axes.size())
    error() << "needs " << axes.size() << " values for 'padding', not "
            << items.size();
  if (!padding || failed())
    return;
  for (auto [i, axis] : llvm::enumerate(axes)) {
    Attribute item = items ? items[i] : padding;
    auto pair = dyn_cast<ArrayAttr>(item);
    if (item == StringAttr::get(op->getContext(), "same")) {
      int64_t last = (axis.size - 1) / axis.stride * axis.stride;
      int64_t total = std::max<int64_t>(0, last + axis.reach() - axis.size);
      axis.before = total / 2;
      axis.after = total - axis.before;
    } else if (pair && pair.size() == 2) {
      axis.before = toInteger("padding", pair[0], 0);
      axis.after = toInteger("padding", pair[1], 0);
    } else if (isa<StringAttr>(item)) {
      error() << "needs an integer, a pair or same for 'padding', not " << item;
    } else {
      axis.before = axis.after = toInteger("padding", item, 0);
    }
  }
}

void Options::unstride(MutableArrayRef<Axis> axes) {
  for (Axis &axis : axes)
    if (axis.stride > maxElements / axis.size)
      error() << "would give more than 2^40 elements";
  if (failed())
    return;
  for (Axis &axis : axes)
    axis.size *= axis.stride;
  pad(axes);
  Ints extras = integers("output_padding", axes.size(), 0, 0);
  for (auto [i, axis] : llvm::enumerate(axes)) {
    axis.size +=
        axis.reach() - axis.stride - axis.before - axis.after + extras[i];
    if (axis.size < 1)
      error() << "has padding that leaves nothing of axis " << i + 2;
  }
}

SmallVector<Axis> Options::window() {
  Value image = op->getOperand(isa<UnpoolOp>(op));
  ArrayRef<int64_t> sizes = shapeOf(image).drop_front(2);
  size_t count = sizes.size();
  bool hasWeight = isa<ConvOp, ConvTransposeOp>(op),
       isPool = !hasWeight && !isa<ConvFilterOp>(op);
  Ints taps = hasWeight ? Ints(shapeOf(op->getOperand(1)).drop_front(2))
                        : integers("size", count, std::nullopt, 1);
  Ints strides =
      isPool && !op->hasAttr("stride") ? taps : integers("stride", count, 1, 1);
  Ints dilations = integers("dilation", count, 1, 1);
  SmallVector<Axis> axes;
  for (size_t i = 0; i < count; ++i) {
    if (dilations[i] > maxElements / taps[i])
      error() << "has a window of more than 2^40 elements";
    axes.push_back({sizes[i], taps[i], strides[i], dilations[i]});
  }
  if (isa<ConvTransposeOp>(op)) {
    unstride(axes);
    return axes;
  }
  pad(axes);
  for (auto [i, axis] : llvm::enumerate(axes))
    if (!failed() && axis.reach() > axis.padded())
      error() << "has a window of " << axis.reach() << " on axis " << i + 2
              << ", but " << image.getType() << " has only " << axis.padded()
              << " there with its padding";
  return axes;
}

ProductKind Options::product() {
  return ProductKind(word("product", productNames, "grouped"));
}

NormKind Options::norm() {
  return NormKind(word(
      "norm", {"own", "complex", "dual", "double", "split", "whiten"}, "own"));
}

Comparison Options::comparison() {
  return Comparison(
      word("predicate", {"eq", "ne", "lt", "le", "gt", "ge"}, std::nullopt));
}

bool Options::isInverse() { return isa<IrfftOp>(op) || flag("inverse"); }

double Options::fourierScale(int64_t length) {
  double power =
      0.5 * double(word("norm", {"backward", "ortho", "forward"}, "backward"));
  return std::pow(double(length), isInverse() ? power - 1 : -power);
}

PoolKind Options::pool() {
  if (!isa<UnpoolOp>(op))
    return {isa<MaxPoolOp, AdaptiveMaxPoolOp>(op),
            isa<AdaptiveAvgPoolOp, AdaptiveMaxPoolOp>(op)};
  size_t kind = word("kind", {"avg", "max", "adaptive_avg", "adaptive_max"},
                     std::nullopt);
  return {kind % 2 == 1, kind >= 2};
}

} // namespace hc
