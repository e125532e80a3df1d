// Each loss comes with its gradient, which is simpler and more stable than what
// differentiating its formula would give.

#include "lib/Training/Training.h"

namespace hc {
namespace {

/// Weighs each term of a loss, for a mean over those of the valid rows.
Term meanWeights(Term terms, const ValidRows &valid, int parts = 1) {
  return valid.mask(terms) /
         (valid.share(terms.element().scalar) * double(terms.count() * parts));
}

Term total(Term terms, Term weights) {
  return (terms * weights)
      .cast(terms.builder->getF64Type())
      .sum(axesBetween(0, terms.rank()))
      .reshape({});
}

Loss crossEntropy(Term logits, Term labels, const ValidRows &valid) {
  Ints single(logits.shape());
  int64_t classes = std::exchange(single[1], 1);
  Term label = labels.reshape(single), zero = logits.constant(0);
  Term index = label.iota(classes, 0).unsqueeze(logits.rank() - 1);
  Term isLabel = index.compare("eq", label);

  Term shifted = logits - logits.max(1), powers = shifted.apply<ExpOp>();
  Term sums = powers.sum(1), weights = meanWeights(sums, valid);
  Term terms = sums.apply<LogOp>() - isLabel.select(shifted, zero).sum(1);

  // Among equal logits the first is the prediction.
  Type wide = logits.builder->getF64Type();
  Term order = -index.cast(wide);
  Term prediction = -shifted.compare("eq", zero)
                         .select(order, order.constant(-double(classes)))
                         .max(1);
  Term hits = prediction.compare("eq", label.cast(wide)).cast(wide);
  return {total(terms, weights), total(hits, meanWeights(hits, valid)), logits,
          (powers / sums - isLabel.cast(zero.element().scalar)) * weights};
}

Loss binaryCrossEntropy(Term p, Term labels, const ValidRows &valid) {
  Term weights = meanWeights(p, valid), one = p.constant(1);
  Value source = p.value;
  while (auto reshape = source.getDefiningOp<ReshapeOp>())
    source = reshape.getInput();
  if (auto sigmoid = source.getDefiningOp<SigmoidOp>()) {
    // In f64, 1 + exp(-|x|) keeps what the loss of a sure prediction is made
    // of.
    Type wide = p.builder->getF64Type();
    Term logits = p.sibling(sigmoid.getInput()).reshape(p.shape()),
         x = logits.cast(wide);
    Term tail = ((-x.apply<NormOp>()).apply<ExpOp>() + 1.0).apply<LogOp>();
    return {total(x.apply<ReluOp>() - x * labels.cast(wide) + tail,
                  weights.cast(wide)),
            {},
            logits,
            (p - labels) * weights};
  }
  // The bounds are PyTorch's.
  Term q = one - p, hit = labels * p.apply<LogOp>().atLeast(-100);
  Term terms = -(hit + (one - labels) * q.apply<LogOp>().atLeast(-100));
  Term error = p - labels;
  return {
      total(terms, weights), {}, p, error / (p * q).atLeast(1e-12) * weights};
}

Loss meanSquaredError(Term output, Term labels, const ValidRows &valid) {
  Term error = output - labels;
  Term weights = meanWeights(error, valid, error.element().parts());
  return {total(error.seenAs(Algebra::Complex).apply<SquaredNormOp>(), weights),
          {},
          output,
          error * (weights * 2)};
}

} // namespace

FailureOr<RankedTensorType> labelType(LossKind kind, Value output) {
  auto error = [&] {
    return emitError(output.getLoc())
           << "the loss " << lossNames[size_t(kind)] << " needs ";
  };
  Element element = Element::of(output);
  if (!isa<FloatType>(element.scalar))
    return error() << "a floating-point output, not " << output.getType();
  if (kind != LossKind::Mse && element.parts() == 2)
    return error() << "a real output, not " << output.getType()
                   << "; end the model with hc.norm, hc.part or "
                      "hc.concat_parts";
  if (kind != LossKind::CrossEntropy)
    return typeOf(output);
  Ints shape(shapeOf(output));
  if (shape.size() < 2)
    return error() << "classes along axis 1, which " << output.getType()
                   << " lacks";
  shape.erase(shape.begin() + 1);
  return RankedTensorType::get(shape,
                               IntegerType::get(output.getContext(), 64));
}

Loss buildLoss(LossKind kind, Term output, Term labels,
               const ValidRows &valid) {
  static constexpr std::array builders = {crossEntropy, binaryCrossEntropy,
                                          meanSquaredError};
  return builders[size_t(kind)](output, labels, valid);
}

} // namespace hc
