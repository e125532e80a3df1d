// Expands a convolution by its schemes: the algebra's product, nested in one
// Winograd scheme for each tiled axis. The nest is applied factor by factor,
// which is far cheaper than by its Kronecker product. Stages.h has the ops and
// the shapes.

#include "lib/Conversion/Conversion.h"
#include "lib/Conversion/Stages.h"
#include "lib/Transforms/Layer.h"

namespace hc {
namespace {

bool isIdentity(const Matrix &matrix) {
  return matrix == Matrix::identity(matrix.rows());
}

class Expansion {
public:
  Expansion(LinalgBuilder &builder, ConvOp op)
      : builder(builder), op(op), layer(describeLayer(op)),
        plan(recordedPlan(op, layer)), scalar(Element::of(op).scalar),
        product(layer.product(plan.product)) {
    for (const AxisTiling &tiling : plan.tilings) {
      if (!tiling.isDirect()) {
        schemes.push_back(layer.schemeOf(tiling));
        spans.push_back(tiling.span());
        taps.push_back(tiling.piece);
      }
      if (tiling.pieces() > 1)
        pieces.push_back(tiling.pieces());
    }
  }

  Planes build(ArrayRef<Planes> operands) {
    Planes sums = layer.isDepthwise() ? depthwise(operands[0], operands[1])
                                      : contract(operands[0], operands[1]);
    ArrayRef<int64_t> shape = shapeOf(op);
    SmallVector<Access> inputs = builder.read(sums, builder.dims(shape.size()));
    if (op.getBias())
      inputs.append(builder.read(operands[2], {builder.getAffineDimExpr(1)}));
    Planes result = builder.map(shape, inputs, [&](ArrayRef<Scalar> values) {
      if (!op.getBias())
        return Scalars(values);
      return addNumbers(values.take_front(sums.size()),
                        values.drop_front(sums.size()),
                        Element::of(op).diagonal);
    });
    return layer.isDepthwise() ? result : builder.mark(result, stage::finish);
  }

private:
  /// The loops of a tensor between `window` and `scatter`.
  struct Loops {
    AffineExpr first, group, last;
    /// For each spatial axis; zero where it has no such loop.
    Subscripts point, piece;
  };

  Loops nameLoops(bool withPieces) {
    unsigned next = 0;
    auto take = [&](bool exists) {
      return exists ? builder.getAffineDimExpr(next++)
                    : builder.getAffineConstantExpr(0);
    };
    Loops loops{take(true), take(true)};
    for (const AxisTiling &tiling : plan.tilings)
      loops.point.push_back(take(!tiling.isDirect()));
    for (const AxisTiling &tiling : plan.tilings)
      loops.piece.push_back(take(withPieces && tiling.pieces() > 1));
    loops.last = take(true);
    return loops;
  }

  Ints operandShape(int64_t first, ArrayRef<int64_t> points) {
    Ints shape = {first, layer.groups};
    llvm::append_range(shape, llvm::concat<const int64_t>(points, pieces));
    shape.push_back(layer.inputs);
    return shape;
  }

  /// The sample of `row`, a place for the channel, and the row's first output
  /// on each axis.
  Subscripts locateRow(AffineExpr row) {
    Subscripts index(2 + plan.tilings.size());
    for (size_t i = plan.tilings.size(); i--;) {
      const AxisTiling &tiling = plan.tilings[i];
      index[2 + i] = tiling.firstOutput(row % tiling.tiles());
      row = row.floorDiv(tiling.tiles());
    }
    index[0] = row;
    return index;
  }

  Planes dataWindow(const Planes &data) {
    Loops loops = nameLoops(true);
    Subscripts index = locateRow(loops.first);
    index[1] = loops.group * layer.inputs + loops.last;
    SmallVector<Axis> axes;
    for (auto [i, tiling] : llvm::enumerate(plan.tilings)) {
      Axis &axis = axes.emplace_back(tiling.axis);
      index[2 + i] = index[2 + i] * axis.stride +
                     tiling.tap(loops.piece[i], loops.point[i]) * axis.dilation;
      axis.after =
          std::max<int64_t>(0, tiling.inputEnd() - axis.before - axis.size);
      // Linalg takes a bare loop for the whole axis. This term is zero.
      if (isa<AffineDimExpr>(index[2 + i]) && tiling.inputEnd() < axis.padded())
        index[2 + i] =
            index[2 + i] + loops.first.floorDiv(layer.rows(plan) + 1);
    }
    Planes padded = padImage(builder, data, axes);
    // The products can read overlapping windows in place only from a copy that
    // has its padding and all its planes.
    bool inPlace = layer.readsInPlace(plan);
    if (inPlace && (padded != data || !isIdentity(product.data)))
      padded = applyMatrix(padded, product.data);
    Planes window =
        builder.mark(builder.map(operandShape(layer.rows(plan), spans),
                                 builder.read(padded, index)),
                     stage::window);
    window = transformAll(window, &Scheme::data);
    if (inPlace || isIdentity(product.data))
      return window;
    return builder.mark(applyMatrix(window, product.data), stage::planes);
  }

