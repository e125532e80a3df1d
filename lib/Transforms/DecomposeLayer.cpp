// Layers that are convolutions of another shape.
//
// The transpose of a strided convolution is one of stride 1 that has a set of
// output channels for each phase of the stride. With 3 taps, a stride of 2 and
// a padding of 1:
//
//   v[2a]     = w[1] g[a]
//   v[2a + 1] = w[2] g[a] + w[0] g[a + 1]

#include "lib/Transforms/Decompose.h"

namespace hc {
namespace {

/// One axis of a transposed convolution, whose result p is phase
/// (p + shift) % stride of output (p + shift) / stride of a plain one.
struct Phases {
  /// The zeros before the first tap, which put each tap in its phase.
  int64_t lead;
  int64_t shift, count;
  /// Of the plain convolution. Its padding may be negative.
  Axis plain;

  Phases(const Axis &axis, int64_t length, int64_t shift) : shift(shift) {
    int64_t stride = axis.stride, offset = axis.before - shift;
    lead = llvm::mod(-offset, stride);
    plain = {.size = length, .taps = axis.taps, .dilation = axis.dilation};
    if (stride > 1)
      plain = {.size = length, .taps = ceilDiv(lead + axis.reach(), stride)};
    count = std::min(stride, lead + axis.reach());
    plain.before = plain.reach() - 1 - llvm::divideCeilSigned(offset, stride);
    plain.after = ceilDiv(axis.size + shift, stride) + plain.reach() - 1 -
                  plain.before - length;
  }

