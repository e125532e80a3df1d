// Batch norms, given their statistics.

#include "lib/Transforms/Decompose.h"

namespace hc {
namespace {

double epsOf(BatchNormOp norm) { return Options(norm).number("eps", 1e-5); }

Term column(Term table, int64_t index) {
  return table.slice(1, index, 1).reshape(table.shape()[0]);
}

/// With V the covariance, s = sqrt(det V) and t = sqrt(tr V + 2s),
///
///   V^(-1/2) = | Vyy + s    -Vxy  | / (st)
///              |  -Vxy    Vxx + s |
///
/// On correlated data both the determinant and the product with this matrix
/// cancel, so all of it is in f64.
Term whiten(Term centred, Term scale, Term covariance, double eps) {
  Type wide = covariance.element().scalar;
  Term xx = column(covariance, 0), xy = column(covariance, 1),
       yy = column(covariance, 2);
  // Rounding could leave the first term negative, and eps may be too small to
  // survive an addition to the diagonal.
  Term s =
      ((xx * yy - xy * xy).atLeast(0) + (xx + yy + eps) * eps).apply<SqrtOp>();
  Term divisor = s * (xx + yy + 2 * eps + s * 2).apply<SqrtOp>();
  Term a = (yy + eps + s) / divisor, b = -xy / divisor,
       d = (xx + eps + s) / divisor;

  Term u = centred.cast(wide), x = u.part(0), y = u.part(1);
  auto row = [&](int64_t first) {
    Term p = column(scale, first).cast(wide),
         q = column(scale, first + 1).cast(wide);
    return x * (p * a + q * b).unsqueeze(u.rank() - 1) +
           y * (p * b + q * d).unsqueeze(u.rank() - 1);
  };
  Term first = row(0);
  return first.join(row(1), u.element()).cast(centred.element().scalar);
}

} // namespace

Term normFactor(Term scale, Term variance, BatchNormOp norm) {
  return scale * (variance + epsOf(norm)).apply<RsqrtOp>();
}

Term decomposeNorm(ImplicitLocOpBuilder &builder, BatchNormOp norm) {
  Term u{&builder, norm.getInput()}, scale = u.sibling(norm.getScale()),
                                     variance = u.sibling(norm.getVariance());
  auto perChannel = [&](Term vector) { return vector.unsqueeze(u.rank() - 1); };
  Term centred = u - perChannel(u.sibling(norm.getMean())), scaled;
  Element element = centred.element();
  switch (Options(norm).norm()) {
  case NormKind::Whiten:
    scaled = whiten(centred, scale, variance, epsOf(norm));
    break;
  case NormKind::Split: {
    Term factors = normFactor(scale, variance, norm), x = column(factors, 0);
    Term factor = x.join(column(factors, factors.shape()[1] - 1),
                         {.algebra = element.algebra});
    scaled = (centred.inBasis(false).pairs() * perChannel(factor.pairs()))
                 .seenAs(element.algebra)
                 .inBasis(element.diagonal);
    break;
  }
  default:
    scaled = centred * perChannel(normFactor(scale, variance, norm));
  }
  return scaled + perChannel(u.sibling(norm.getShift()));
}

} // namespace hc
