#include "lib/Transforms/Decompose.h"

#include "llvm/ADT/TypeSwitch.h"

namespace hc {
namespace {

/// A dense layer is a convolution over no axes.
Term decomposeDense(ImplicitLocOpBuilder &builder, DenseOp dense) {
  Term input{&builder, dense.getInput()};
  int64_t inputs = input.shape().back();
  SmallVector<Value> operands(dense.getOperands());
  operands[0] = input.reshape({input.count() / inputs, inputs}).value;
  return Term::create<ConvOp>(builder, operands, optionsOf(dense, {"product"}))
      .reshape(shapeOf(dense));
}

/// The exponential magnifies the error of its operand, which is therefore f64.
Term decomposePower(Term base, Term exponent, Element result) {
  Type f64 = base.builder->getF64Type();
  Term u = base.cast(f64), w = exponent.cast(f64);
  Term zero = u.constant(0), one = u.constant(1);
  auto power = [&](Term v) { return (w * v.apply<LogOp>()).apply<ExpOp>(); };
  if (result.algebra != Algebra::Complex)
    return power(u).cast(result.scalar);
  if (u.element().parts() == 1)
    u = u.join(zero, result);
  auto isZero = [&](Term v) { return v.apply<NormOp>().compare("eq", zero); };
  Term atZero = isZero(u);
  return atZero.select(isZero(w).cast(f64), power(atZero.select(one, u)))
      .cast(result.scalar);
}

/// Adaptive windows have no step that vectors could follow. So the last axis is
/// widened first, while the tensor is small.
Term unpoolLastAxisFirst(Term pooled, UnpoolOp op) {
  auto [isMax, isAdaptive] = Options(op).pool();
  Ints shape(pooled.shape());
  shape.back() = shapeOf(op).back();
  if (isMax || !isAdaptive || pooled.shape().back() == 1 ||
      ArrayRef(shape) == pooled.shape() || ArrayRef(shape) == shapeOf(op))
    return {};
  auto unpool = [&](Term from, Term key) {
    return from.apply<UnpoolOp>(key, {{"kind", op.getKindAttr()},
                                      {"size", from.shape().drop_front(2)}});
  };
  Term key = pooled.sibling(op.getKey());
  return unpool(
      unpool(pooled, pooled.slice(pooled.rank() - 1, 0, 1).broadcast(shape)),
      key);
}

Term useStandardBasis(ImplicitLocOpBuilder &builder, Operation *op) {
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return Term{&builder, operand}.inBasis(false).value;
  });
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  updateType(cast<GraphOp>(copy));
  return Term{&builder, copy->getResult(0)}.inBasis(
      Element::of(op->getResult(0)).diagonal);
}

template <typename Op> Term onEachPart(Term u) {
  return u.pairs().apply<Op>().seenAs(u.element());
}

Term decomposeOp(ImplicitLocOpBuilder &builder, Operation *op) {
  if (op->hasTrait<Split>() && llvm::any_of(op->getOperands(), [](Value v) {
        return Element::of(v).diagonal;
      }))
    return useStandardBasis(builder, op);
  Term input{&builder, op->getNumOperands() ? op->getOperand(0) : Value()};
  return llvm::TypeSwitch<Operation *, Term>(op)
      .Case([&](DenseOp dense) { return decomposeDense(builder, dense); })
      .Case([&](BatchNormOp norm) { return decomposeNorm(builder, norm); })
      .Case([&](MatmulOp matmul) { return decomposeMatmul(builder, matmul); })
      .Case([&](AssignOp assign) { return decomposeAssign(builder, assign); })
      .Case([&](BucketizeOp find) { return decomposeBucketize(builder, find); })
      .Case<FftOp, RfftOp, IrfftOp>(
          [&](auto) { return decomposeFourier(builder, op); })
      .Case([&](PowOp power) {
        Element result = Element::of(power);
        return result.parts() == 1
                   ? Term()
                   : decomposePower(input, input.sibling(power.getRhs()),
                                    result);
      })
      .Case([&](UnpoolOp unpool) { return unpoolLastAxisFirst(input, unpool); })
      .Case([&](DropoutOp) { return input; })
      .Case([&](SplitSigmoidOp) { return onEachPart<SigmoidOp>(input); })
      .Case([&](SplitTanhOp) { return onEachPart<TanhOp>(input); })
      .Default([&](Operation *) { return decomposeLayer(builder, op); });
}

} // namespace

Term withTypeOf(Term value, Value like) {
  Type wanted = typeOf(like).getElementType();
  if (typeOf(value.value).getElementType() == wanted)
    return value;
  return isa<NumberType>(wanted) ? value.join(value, Element::of(wanted))
                                 : value.part(0);
}

void rewriteOps(func::FuncOp graph,
                function_ref<Term(ImplicitLocOpBuilder &, Operation *)> rule) {
  Block &body = graph.front();
  for (Operation *op = &body.front(); op != body.getTerminator();) {
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    Operation *previous = op->getPrevNode();
    Term replacement = rule(builder, op);
    if (!replacement) {
      op = op->getNextNode();
      continue;
    }
    Value result = op->getResult(0);
    result.replaceAllUsesWith(withTypeOf(replacement, result).value);
    op->erase();
    op = previous ? previous->getNextNode() : &body.front();
  }
}

void eraseUnused(func::FuncOp graph) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(graph.front())))
    if (isOpTriviallyDead(&op))
      op.erase();
}

void decompose(func::FuncOp graph) { rewriteOps(graph, decomposeOp); }

} // namespace hc