  double products() const {
    return double(count) * double(plain.taps) * double(plain.outputs());
  }
};

Phases choosePhases(const Axis &axis, int64_t length) {
  Phases byResult(axis, length, 0),
      byTap(axis, length, axis.before % axis.stride);
  return byTap.products() < byResult.products() ? byTap : byResult;
}

/// From (group * input, output, tap...) to (group * phase... * output, input,
/// tap...), with the taps reversed.
Term arrangeWeight(Term weight, ArrayRef<Axis> axes, ArrayRef<Phases> phases,
                   int64_t groups) {
  int64_t inputs = weight.shape()[0] / groups, outputs = weight.shape()[1];
  Ints apart = {groups, inputs, outputs}, order = {0}, tapAxes;
  Ints joined = {groups * outputs, inputs};
  for (auto [i, axis] : llvm::enumerate(axes))
    if (axis.stride > 1)
      weight = weight.spread(int64_t(2 + i), axis.dilation);
  for (auto [i, phase] : llvm::enumerate(phases)) {
    int64_t taps = phase.plain.taps;
    weight =
        weight.pad(int64_t(2 + i), phase.lead,
                   taps * phase.count - phase.lead - weight.shape()[2 + i]);
    tapAxes.push_back(int64_t(apart.size()));
    order.push_back(tapAxes.back() + 1);
    apart.append({taps, phase.count});
    joined[0] *= phase.count;
    joined.push_back(taps);
  }
  order.append({2, 1});
  order.append(tapAxes);
  return weight.reshape(apart).transpose(order).reshape(joined).flip(
      axesBetween(2, weight.rank()));
}

/// Moves the phases from the channels into the spatial axes.
Term interleavePhases(Term v, ArrayRef<Axis> axes, ArrayRef<Phases> phases,
                      int64_t groups, int64_t outputs) {
  auto count = int64_t(axes.size());
  Ints apart = {v.shape()[0], groups}, order = {0, 1, 2 + count};
  Ints joined = {v.shape()[0], groups * outputs};
  for (const Phases &phase : phases)
    apart.push_back(phase.count);
  apart.push_back(outputs);
  llvm::append_range(apart, v.shape().drop_front(2));
  v = v.reshape(apart);
  for (int64_t i = 0; i < count; ++i) {
    v = v.pad(2 + i, 0, axes[i].stride - phases[i].count);
    order.append({3 + count + i, 2 + i});
    joined.push_back(apart[3 + count + i] * axes[i].stride);
  }
  return v.transpose(order).reshape(joined);
}

Term decomposeTransposed(ImplicitLocOpBuilder &builder, ConvTransposeOp op) {
  Options options(op);
  Term input{&builder, op.getInput()};
  Term v =
      transposeConvolution(input, input.sibling(op.getWeight()),
                           options.window(), options.integer("groups", 1, 1),
                           optionsOf(op, {"product", "tile", "piece"}));
  return op.getBias() ? v + v.sibling(op.getBias()).unsqueeze(v.rank() - 1) : v;
}

/// With one channel in each group there is no matrix product. Each sample's
/// share is a depthwise convolution whose filter is the output.
Term decomposeDepthwise(ImplicitLocOpBuilder &builder, ConvFilterOp op) {
  Options options(op);
  int64_t groups = options.integer("groups", 1, 1);
  if (groups == 1 || shapeOf(op)[0] != groups || shapeOf(op)[1] != 1)
    return {};
  Term input{&builder, op.getInput()}, output = input.sibling(op.getOutput());
  int64_t batch = input.shape()[0];
  Ints image(input.shape()), filter(output.shape()), shares(shapeOf(op));
  image[0] = filter[1] = 1;
  image[1] = filter[0] = batch * groups;
  shares.insert(shares.begin(), batch);
  SmallVector<Axis> axes = options.window();
  for (Axis &axis : axes) {
    axis.taps = axis.outputs();
    std::swap(axis.stride, axis.dilation);
  }
  SmallVector<Given> given = windowOptions(builder, axes);
  given.append({{"groups", batch * groups}, {"product", op.getProductAttr()}});
  Term v = input.reshape(image).apply<ConvOp>(output.reshape(filter), given);
  for (int64_t axis = 2; axis < v.rank(); ++axis)
    v = v.slice(axis, 0, shapeOf(op)[axis]);
  return v.reshape(shares).sum(0).reshape(shapeOf(op));
}

/// A strided layer of one tap reads a slice of its input. If nothing else needs
/// the rest, it then need not be stored or transposed.
Term sliceStrides(ImplicitLocOpBuilder &builder, ConvOp conv) {
  SmallVector<Axis> axes = Options(conv).window();
  if (!conv.getInput().hasOneUse() ||
      llvm::all_of(axes, [](Axis a) { return a.stride == 1; }) ||
      llvm::any_of(axes,
                   [](Axis a) { return a.taps > 1 || a.padded() > a.size; }))
    return {};
  Term input{&builder, conv.getInput()};
  for (auto [i, axis] : llvm::enumerate(axes))
    input = input.slice(int64_t(2 + i), 0, axis.outputs(), axis.stride);
  auto copy = cast<ConvOp>(builder.clone(*conv));
  copy.getInputMutable().set(input.value);
  copy.removeStrideAttr();
  return input.sibling(copy);
}

} // namespace

SmallVector<Given> windowOptions(Builder &builder, ArrayRef<Axis> axes) {
  if (axes.empty())
    return {};
  Ints strides, dilations;
  SmallVector<Attribute> pairs;
  for (const Axis &axis : axes) {
    strides.push_back(axis.stride);
    dilations.push_back(axis.dilation);
    pairs.push_back(builder.getI64ArrayAttr({axis.before, axis.after}));
  }
  return {{"stride", strides},
          {"dilation", dilations},
          {"padding", builder.getArrayAttr(pairs)}};
}

Term transposeConvolution(Term output, Term weight, ArrayRef<Axis> given,
                          int64_t groups, SmallVector<Given> options) {
  SmallVector<Axis> axes(given), plain;
  SmallVector<Phases> phases;
  bool isDepthwise =
      groups > 1 && weight.shape()[0] == groups && weight.shape()[1] == 1;
  for (auto [i, axis] : llvm::enumerate(axes)) {
    // Phases would stop a depthwise layer from being one, and cost it more than
    // these zeros do.
    if (isDepthwise)
      output = output.spread(int64_t(2 + i), std::exchange(axis.stride, 1));
    phases.push_back(choosePhases(axis, output.shape()[2 + i]));
    Axis &padded = plain.emplace_back(phases.back().plain);
    padded.before = std::max<int64_t>(padded.before, 0);
    padded.after = std::max<int64_t>(padded.after, 0);
  }
  options.append(windowOptions(*output.builder, plain));
  options.emplace_back("groups", groups);
  Term v = output.apply<ConvOp>(arrangeWeight(weight, axes, phases, groups),
                                options);
  v = interleavePhases(v, axes, phases, groups, weight.shape()[1]);
  for (auto [i, axis] : llvm::enumerate(axes)) {
    int64_t extra = plain[i].before - phases[i].plain.before;
    v = v.slice(int64_t(2 + i), extra * axis.stride + phases[i].shift,
                axis.size);
  }
  return v;
}

Term decomposeLayer(ImplicitLocOpBuilder &builder, Operation *op) {
  if (auto transposed = dyn_cast<ConvTransposeOp>(op))
    return decomposeTransposed(builder, transposed);
  if (auto filter = dyn_cast<ConvFilterOp>(op))
    return decomposeDepthwise(builder, filter);
  if (auto conv = dyn_cast<ConvOp>(op))
    return sliceStrides(builder, conv);
  return {};
}

} // namespace hc