  Planes weightWindow(const Planes &weight) {
    Loops loops = nameLoops(true);
    Subscripts index = {loops.group * layer.outputs + loops.first, loops.last};
    SmallVector<Axis> axes;
    for (auto [i, tiling] : llvm::enumerate(plan.tilings)) {
      index.push_back(tiling.tap(loops.piece[i], loops.point[i]));
      int64_t end = tiling.tap(tiling.pieces() - 1, tiling.piece - 1) + 1;
      axes.push_back({.after = std::max<int64_t>(0, end - tiling.axis.taps)});
    }
    Planes window =
        builder.map(operandShape(layer.outputs, taps),
                    builder.read(padImage(builder, weight, axes), index));
    return transformAll(builder.mark(window, stage::window), &Scheme::weight);
  }

  Planes applyMatrix(const Planes &planes, const Matrix &matrix) {
    return builder.map(planes, [&](ArrayRef<Scalar> values) {
      return combineRows(matrix, values);
    });
  }

  Planes transformAll(Planes planes, Matrix Scheme::*which) {
    for (auto [i, scheme] : llvm::enumerate(schemes))
      planes = transform(planes, scheme.*which, 2 + i);
    return planes;
  }

  Planes transform(const Planes &planes, const Matrix &matrix, size_t axis) {
    Ints shape(shapeOf(planes[0]));
    shape[axis] = matrix.rows();
    Subscripts result = builder.dims(shape.size()), index = result;
    index[axis] = builder.getAffineDimExpr(shape.size());
    SmallVector<Access> inputs = builder.read(planes, index);
    for (int part = 0; part < (matrix.isReal() ? 1 : 2); ++part) {
      SmallVector<double> entries;
      for (int i = 0; i < matrix.rows(); ++i)
        for (int j = 0; j < matrix.columns(); ++j)
          entries.push_back(part ? matrix(i, j).imag() : matrix(i, j).real());
      inputs.push_back(
          {builder.floats({matrix.rows(), matrix.columns()}, scalar, entries),
           {result[axis], index[axis]}});
    }
    Scheme scaling =
        productScheme(planes.size() == 2 ? Algebra::Complex : Algebra::Real,
                      matrix.isReal() ? Algebra::Real : Algebra::Complex, false,
                      ProductKind::Grouped);
    return builder.mark(
        sumProducts(scaling, shape.size() + 1, inputs, shape, result),
        stage::transform);
  }

  /// `inputs` are the scheme's data planes and then the weight's components.
  Planes sumProducts(const Scheme &scheme, size_t loops,
                     ArrayRef<Access> inputs, ArrayRef<int64_t> shape,
                     const Subscripts &index) {
    Planes zeros(scheme.accumulators(), builder.filled(shape, scalar, 0));
    size_t planes = scheme.data.rows();
    return builder.generic(
        loops, inputs, zeros, index, [&](ArrayRef<Scalar> v) {
          return accumulate(scheme, v.take_front(planes),
                            v.slice(planes, inputs.size() - planes),
                            v.take_back(zeros.size()));
        });
  }

  Planes combine(const Planes &sums) {
    if (isIdentity(product.output))
      return sums;
    return builder.mark(applyMatrix(sums, product.output), stage::combine);
  }

