// Shorthand for building graphs.

#ifndef HC_TRANSFORMS_TERM_H
#define HC_TRANSFORMS_TERM_H

#include "dialect/Options.h"

#include "mlir/IR/Builders.h"

namespace hc {

/// An option of an op that is being built.
struct Given {
  template <typename T>
  Given(StringRef name, const T &value)
      : name(name),
        build([value](Builder &builder) { return encode(builder, value); }) {}

  StringRef name;
  /// A null result leaves the option out.
  std::function<Attribute(Builder &)> build;

private:
  template <typename T>
  static Attribute encode(Builder &builder, const T &value) {
    if constexpr (std::is_same_v<T, bool>)
      return builder.getBoolAttr(value);
    else if constexpr (std::is_integral_v<T>)
      return builder.getI64IntegerAttr(int64_t(value));
    else if constexpr (std::is_floating_point_v<T>)
      return builder.getF64FloatAttr(value);
    else if constexpr (std::is_convertible_v<T, Attribute>)
      return value;
    else if constexpr (std::is_convertible_v<T, Type>)
      return TypeAttr::get(value);
    else if constexpr (std::is_convertible_v<T, StringRef>)
      return builder.getStringAttr(StringRef(value));
    else
      return builder.getI64ArrayAttr(value);
  }
};

/// The options of `op` that have one of `names`.
SmallVector<Given> optionsOf(Operation *op, ArrayRef<StringRef> names);

/// A tensor of a graph, with the notation of arithmetic. A method that would
/// change nothing builds nothing.
struct Term {
  ImplicitLocOpBuilder *builder = nullptr;
  Value value;

  template <typename Op>
  static Term create(ImplicitLocOpBuilder &builder, ValueRange operands,
                     ArrayRef<Given> options = {}) {
    NamedAttrList attributes;
    for (const Given &option : options)
      if (Attribute attribute = option.build(builder))
        attributes.set(option.name, attribute);
    return {&builder,
            make<Op>(builder, builder.getLoc(), operands, attributes)};
  }
  /// An op whose first operand is this tensor.
  template <typename Op>
  Term apply(ArrayRef<Term> rest = {}, ArrayRef<Given> options = {}) const {
    SmallVector<Value> operands = {value};
    for (Term operand : rest)
      operands.push_back(operand.value);
    return create<Op>(*builder, operands, options);
  }

  explicit operator bool() const { return bool(value); }
  Term sibling(Value other) const { return {builder, other}; }
  ArrayRef<int64_t> shape() const { return shapeOf(value); }
  int64_t rank() const { return int64_t(shape().size()); }
  int64_t count() const { return typeOf(value).getNumElements(); }
  Element element() const { return Element::of(value); }

  /// A real scalar of this tensor's scalar type.
  Term constant(double number) const;
  /// Indices along `axis` of `shape`, in this tensor's scalar type.
  Term iota(ArrayRef<int64_t> shape, int64_t axis) const;

  Term operator+(Term other) const { return apply<AddOp>(other); }
  Term operator-(Term other) const { return apply<SubOp>(other); }
  Term operator*(Term other) const { return apply<MulOp>(other); }
  Term operator/(Term other) const { return apply<DivOp>(other); }
  Term operator-() const { return apply<NegOp>(); }
  Term operator+(double x) const {
    return x == 0 ? *this : *this + constant(x);
  }
  Term operator*(double x) const {
    return x == 1 ? *this : *this * constant(x);
  }
  Term compare(const char *predicate, Term other) const;
  Term select(Term yes, Term no) const { return apply<SelectOp>({yes, no}); }
  Term atLeast(double least) const;
  Term cast(Type scalar) const;

  // Components.

  Term part(int index) const;
  /// This real tensor as x, with `y`, in the algebra and basis of `like`.
  Term join(Term y, Element like) const;
  Term swapped() const;
  Term inBasis(bool diagonal) const;
  /// The stored components as another algebra's, if there are two.
  Term seenAs(Algebra algebra, bool diagonal = false) const;
  Term seenAs(Element like) const {
    return seenAs(like.algebra, like.diagonal);
  }
  /// Arithmetic on the result acts on each stored component alone.
  Term pairs() const { return seenAs(Algebra::Double, true); }

  // Shapes.

  Term reshape(ArrayRef<int64_t> to) const;
  /// Adds trailing axes of size 1, to have `rank` in all.
  Term unsqueeze(int64_t rank) const;
  /// The same with leading axes, as broadcasting does.
  Term aligned(int64_t rank) const;
  Term transpose(ArrayRef<int64_t> axes) const;
  Term broadcast(ArrayRef<int64_t> to) const;
  Term flip(ArrayRef<int64_t> axes) const;
  Term slice(int64_t axis, int64_t start, int64_t size, int64_t step = 1) const;
  Term pad(int64_t axis, int64_t before, int64_t after) const;
  /// Puts `step - 1` zeros between neighbours.
  Term spread(int64_t axis, int64_t step) const;
  /// The axes stay, with size 1.
  Term sum(ArrayRef<int64_t> axes) const;
  Term max(ArrayRef<int64_t> axes) const;
};

/// `from` up to `to`.
inline Ints axesBetween(int64_t from, int64_t to) {
  return llvm::to_vector_of<int64_t>(llvm::seq(from, to));
}

} // namespace hc

#endif
