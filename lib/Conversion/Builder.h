// Shorthand for building linalg on tensors.

#ifndef HC_CONVERSION_BUILDER_H
#define HC_CONVERSION_BUILDER_H

#include "dialect/Dialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace hc {

/// The components of a tensor, each a real tensor of the same shape.
using Planes = SmallVector<Value, 4>;
using Subscripts = SmallVector<AffineExpr>;

struct Access {
  Value tensor;
  Subscripts index;
};

/// A value in the body of a generic, or a vector of them, with the notation of
/// arithmetic.
struct Scalar {
  ImplicitLocOpBuilder *builder;
  Value value;

  template <typename Op, typename... Rest> Scalar apply(Rest... rest) const {
    return {builder, Op::create(*builder, value, rest.value...)};
  }
  template <typename Op> Scalar convert(Type type) const {
    return {builder, Op::create(*builder, type, value)};
  }
  /// A constant of this value's type.
  Scalar constant(double number) const;
  Scalar compare(arith::CmpFPredicate predicate, Scalar other) const;
  Scalar compare(arith::CmpIPredicate predicate, Scalar other) const;
  /// Changes the width of a float.
  Scalar resize(Type type) const;
  Scalar select(Scalar yes, Scalar no) const {
    return apply<arith::SelectOp>(yes, no);
  }
  /// this + sign * a * b, which may round only once.
  Scalar addProduct(Scalar a, Scalar b, int sign = 1) const;

  Scalar operator+(Scalar other) const;
  Scalar operator-(Scalar other) const;
  Scalar operator*(Scalar other) const;
  Scalar operator/(Scalar other) const { return apply<arith::DivFOp>(other); }
  Scalar operator-() const { return apply<arith::NegFOp>(); }
  Scalar operator*(double factor) const { return *this * constant(factor); }
  Scalar operator<(Scalar other) const {
    return compare(arith::CmpFPredicate::OLT, other);
  }
};

/// The components of one number.
using Scalars = SmallVector<Scalar, 4>;

class LinalgBuilder : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  /// Receives an element of each input and then of each accumulator.
  using Body = function_ref<Scalars(ArrayRef<Scalar>)>;

  Subscripts dims(size_t count);
  /// In a body, the position of a loop as an i64.
  Scalar loopIndex(int64_t loop);
  static SmallVector<Access> read(ValueRange tensors, const Subscripts &index);
  /// Reads `tensor` in a loop over `shape`, broadcasting as NumPy does.
  Access broadcast(Value tensor, ArrayRef<int64_t> shape);

  /// Each element of each result is `body` of the inputs. With no body, the
  /// inputs are the results.
  Planes map(ArrayRef<int64_t> shape, ArrayRef<Access> inputs, Body body = {});
  /// The same, for tensors of one shape.
  Planes map(ValueRange tensors, Body body = {});

  /// A generic with `loops` loops. Those missing from `index` are reductions.
  Planes generic(size_t loops, ArrayRef<Access> inputs, ValueRange outputs,
                 const Subscripts &index, Body body);

  Value empty(ArrayRef<int64_t> shape, Type scalar);
  Value filled(ArrayRef<int64_t> shape, Type scalar, double number);
  Value scalar(Type type, double number);
  Value floats(ArrayRef<int64_t> shape, Type scalar, ArrayRef<double> data);
  Value booleans(ArrayRef<int64_t> shape, ArrayRef<bool> data);

  Planes pad(const Planes &planes, ArrayRef<int64_t> before,
             ArrayRef<int64_t> after, double number = 0);
  Planes slice(const Planes &planes, ArrayRef<int64_t> starts,
               ArrayRef<int64_t> sizes, ArrayRef<int64_t> steps);

  /// Records the role of the op that made `planes`. See Stages.h.
  Planes mark(Planes planes, StringRef stage, std::optional<int64_t> axis = {});

private:
  std::unique_ptr<Block> buildBody(ArrayRef<Access> inputs, ValueRange outputs,
                                   Body body);
  Planes assemble(size_t loops, ArrayRef<Access> inputs, ValueRange outputs,
                  const Subscripts &index, std::unique_ptr<Block> body);
};

} // namespace hc

#endif
