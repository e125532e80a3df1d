// The gradient of each core op. `g` is the adjoint of the result, so its first
// component belongs to the result's y and its second to x.

#include "lib/Autodiff/Autodiff.h"
#include "lib/Transforms/Decompose.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

namespace hc {
namespace {

using Rules = llvm::TypeSwitch<Operation *, std::optional<Term>>;

/// One operand of one op.
struct Site {
  Operation *op;
  unsigned index;
  Term g;

  Term operand(unsigned i) const { return g.sibling(op->getOperand(i)); }
  Term own() const { return operand(index); }
  Term result() const { return g.sibling(op->getResult(0)); }
  Term full() const { return g.broadcast(result().shape()); }
  Term gather(Term share) const {
    return unbroadcast(share, result().shape(), own().value);
  }
};

/// 1 in place of 0, for a divisor whose dividend is then 0 too.
Term nonZero(Term x) {
  return x.compare("eq", x.constant(0)).select(x.constant(1), x);
}

/// The adjoint of u in its norm n, which is taken to be 0 at a kink.
Term normSlope(Term u, Term n) {
  Element element = u.element();
  if (element.algebra == Algebra::Complex)
    return u.swapped() / nonZero(n);
  if (element.algebra != Algebra::Dual)
    return u.apply<SplitSignOp>().swapped();
  // With r = sqrt(x^2 + y^2 / 4), n = r + |y| / 2. So dn/dx = x / r and
  // dn/dy = sign(y) n / 2r.
  Term y = u.part(1), halfSign = y.apply<SplitSignOp>() * 0.5;
  Term r = nonZero(n - y * halfSign);
  return (halfSign * n).join(u.part(0), element) / r;
}

/// Half the adjoint of u in its squared norm.
Term squareSlope(Term u) {
  if (u.element().algebra <= Algebra::Complex)
    return u.swapped();
  Term n = u.apply<NormOp>();
  return normSlope(u, n) * n;
}

/// Unlike f (1 - f), this keeps its accuracy where f is near 1.
Term sigmoidSlope(Term u) {
  if (u.element().parts() == 2)
    return u.apply<SigmoidOp>() * (-u).apply<SigmoidOp>();
  Term lesser = (-u.apply<NormOp>()).apply<SigmoidOp>();
  return lesser * (-lesser + 1);
}

/// As in PyTorch, x^0 has no slope in x, and 0^w has none in w from 0 up.
Term powerSlope(const Site &s) {
  Term x = s.operand(0), w = s.operand(1), zero = x.constant(0);
  if (!s.index)
    return w * x.apply<PowOp>(nonZero(w) + -1);
  Term isFlat = x.compare("eq", zero).apply<MinimumOp>(w.compare("ge", zero));
  return isFlat.select(zero, s.result() * x.apply<LogOp>());
}

Term angleSlope(const Site &s) {
  Term y = s.operand(0), x = s.operand(1);
  Term radius = nonZero(x.join(y, {Algebra::Complex}).apply<NormOp>());
  return (s.index ? -y : x) / radius / radius;
}

std::optional<Term> pullFunction(const Site &s) {
  Term g = s.g, u = s.own(), v = s.result();
  return Rules(s.op)
      .Case([&](ExpOp) { return g * v; })
      .Case([&](Expm1Op) { return g * u.apply<ExpOp>(); })
      .Case([&](LogOp) { return g / u; })
      .Case([&](Log1pOp) { return g / (u + 1); })
      .Case([&](SqrtOp) { return g / (v * 2); })
      .Case([&](RsqrtOp) { return g * -0.5 * v * v * v; })
      .Case([&](SigmoidOp) { return g * sigmoidSlope(u); })
      .Case([&](TanhOp) { return g * (sigmoidSlope(u * 2) * 4); })
      .Case([&](SinOp) { return g * u.apply<CosOp>(); })
      .Case([&](CosOp) { return g * -u.apply<SinOp>(); })
      .Case([&](ErfOp) {
        return g * ((-(u * u)).apply<ExpOp>() * (2 * std::numbers::inv_sqrtpi));
      })
      .Case([&](PowOp) { return s.gather(g * powerSlope(s)); })
      .Case([&](Atan2Op) { return s.gather(g * angleSlope(s)); })
      .Default(std::nullopt);
}

std::optional<Term> pullArithmetic(const Site &s) {
  Term g = s.g, u = s.own(), v = s.result();
  Element element = u.element();
  bool isReal = element.parts() == 1;
  return Rules(s.op)
      .Case<AddOp, BroadcastOp>([&](auto) { return s.gather(g); })
      .Case([&](SubOp) { return s.index ? -s.gather(g) : s.gather(g); })
      .Case([&](NegOp) { return -g; })
      .Case([&](MulOp) { return s.gather(g * s.operand(1 - s.index)); })
      .Case([&](DivOp) {
        Term share = g / s.operand(1);
        return s.index ? -s.gather(share * v) : s.gather(share);
      })
      .Case<MaximumOp, MinimumOp>([&](auto) {
        Term other = s.operand(1 - s.index);
        Term loses = u.compare(isa<MaximumOp>(s.op) ? "lt" : "gt", other);
        return s.gather(loses.select(
            g.constant(0), u.compare("eq", other).select(g * 0.5, g)));
      })
      .Case([&](ConjOp) { return isReal ? g : -g.apply<ConjOp>(); })
      .Case([&](SwapOp) { return g.swapped(); })
      .Case([&](ReluOp) { return g.apply<GateOp>(v.swapped()); })
      .Case([&](GateOp) {
        return s.index ? Term()
                       : s.gather(g.apply<GateOp>(s.operand(1).swapped()));
      })
      .Case([&](SelectOp) {
        Term zero = g.constant(0), condition = s.operand(0);
        return s.gather(s.index == 1 ? condition.select(g, zero)
                                     : condition.select(zero, g));
      })
      .Case([&](NormOp) { return g * normSlope(u, v); })
      .Case([&](SquaredNormOp) { return g * 2 * squareSlope(u); })
      .Case([&](MakeOp) {
        if (v.element().parts() == 1)
          return s.index ? Term() : s.gather(g);
        return s.gather(g.part(s.index ? 0 : 1));
      })
      .Case([&](PartOp) {
        bool isY = Options(s.op).integer("index", 0, 0);
        if (isReal)
          return isY ? Term() : g;
        Term zero = g.constant(0);
        return isY ? g.join(zero, element) : zero.join(g, element);
      })
      .Case([&](CastOp) { return g.cast(element.scalar); })
      .Case([&](ChangeBasisOp) { return g.inBasis(element.diagonal); })
      .Case([&](ReinterpretOp) {
        return toAdjoint(toGradient(g).seenAs(element));
      })
      .Case<SplitSignOp, FloorOp, DetachOp>([](auto) { return Term(); })
      .Default(std::nullopt);
}

/// A tensor of the shape of a reduction's result, with the reduced axes back.
Term keepAxes(const Site &s, Term reduced) {
  if (reduced.rank() == s.own().rank())
    return reduced;
  Ints axes = Options(s.op).axes(), shape(reduced.shape());
  llvm::sort(axes);
  for (int64_t axis : axes)
    shape.insert(shape.begin() + axis, 1);
  return reduced.reshape(shape);
}

std::optional<Term> pullShape(const Site &s) {
  Term u = s.own();
  Options options(s.op);
  return Rules(s.op)
      .Case([&](ReshapeOp) { return s.full().reshape(u.shape()); })
      .Case([&](TransposeOp) {
        return s.g.transpose(invertPermutationVector(options.axes()));
      })
      .Case([&](FlipOp) { return s.g.flip(options.axes()); })
      .Case([&](SliceOp) {
        auto [axis, start, step, size] = options.slice();
        Term spread = s.full().spread(axis, step);
        return spread.pad(axis, start,
                          u.shape()[axis] - start - spread.shape()[axis]);
      })
      .Case([&](PadOp) {
        Term g = s.full();
        for (auto [axis, before] :
             llvm::enumerate(options.integers("before", u.rank(), 0, 0)))
          g = g.slice(int64_t(axis), before, u.shape()[axis]);
        return g;
      })
      .Case([&](ConcatOp) {
        int64_t axis = options.axis(), start = 0;
        for (Value earlier : s.op->getOperands().take_front(s.index))
          start += shapeOf(earlier)[axis];
        return s.full().slice(axis, start, u.shape()[axis]);
      })
      .Case([&](ConcatPartsOp) {
        if (u.element().parts() == 1)
          return s.g;
        int64_t axis = options.axis(), size = u.shape()[axis];
        Term g = s.full(), x = g.slice(axis, 0, size);
        return g.slice(axis, size, size).join(x, u.element());
      })
      .Case([&](SumOp) { return keepAxes(s, s.g); })
      .Case([&](MeanOp) {
        return keepAxes(s, s.g) *
               (double(s.result().count()) / double(u.count()));
      })
      .Case([&](MaxOp) {
        Term ties =
            u.compare("eq", keepAxes(s, s.result())).cast(u.element().scalar);
        return ties * (keepAxes(s, s.g) / ties.sum(options.axes()));
      })
      .Default(std::nullopt);
}

/// The ops whose transposes are among themselves. The Fourier matrix is
/// symmetric.
std::optional<Term> pullLinearMap(const Site &s) {
  Term u = s.own();
  Options options(s.op);
  // The op's own axis, which may be negative, would count from another end.
  auto along = [&](const Given &other) {
    return SmallVector<Given>{
        {"axis", options.axis()}, other, {"step", s.op->getAttr("step")}};
  };
  return Rules(s.op)
      .Case([&](FftOp) {
        return s.full().apply<FftOp>(
            {}, optionsOf(s.op, {"axes", "inverse", "norm"}));
      })
      .Case([&](RollOp) {
        Ints axes = options.axes();
        Ints back = options.integers("shift", axes.size(), 0, -maxElements);
        llvm::transform(back, back.begin(), std::negate());
        return s.g.apply<RollOp>({}, {{"axes", axes}, {"shift", back}});
      })
      .Case([&](CumsumOp) {
        int64_t axis = options.axis();
        return s.full()
            .flip(axis)
            .apply<CumsumOp>({}, Given("axis", axis))
            .flip(axis);
      })
      .Case([&](FramesOp) {
        return s.full().apply<OverlapAddOp>(
            {}, along({"size", u.shape()[options.axis()]}));
      })
      .Case([&](OverlapAddOp) {
        return s.full()
            .apply<FramesOp>({}, along({"size", u.shape().back()}))
            .slice(options.axis(), 0, u.shape()[options.axis()]);
      })
      .Case([&](GatherOp) {
        Term sums = s.full().apply<ScatterAddOp>(
            s.operand(1), along({"size", u.shape()[options.axis()]}));
        return unbroadcast(sums, sums.shape(), u.value);
      })
      .Case([&](ScatterAddOp) {
        Term picked =
            s.full().apply<GatherOp>(s.operand(1), optionsOf(s.op, {"axis"}));
        return unbroadcast(picked, picked.shape(), u.value);
      })
      .Default(std::nullopt);
}

/// A convolution is one trilinear form in its input, weight and output. These
/// leave each of the three open, with the geometry and the rewrites of `op`.
struct Form {
  Operation *op;
  SmallVector<Axis> axes = Options(op).window();
  int64_t groups = Options(op).integer("groups", 1, 1);