  Planes contract(const Planes &input, const Planes &weight) {
    Planes data = dataWindow(input), weights = weightWindow(weight);
    size_t rank = shapeOf(data[0]).size(), kept = 2 + schemes.size();
    Subscripts index = builder.dims(rank), weightIndex = index;
    weightIndex[0] = builder.getAffineDimExpr(rank);
    Subscripts result = builder.dims(kept);
    result.push_back(weightIndex[0]);
    Ints shape(shapeOf(data[0]).take_front(kept));
    shape.push_back(layer.outputs);
    SmallVector<Access> inputs = builder.read(data, index);
    inputs.append(builder.read(weights, weightIndex));
    Planes sums = builder.mark(
        sumProducts(product, rank + 1, inputs, shape, result), stage::products);
    sums[0].getDefiningOp()->setAttr(
        schemeAttr, builder.getStringAttr(layer.describe(plan)));
    return scatter(transformAll(combine(sums), &Scheme::output));
  }

  Planes scatter(const Planes &tiles) {
    Loops loops = nameLoops(false);
    Subscripts index = locateRow(loops.first);
    index[1] = loops.group * layer.outputs + loops.last;
    Ints shape(shapeOf(op));
    for (auto [i, tiling] : llvm::enumerate(plan.tilings)) {
      index[2 + i] = index[2 + i] + loops.point[i] * tiling.axis.dilation;
      shape[2 + i] = tiling.outputEnd();
    }
    size_t rank = shapeOf(tiles[0]).size();
    Planes whole =
        builder.generic(rank, builder.read(tiles, builder.dims(rank)),
                        Planes(tiles.size(), builder.empty(shape, scalar)),
                        index, [&](ArrayRef<Scalar> v) {
                          return Scalars(v.take_front(tiles.size()));
                        });
    return builder.slice(builder.mark(whole, stage::scatter),
                         Ints(shape.size(), 0), shapeOf(op),
                         Ints(shape.size(), 1));
  }

  /// With one input for each output there is no matrix product to block, so
  /// this is a window reduction like a pool.
  Planes depthwise(const Planes &input, const Planes &weight) {
    size_t rank = shapeOf(op).size();
    Subscripts result = builder.dims(rank), index = result, tapsFirst;
    Subscripts declared = {builder.getAffineDimExpr(rank - 2),
                           builder.getAffineConstantExpr(0)};
    Ints filterShape;
    for (auto [i, axis] : llvm::enumerate(layer.axes)) {
      tapsFirst.push_back(builder.getAffineDimExpr(rank + i));
      index[2 + i] = result[2 + i] * axis.stride + tapsFirst[i] * axis.dilation;
      declared.push_back(result[i]);
      filterShape.push_back(axis.taps);
    }
    tapsFirst.push_back(result[1]);
    filterShape.push_back(layer.groups);

    Planes data =
        isIdentity(product.data) ? input : applyMatrix(input, product.data);
    SmallVector<Access> inputs =
        builder.read(padImage(builder, data, layer.axes), index);
    inputs.append(builder.read(
        builder.map(filterShape, builder.read(weight, declared)), tapsFirst));
    return combine(builder.mark(
        sumProducts(product, 2 * rank - 2, inputs, shapeOf(op), result),
        stage::window));
  }

  LinalgBuilder &builder;
  ConvOp op;
  Layer layer;
  Plan plan;
  Type scalar;
  Scheme product;
  /// For each transformed axis.
  SmallVector<Scheme, 3> schemes;
  Ints spans, taps;
  /// For each axis that has more than one.
  Ints pieces;
};

} // namespace

Scalars combineRows(const Matrix &matrix, ArrayRef<Scalar> values) {
  Scalars rows;
  for (int i = 0; i < matrix.rows(); ++i) {
    std::optional<Scalar> sum;
    for (double sign : {1, -1})
      for (int j = 0; j < matrix.columns(); ++j)
        if (matrix(i, j) == sign)
          sum = !sum       ? values[j]
                : sign > 0 ? *sum + values[j]
                           : *sum - values[j];
    rows.push_back(*sum);
  }
  return rows;
}

Scalars accumulate(const Scheme &scheme, ArrayRef<Scalar> data,
                   ArrayRef<Scalar> weight, ArrayRef<Scalar> accumulators) {
  Scalars weights = combineRows(scheme.weight, weight), sums(accumulators);
  for (Scheme::Product p : scheme.products) {
    if (size_t(p.accumulator) == sums.size())
      sums.push_back(data[p.data] * weights[p.weight]);
    else
      sums[p.accumulator] = sums[p.accumulator].addProduct(
          data[p.data], weights[p.weight], p.sign);
  }
  return sums;
}

Planes convertConvolution(LinalgBuilder &builder, ConvOp op,
                          ArrayRef<Planes> operands) {
  return Expansion(builder, op).build(operands);
}

} // namespace hc
