#include "lib/Transforms/Term.h"

namespace hc {

/// Those of `axes` that have more than one element.
static Ints longAxes(Term term, ArrayRef<int64_t> axes) {
  return llvm::filter_to_vector<6>(
      axes, [&](int64_t axis) { return term.shape()[axis] > 1; });
}

SmallVector<Given> optionsOf(Operation *op, ArrayRef<StringRef> names) {
  SmallVector<Given> options;
  for (StringRef name : names)
    options.emplace_back(name, op->getAttr(name));
  return options;
}

Term Term::constant(double number) const {
  Type scalar = element().scalar;
  Given given = isa<FloatType>(scalar) ? Given("value", number)
                                       : Given("value", int64_t(number));
  return create<ConstantOp>(*builder, {}, {given, {"type", scalar}});
}

Term Term::iota(ArrayRef<int64_t> shape, int64_t axis) const {
  return create<IotaOp>(
      *builder, {},
      {{"shape", shape}, {"axis", axis}, {"type", element().scalar}});
}

Term Term::compare(const char *predicate, Term other) const {
  return apply<CompareOp>(other, Given("predicate", predicate));
}

Term Term::atLeast(double least) const {
  Term bound = constant(least);
  return compare("lt", bound).select(bound, *this);
}

Term Term::cast(Type scalar) const {
  return scalar == element().scalar ? *this
                                    : apply<CastOp>({}, Given("type", scalar));
}

Term Term::part(int index) const {
  if (!index && !isa<NumberType>(typeOf(value).getElementType()))
    return *this;
  return apply<PartOp>({}, Given("index", index));
}

Term Term::join(Term y, Element like) const {
  return apply<MakeOp>(y, Given("algebra", StringRef(nameOf(like.algebra))))
      .inBasis(like.diagonal);
}

Term Term::swapped() const {
  if (auto swap = value.getDefiningOp<SwapOp>())
    return sibling(swap.getInput());
  return element().parts() == 1 ? *this : apply<SwapOp>();
}

Term Term::inBasis(bool diagonal) const {
  if (element().parts() == 1 || element().diagonal == diagonal)
    return *this;
  auto change = value.getDefiningOp<ChangeBasisOp>();
  return change ? sibling(change.getInput()) : apply<ChangeBasisOp>();
}

Term Term::seenAs(Algebra algebra, bool diagonal) const {
  Element own = element();
  if (own.parts() == 1 || (own.algebra == algebra && own.diagonal == diagonal))
    return *this;
  if (auto earlier = value.getDefiningOp<ReinterpretOp>())
    return sibling(earlier.getInput()).seenAs(algebra, diagonal);
  return apply<ReinterpretOp>(
      {}, Given("type", NumberType::get(builder->getContext(), algebra,
                                        own.scalar, diagonal)));
}

Term Term::reshape(ArrayRef<int64_t> to) const {
  if (shape() == to)
    return *this;
  if (auto earlier = value.getDefiningOp<ReshapeOp>())
    return sibling(earlier.getInput()).reshape(to);
  return apply<ReshapeOp>({}, Given("shape", to));
}

Term Term::unsqueeze(int64_t rank) const {
  Ints to(shape());
  to.resize(rank, 1);
  return reshape(to);
}

Term Term::aligned(int64_t rank) const {
  Ints to(rank - this->rank(), 1);
  llvm::append_range(to, shape());
  return reshape(to);
}

Term Term::transpose(ArrayRef<int64_t> axes) const {
  if (!llvm::is_sorted(longAxes(*this, axes)))
    return apply<TransposeOp>({}, Given("axes", axes));
  return reshape(
      llvm::map_to_vector(axes, [&](int64_t axis) { return shape()[axis]; }));
}

Term Term::broadcast(ArrayRef<int64_t> to) const {
  return shape() == to ? *this : apply<BroadcastOp>({}, Given("shape", to));
}

Term Term::flip(ArrayRef<int64_t> axes) const {
  Ints moved = longAxes(*this, axes);
  return moved.empty() ? *this : apply<FlipOp>({}, Given("axes", moved));
}

Term Term::slice(int64_t axis, int64_t start, int64_t size,
                 int64_t step) const {
  if (size == shape()[axis])
    return *this;
  return apply<SliceOp>({}, {{"axis", axis},
                             {"start", start},
                             {"stop", start + (size - 1) * step + 1},
                             {"step", step}});
}

Term Term::pad(int64_t axis, int64_t before, int64_t after) const {
  if (!before && !after)
    return *this;
  Term source = *this;
  Ints low(rank(), 0), high = low;
  // One op for all axes takes one guard.
  if (auto earlier = value.getDefiningOp<PadOp>()) {
    source = sibling(earlier.getInput());
    low = Options(earlier).integers("before", rank(), 0, 0);
    high = Options(earlier).integers("after", rank(), 0, 0);
  }
  low[axis] += before;
  high[axis] += after;
  return source.apply<PadOp>({}, {{"before", low}, {"after", high}});
}

Term Term::spread(int64_t axis, int64_t step) const {
  int64_t size = shape()[axis];
  if (step == 1 || size == 1)
    return *this;
  Ints apart(shape()), joined = apart;
  apart.insert(apart.begin() + axis + 1, 1);
  joined[axis] *= step;
  return reshape(apart)
      .pad(axis + 1, 0, step - 1)
      .reshape(joined)
      .slice(axis, 0, (size - 1) * step + 1);
}

template <typename Op> static Term reduce(Term term, ArrayRef<int64_t> axes) {
  Ints reduced = longAxes(term, axes);
  return reduced.empty()
             ? term
             : term.apply<Op>({}, {{"axes", reduced}, {"keep", true}});
}

Term Term::sum(ArrayRef<int64_t> axes) const {
  return reduce<SumOp>(*this, axes);
}

Term Term::max(ArrayRef<int64_t> axes) const {
  return reduce<MaxOp>(*this, axes);
}

} // namespace hc