  SmallVector<Given> options(Builder &builder) const {
    SmallVector<Given> given = windowOptions(builder, axes);
    given.append(optionsOf(op, {"groups", "product", "tile", "piece"}));
    return given;
  }
  Term output(Term input, Term weight) const {
    return input.apply<ConvOp>(weight, options(*input.builder));
  }
  Term weight(Term input, Term output) const {
    SmallVector<Given> given = options(*input.builder);
    given.emplace_back("size",
                       llvm::map_to_vector(axes, std::mem_fn(&Axis::taps)));
    return input.apply<ConvFilterOp>(output, given);
  }
  Term input(Term output, Term weight) const {
    // A stride's phases have other filters, which those tiles may not suit.
    bool strided = llvm::any_of(axes, [](Axis a) { return a.stride > 1; });
    return transposeConvolution(
        output, weight, axes, groups,
        strided ? optionsOf(op, {"product"})
                : optionsOf(op, {"product", "tile", "piece"}));
  }
};

Term unpool(const Site &s) {
  StringRef kind = s.op->getName().stripDialect();
  kind.consume_back("_pool");
  SmallVector<Given> given = optionsOf(s.op, {"size", "stride", "padding"});
  given.emplace_back("kind", kind);
  Term key = s.g.sibling(s.op->getOperands().back());
  // An average needs only the key's shape, in whichever basis.
  return s.full().apply<UnpoolOp>(
      Options(s.op).pool().isMax ? key.swapped() : key, given);
}

Term pool(const Site &s) {
  auto [isMax, isAdaptive] = Options(s.op).pool();
  SmallVector<Given> given = optionsOf(s.op, {"size", "stride", "padding"});
  ArrayRef<Given> size = ArrayRef(given).take_front();
  Term g = s.full();
  if (!isMax)
    return isAdaptive ? g.apply<AdaptiveAvgPoolOp>({}, size)
                      : g.apply<AvgPoolOp>({}, given);
  Term key = s.operand(1).swapped();
  return isAdaptive ? g.apply<AdaptiveMaxPoolOp>(key, size)
                    : g.apply<MaxPoolOp>(key, given);
}

std::optional<Term> pullLayer(const Site &s) {
  return Rules(s.op)
      .Case([&](ConvOp) {
        Term g = s.full();
        if (s.index == 2) {
          Ints axes = axesBetween(1, g.rank());
          axes[0] = 0;
          return g.sum(axes).reshape(s.own().shape());
        }
        return s.index ? Form{s.op}.weight(s.operand(0), g)
                       : Form{s.op}.input(g, s.operand(1));
      })
      .Case([&](ConvFilterOp) {
        return s.index ? Form{s.op}.output(s.operand(0), s.full())
                       : Form{s.op}.input(s.operand(1), s.full());
      })
      .Case<AvgPoolOp, MaxPoolOp, AdaptiveAvgPoolOp, AdaptiveMaxPoolOp>(
          [&](auto) { return s.index ? Term() : unpool(s); })
      .Case([&](UnpoolOp) { return s.index ? Term() : pool(s); })
      .Default(std::nullopt);
}

} // namespace

FailureOr<Term> pullBack(Operation *op, unsigned index, Term adjoint) {
  for (auto *rules :
       {pullArithmetic, pullFunction, pullShape, pullLinearMap, pullLayer})
    if (std::optional<Term> share = rules({op, index, adjoint}))
      return *share;
  return failure();
}

} // namespace hc
