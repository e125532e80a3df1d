// The types of the layers that behave differently in training.

#include "dialect/Internal.h"
#include "dialect/Options.h"

#include "mlir/IR/TypeUtilities.h"

#include <numbers>

namespace hc {
namespace {

enum Operand : unsigned { Input, Scale, Shift, Mean, Variance };

ParameterHint expect(BatchNormOp op, NormKind kind, unsigned index) {
  Value input = op.getInput();
  Ints shape = {shapeOf(input).size() > 1 ? shapeOf(input)[1] : 1};
  Type number = getElementTypeOrSelf(input), real = Element::of(input).scalar;
  if (index == Shift || index == Mean)
    return {shape, number, "zeros"};
  if (kind < NormKind::Split)
    return {shape, index == Scale ? number : real, "ones"};
  shape.push_back(kind == NormKind::Split ? Element::of(input).parts() : 3);
  if (kind == NormKind::Split)
    return {shape, real, "ones"};
  if (index == Variance)
    return {shape, Float64Type::get(op.getContext()), "", {1, 0, 1}};
  double diagonal = 1 / std::numbers::sqrt2;
  return {shape, real, "", {diagonal, 0, diagonal}};
}

void checkShare(Options &options, StringRef name,
                std::optional<double> fallback) {
  double share = options.number(name, fallback);
  if (!(share >= 0 && share <= 1))
    options.error() << "needs '" << name << "' to be from 0 to 1";
}

} // namespace

Inferred BatchNormOp::inferType() {
  Options options(*this);
  NormKind kind = options.norm();
  if (options.failed() ||
      failed(requireRank(*this, getInput(), 2, maxElements)))
    return failure();
  static constexpr StringLiteral roles[] = {"input", "scale", "shift", "mean",
                                            "variance"};
  for (unsigned i : {Scale, Shift, Mean, Variance}) {
    ParameterHint hint = expect(*this, kind, i);
    Value operand = getOperand(i);
    if (failed(requireShape(*this, roles[i], operand, getInput(), *hint.shape)))
      return failure();
    bool isReal = i == Variance || (i == Scale && kind >= NormKind::Split);
    if (isReal && Element::of(operand).parts() != 1)
      options.error() << "needs a real " << roles[i] << ", not "
                      << operand.getType();
  }
  bool whitens = kind == NormKind::Whiten;
  if (whitens && !Element::of(getVariance()).scalar.isF64())
    options.error() << "needs a covariance of f64, not "
                    << getVariance().getType();
  if (!(options.number("eps", 0) >= 0))
    options.error() << "needs 'eps' to be at least 0";
  checkShare(options, "momentum", 0);
  options.flag("unbiased");
  if (options.failed())
    return failure();
  FailureOr<Type> element =
      joinElements(*this, getOperands().drop_back(whitens));
  if (failed(element))
    return failure();
  return typeOf(getInput()).clone(*element);
}

ParameterHint BatchNormOp::hintParameter(unsigned index) {
  if (!index)
    return {};
  // inferType reports a bad option.
  ScopedDiagnosticHandler silence(getContext(), [](Diagnostic &) {});
  return expect(*this, Options(*this).norm(), index);
}

Inferred DropoutOp::inferType() {
  Options options(*this);
  checkShare(options, "rate", std::nullopt);
  if (options.failed())
    return failure();
  return inferUnary(*this);
}

} // namespace hc
